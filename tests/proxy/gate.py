"""Stands in for Authelia and oauth2-proxy: it answers a proxy's question as they do."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

NAMELESS = "let-in-with-no-name"


class Gate(BaseHTTPRequestHandler):
    """Whoever has the cookie `person=NAME` is signed in."""

    def do_GET(self) -> None:
        person = self.headers.get("Cookie", "").removeprefix("person=")
        self.send_response(200 if person else 401)
        if person and person != NAMELESS:
            self.send_header("Remote-User", person)
            self.send_header("X-Auth-Request-Email", person)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def open_gate() -> Iterator[str]:
    """Yields its address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Gate) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
