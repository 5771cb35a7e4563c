"""The proxy configurations that users copy do what the manual says."""

import json
import re
import unittest
from urllib.parse import quote, urlencode

from deployment import EXAMPLES, Deployment, wait_until
from gate import NAMELESS

PAGE = "https://example.com/page"
LONGEST_URL = PAGE.ljust(32 * 1024, "a")
CACHED = "trusted_proxies = ['127.0.0.1']\nredirect.max_age = '{}'"


class Deployed(unittest.TestCase):
    path = ""
    settings = ""

    @classmethod
    def setUpClass(cls):
        cls.site = cls.enterClassContext(Deployment())
        settings = f"limits.anonymous.per_day = 2\n{cls.settings}"
        cls.site.start(cls.example, cls.path, settings)

    def assert_leads(self, path, destination):
        response = self.site.ask("GET", path)
        self.assertEqual(response.status, 302, response.text)
        self.assertEqual(response.headers["Location"], destination)
        return response


class AnyProxy:
    def test_each_client_has_its_own_limit_whatever_address_it_claims(self):
        def shorten(source, claim):
            body, headers = f"url={PAGE}", {"X-Forwarded-For": claim}
            return self.site.ask("POST", "/api/shorten", body, headers, source).status

        statuses = [shorten("127.0.0.7", f"192.0.2.{n}") for n in range(3)]
        self.assertEqual(statuses, [201, 201, 429])
        self.assertEqual(shorten("127.0.0.8", "127.0.0.7"), 201)
        clients = self.site.command("top")["clients"]
        refused = [client["client"] for client in clients if client["refused"]]
        self.assertEqual(refused, ["127.0.0.7"])

    def test_the_longest_url_is_shortened_and_followed(self):
        self.assert_leads(self.site.shorten(LONGEST_URL), LONGEST_URL)

    def test_the_longest_url_is_followed_with_a_long_query_added(self):
        link = self.site.shorten(LONGEST_URL, forward_query=True)
        query = "?q=".ljust(31 * 1024, "b")
        self.assert_leads(link + query, LONGEST_URL + query)

    def test_a_longer_url_gets_linklets_own_refusal(self):
        response = self.site.as_admin("POST", "/api/shorten", f"url={LONGEST_URL}a")
        self.assertEqual(json.loads(response.text)["error"], "invalid_url")

    def test_the_largest_body_arrives(self):
        body = json.dumps({"url": f"{PAGE}/padded"}).ljust(128 * 1024)
        self.assertEqual(self.site.as_admin("POST", "/api/shorten", body).status, 201)

    def test_a_long_url_arrives_in_a_yourls_query(self):
        fields = {"action": "shorturl", "format": "json", "signature": self.site.key}
        url = LONGEST_URL[: 31 * 1024]
        query = urlencode({**fields, "url": url})
        answer = json.loads(self.site.ask("GET", f"/yourls-api.php?{query}").text)
        self.assert_leads(answer["shorturl"].removeprefix(self.site.base_url), url)

    def test_escapes_in_a_path_and_a_query_are_left_alone(self):
        self.site.shorten(PAGE, code="café/menu", forward_query=True)
        self.assert_leads(quote("/café/menu") + "?a=%2f+b", f"{PAGE}?a=%2f+b")
        response = self.site.as_admin("GET", "/api/links/caf%C3%A9%2Fmenu")
        self.assertEqual(json.loads(response.text)["code"], "café/menu")

    def test_a_head_uses_up_no_click_and_a_counted_link_ends(self):
        link = self.site.shorten(PAGE, max_clicks=1)
        statuses = [self.site.ask(verb, link).status for verb in ["HEAD", "GET", "GET"]]
        self.assertEqual(statuses, [200, 302, 410])

    def test_an_answer_to_a_key_reaches_nobody_else(self):
        link = self.site.shorten(f"{PAGE}/private")
        for path in ["/api/export", "/api/status", f"/api/links{link}/qr.svg"]:
            self.assertEqual(self.site.as_admin("GET", path).status, 200)
            self.assertEqual(self.site.ask("GET", path).status, 401)

    def test_the_front_page_and_its_assets_load(self):
        # A sub-path is also asked for with no slash at its end.
        page = self.site.ask("GET", "" if self.path else "/")
        assets = re.findall(f'(?:href|src)="{self.path}(/-/[^"]+)"', page.text)
        self.assertTrue(assets, page.text)
        for asset in assets:
            self.assertEqual(self.site.ask("GET", asset).status, 200, asset)


class Caddy(AnyProxy, Deployed):
    example = "Caddyfile"


class CaddyUnderSubPath(AnyProxy, Deployed):
    example = "Caddyfile.sub-path"
    path = "/s"


class Nginx(AnyProxy, Deployed):
    example = "nginx.conf"


