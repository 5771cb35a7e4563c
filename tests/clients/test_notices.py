"""Notices reach a receiver over TLS, and Standard Webhooks' own library accepts them."""

import base64
import os
import socket
import ssl
import subprocess
import tempfile
import unittest
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import requests
from standardwebhooks import Webhook, WebhookVerificationError

LINKLET = os.environ["LINKLET"]
ENCODED_SECRET = "whsec_" + base64.b64encode(bytes(range(200, 232))).decode()


class Post(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response_only(204)
        self.end_headers()


class Notices(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.make_certificate("ca")
        self.make_certificate(
            "receiver",
            *("-CA", "ca.pem", "-CAkey", "ca.key"),
            *("-addext", "basicConstraints=CA:false"),
            *("-addext", "subjectAltName=DNS:localhost"),
        )
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(
            self.folder / "receiver.pem", self.folder / "receiver.key"
        )
        self.listener = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        self.listener.settimeout(20)

    def make_certificate(self, name, *options):
        command = f"openssl req -x509 -noenc -subj /CN={name} -keyout {name}.key"
        command += f" -out {name}.pem -newkey ec -pkeyopt ec_paramgen_curve:P-256"
        subprocess.run(
            [*command.split(), *options],
            cwd=self.folder,
            check=True,
            capture_output=True,
        )

    def report_a_link(self, secret="plain", host="localhost", ca_file="ca.pem"):
        url = f"https://{host}:{self.listener.getsockname()[1]}/hook"
        settings = f"[notify]\nurl = '{url}'\nsecret = '{secret}'"
        (self.folder / "linklet.toml").write_text(settings)
        command = ["serve", "--config", "linklet.toml", "--listen", "127.0.0.1:0"]
        self.server = self.enterContext(
            subprocess.Popen(
                [LINKLET, *command],
                cwd=self.folder,
                env={"SSL_CERT_FILE": ca_file},
                stderr=subprocess.PIPE,
                text=True,
            )
        )
        self.addCleanup(self.server.terminate)
        api = f"http://{self.logged('listening on').split()[-1]}/api"
        link = {"url": "https://example.com/"}
        code = requests.post(f"{api}/shorten", json=link, timeout=10).json()["code"]
        requests.post(f"{api}/reports", json={"code": code}, timeout=10)

    def logged(self, words):
        return next(line for line in self.server.stderr if words in line)

    def receive(self):
        connection, address = self.listener.accept()
        with connection, self.tls.wrap_socket(connection, server_side=True) as secure:
            return Post(secure, address, None)

    def test_an_encoded_secret_signs(self):
        self.report_a_link(secret=ENCODED_SECRET)
        post, webhook = self.receive(), Webhook(ENCODED_SECRET)
        notice = webhook.verify(post.body, dict(post.headers))
        self.assertEqual(notice["event"], "report")
        with self.assertRaises(WebhookVerificationError):
            webhook.verify(post.body + b" ", dict(post.headers))

    def test_a_plain_secret_signs_with_its_bytes_also_over_older_tls(self):
        self.tls.maximum_version = ssl.TLSVersion.TLSv1_2
        self.report_a_link(secret="a plain secret")
        post = self.receive()
        notice = Webhook(b"a plain secret").verify(post.body, dict(post.headers))
        self.assertEqual(notice["event"], "report")

    def test_an_authority_saved_by_notepad_is_read(self):
        text = (self.folder / "ca.pem").read_text()
        (self.folder / "ca.txt").write_text(text, "utf-8-sig", newline="\r\n")
        self.report_a_link(ca_file="ca.txt")
        self.assertIn(b"A link was reported", self.receive().body)

    def test_an_unknown_authority_is_refused(self):
        self.report_a_link(ca_file="")
        self.assertRaises(OSError, self.receive)
        self.assertIn("not from a trusted authority", self.logged("failed"))

    def test_a_certificate_for_another_name_is_refused(self):
        self.report_a_link(host="127.0.0.1")
        self.assertRaises(OSError, self.receive)
        self.assertIn("not valid for name", self.logged("failed"))

    def test_a_file_without_certificates_is_named(self):
        self.report_a_link(ca_file="ca.key")
        self.assertIn("ca.key: it has none in PEM form", self.logged("failed"))


if __name__ == "__main__":
    unittest.main()
