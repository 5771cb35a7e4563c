"""Existing YOURLS and ALTCHA clients work against linklet unchanged."""

import os
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

import altcha
import pyourls3
import requests
import yourls

LINKLET = os.environ["LINKLET"]


class Server(unittest.TestCase):
    SETTINGS = "public = false"

    def setUp(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (folder / "linklet.toml").write_text(self.SETTINGS)
        data_dir = ["--data-dir", folder / "data"]
        settings = ["--config", folder / "linklet.toml", "--listen", "127.0.0.1:0"]
        command = [LINKLET, "serve", *settings, *data_dir]
        server = self.enterContext(
            subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        )
        self.addCleanup(server.send_signal, signal.SIGTERM)
        ready = next(line for line in server.stderr if "listening on" in line)
        self.base = f"http://{ready.split()[-1]}"
        self.key = subprocess.check_output(
            [LINKLET, "key", "create", "app", "--config", os.devnull, *data_dir],
            text=True,
        ).strip()

    def follow(self, short_url):
        with requests.get(short_url, allow_redirects=False, timeout=10) as reply:
            return reply.headers["Location"]


class Altcha(Server):
    SETTINGS = "public = true\nabuse.challenge = 'always'"

    def test_a_solution_makes_one_link(self):
        given = requests.get(f"{self.base}/api/challenge", timeout=10).json()
        challenge = altcha.Challenge.from_dict(given)
        payload = altcha.Payload(challenge, altcha.solve_challenge(challenge))
        form = {"url": "https://example.com/", "altcha": payload.to_base64()}
        first = requests.post(f"{self.base}/api/shorten", data=form, timeout=10)
        self.assertEqual(self.follow(first.json()["short_url"]), form["url"])
        again = requests.post(f"{self.base}/api/shorten", json=form, timeout=10)
        self.assertEqual((again.status_code, again.json()["challenge"]), (429, True))


class Yourls(Server):
    def test_yourls_sends_get_requests(self):
        api = f"{self.base}/yourls-api.php"
        client = yourls.YOURLSClient(api, signature=self.key)
        url = "https://example.com/?a=1&b=%C3%A9"
        link = client.shorten(url, keyword="docs", title="Café & co")
        self.assertEqual((link.url, link.title), (url, "Café & co"))
        self.assertEqual(link.shorturl, f"{self.base}/docs")
        self.assertEqual(self.follow(link.shorturl), url)
        self.assertEqual(client.expand("docs"), url)
        self.assertEqual(client.url_stats(link.shorturl).date, link.date)

        bare = client.shorten("https://example.org/")
        with self.assertRaises(yourls.YOURLSURLExistsError) as again:
            client.shorten("https://example.org/")
        self.assertEqual(again.exception.url.shorturl, bare.shorturl)
        with self.assertRaises(yourls.YOURLSKeywordExistsError):
            client.shorten("https://example.net/", keyword="docs")
        with self.assertRaises(yourls.YOURLSNoURLError):
            client.shorten("")
        with self.assertRaises(yourls.YOURLSNoLoopError):
            client.shorten(link.shorturl)
        with self.assertRaises(yourls.YOURLSHTTPError):
            client.expand("missing")
        with self.assertRaises(yourls.YOURLSHTTPError):
            yourls.YOURLSClient(api, signature="wrong").db_stats()

        # This client expects exactly `limit` links.
        links, totals = client.stats("top", limit=2)
        self.assertEqual(
            [one.shorturl for one in links], [link.shorturl, bare.shorturl]
        )
        self.assertEqual(totals, client.db_stats())
        self.assertEqual(
            (totals.total_links, totals.total_clicks), (2, links[0].clicks)
        )

    def test_pyourls3_sends_post_requests(self):
        client = pyourls3.Yourls(self.base, key=self.key)
        made = client.shorten("https://example.com/", keyword="docs", title="Docs")
        self.assertEqual(self.follow(made["shorturl"]), "https://example.com/")
        self.assertEqual(client.expand("docs"), "https://example.com/")
        self.assertEqual(client.url_stats("docs")["title"], "Docs")
        self.assertEqual(int(client.stats()["total_links"]), 1)

        client.shorten("https://example.org/")
        with self.assertRaises(pyourls3.exceptions.Pyourls3URLAlreadyExistsError):
            client.shorten("https://example.org/")
        with self.assertRaises(pyourls3.exceptions.Pyourls3APIError):
            client.shorten("https://example.net/", keyword="docs")


if __name__ == "__main__":
    unittest.main()