class NginxUnderSubPath(Nginx):
    path = "/s"


class NginxCache(AnyProxy, Deployed):
    example = "nginx-cache.conf"
    settings = CACHED.format("1h")

    def test_repeated_clicks_are_served_by_the_cache_and_go_uncounted(self):
        link = self.site.shorten(PAGE, code="popular")
        answers = [self.assert_leads(link, PAGE).headers for _ in range(20)]
        self.assertEqual([it["X-Cache"] for it in answers], ["MISS"] + 19 * ["HIT"])
        self.assertNotIn("X-RateLimit-Remaining", answers[-1])
        self.assertEqual(self.site.command("show", "popular")["clicks"], 1)

    def test_a_cached_redirect_outlives_its_takedown(self):
        url = f"{PAGE}/bad"
        link = self.site.shorten(url, code="bad")
        self.assert_leads(link, url)
        self.site.command("takedown", "--code", "bad")
        self.assert_leads(link, url)
        self.assertEqual(self.site.ask("GET", f"{link}?uncached").status, 410)

    def test_each_query_is_cached_apart(self):
        link = self.site.shorten(PAGE, forward_query=True)
        for query in ["?a", "?b", "?a"]:
            self.assert_leads(link + query, PAGE + query)

    def test_a_missing_code_is_not_remembered(self):
        self.assertEqual(self.site.ask("GET", "/later").status, 404)
        self.assert_leads(self.site.shorten(PAGE, code="later"), PAGE)


class NginxBriefCache(Deployed):
    example = "nginx-cache.conf"
    settings = CACHED.format("2s")

    def test_a_takedown_arrives_once_max_age_has_passed(self):
        link = self.site.shorten(PAGE, code="bad")
        self.assert_leads(link, PAGE)
        self.site.command("takedown", "--code", "bad")
        wait_until(lambda: self.site.ask("GET", link).status == 410, lambda: "cached")


class AnySignIn:
    settings = "sign_in = { user_header = 'Remote-User', admins = ['boss'] }"

    def as_person(self, name, method, path, body=None, headers=()):
        headers = {"Cookie": f"person={name}", "Accept": "text/html", **dict(headers)}
        return self.site.ask(method, path, body, headers)

    def test_a_person_owns_the_link_that_their_form_makes(self):
        form = f"url={PAGE}&code=hers"
        origin = {"Origin": self.site.base_url}
        made = self.as_person("ada", "POST", "/admin/new", form, origin)
        self.assertEqual(made.status, 303, made.text)
        self.assertEqual(self.site.command("show", "hers")["owner"], "ada")
        self.assertEqual(self.as_person("bob", "GET", "/hers").status, 302)
        page = "/admin/link?code=hers"
        seen = [self.as_person(it, "GET", page).status for it in ["ada", "bob", "boss"]]
        self.assertEqual(seen, [200, 404, 200])

    def test_a_clients_own_header_never_arrives(self):
        for header in ["Remote-User", "remote-user", "Remote_User"]:
            claim = {header: "boss"}
            for path in ["/admin/keys", "/api/keys", "/api/../admin/keys"]:
                answers = [
                    self.site.ask("GET", path, None, claim),
                    self.as_person("ada", "GET", path, None, claim),
                    self.as_person(NAMELESS, "GET", path, None, claim),
                ]
                for answer in answers:
                    self.assertIn(answer.status, [303, 401, 403, 404], path)
        self.assertEqual(self.as_person("boss", "GET", "/admin/keys").status, 200)

    def test_another_sites_form_is_refused(self):
        origin = {"Origin": "https://other.example"}
        sent = self.as_person("ada", "POST", "/admin/new", f"url={PAGE}", origin)
        self.assertEqual(sent.status, 403)

    def test_a_stranger_cant_tell_which_codes_exist(self):
        self.site.shorten(PAGE, code="plans")
        for code in ["plans", "nothing"]:
            report = self.site.ask("POST", "/api/reports", json.dumps({"code": code}))
            self.assertEqual(report.status, 403, code)
        self.assertEqual(self.site.as_admin("GET", "/api/reports").status, 200)

    def test_a_program_needs_only_its_key(self):
        self.assertEqual(self.site.as_admin("GET", "/api/keys").status, 200)


class CaddySignIn(AnySignIn, Deployed):
    example = "Caddyfile.sign-in"


class NginxSignIn(AnySignIn, Deployed):
    example = "nginx-sign-in.conf"


class Examples(unittest.TestCase):
    def test_every_example_is_run_here(self):
        tested = {suite.example for suite in Deployed.__subclasses__()}
        self.assertEqual(tested, {file.name for file in EXAMPLES.iterdir()})


if __name__ == "__main__":
    unittest.main()
