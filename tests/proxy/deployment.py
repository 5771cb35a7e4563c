"""linklet behind a proxy, all on loopback and in one temporary folder.

The proxy runs a file from systemd/proxy with only its ports and paths changed.
"""

import contextlib
import getpass
import http.client
import json
import os
import re
import socket
import ssl
import subprocess
import tempfile
import time
from pathlib import Path

from gate import open_gate

LINKLET = os.path.abspath(os.environ["LINKLET"])
EXAMPLES = Path(__file__).resolve().parents[2] / "systemd/proxy"
HOST = "sho.example"
BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"


class Deployment(contextlib.ExitStack):
    def start(self, example, path, settings):
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.port, self.path = free_port(), path
        self.base_url = f"https://{HOST}:{self.port}{path}"
        text = (EXAMPLES / example).read_text()
        upstream = f"127.0.0.1:{free_port()}"
        listen = f"unix:{self.folder}/http.sock" if "http.sock" in text else upstream
        (self.folder / "linklet.toml").write_text(
            f"listen = '{listen}'\nbase_url = '{self.base_url}'\n"
            f"data_dir = 'data'\npublic = true\n{settings}"
        )
        self.spawn(LINKLET, "serve", "--config", "linklet.toml")
        text = text.replace("/run/linklet", str(self.folder))
        text = text.replace("127.0.0.1:8080", upstream)
        if "sign-in" in example:
            gate = self.enter_context(open_gate())
            text = re.sub(r"127\.0\.0\.1:(9091|4180)", gate, text)
        start = self.start_caddy if example.startswith("Caddy") else self.start_nginx
        self.authority = start(text)
        wait_until(self.is_up, lambda: (self.folder / "log").read_text())
        self.key = self.command("key", "create", "test", "--admin")["key"]

    def start_caddy(self, text):
        (self.folder / "site").write_text(text)
        (self.folder / "Caddyfile").write_text(f"""{{
            admin off
            local_certs
            skip_install_trust
            ocsp_stapling off
            auto_https disable_redirects
            default_bind 127.0.0.1
            https_port {self.port}
            storage file_system {self.folder}/caddy
        }}
        import site
        """)
        self.spawn("caddy", "run", "--config", "Caddyfile")
        return self.folder / "caddy/pki/authorities/local/root.crt"

    def start_nginx(self, text):
        request = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
            f"-subj /CN={HOST} -addext subjectAltName=DNS:{HOST} "
            "-keyout privkey.pem -out fullchain.pem"
        )
        subprocess.run(
            request.split(), cwd=self.folder, check=True, capture_output=True
        )
        if self.path:
            advised = re.search("write: (.*)", text)[1]
            text = text.replace("location / {", advised)
        text = text.replace("listen 443", f"listen 127.0.0.1:{self.port}")
        text = text.replace("listen [::]:443", f"listen unix:{self.folder}/no-ipv6")
        text = text.replace(f"/etc/letsencrypt/live/{HOST}", str(self.folder))
        (self.folder / "site").write_text(text.replace("/var/cache", str(self.folder)))
        kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        temporary = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        (self.folder / "nginx.conf").write_text(
            f"daemon off; user {getpass.getuser()}; pid pid; error_log stderr; events {{}} "
            f"http {{ access_log off; {temporary} include site; }}"
        )
        self.spawn("nginx", "-p", self.folder, "-c", "nginx.conf")
        return self.folder / "fullchain.pem"

    def spawn(self, *command):
        environment = {"PATH": os.environ["PATH"], "HOME": self.folder}
        with (self.folder / "log").open("a") as log:
            process = subprocess.Popen(
                command, cwd=self.folder, env=environment, stdout=log, stderr=log
            )
        self.enter_context(process)
        self.callback(process.terminate)

    def is_up(self):
        try:
            return self.ask("GET", "/healthz").status == 200
        except OSError:
            return False

    def command(self, *arguments):
        command = [LINKLET, *arguments, "--json", "--config", "linklet.toml"]
        return json.loads(subprocess.check_output(command, cwd=self.folder))

    def ask(self, method, path, body=None, headers=(), source="127.0.0.2"):
        """One request over verified TLS. The answer's body is its `text`."""
        tls = ssl.create_default_context(cafile=self.authority)
        plain = socket.create_connection(("127.0.0.1", self.port), 30, (source, 0))
        with plain, tls.wrap_socket(plain, server_hostname=HOST) as secure:
            connection = http.client.HTTPConnection(HOST, self.port)
            connection.sock = secure
            headers = {"User-Agent": BROWSER, **dict(headers)}
            connection.request(method, self.path + path, body, headers)
            response = connection.getresponse()
            response.text = response.read().decode()
            return response

    def as_admin(self, method, path, body=None):
        return self.ask(method, path, body, {"X-API-Key": self.key})

    def shorten(self, url, **fields):
        """The new link's path below the base URL."""
        body = json.dumps({"url": url, **fields})
        response = self.as_admin("POST", "/api/shorten", body)
        assert response.status == 201, response.text
        short_url = json.loads(response.text)["short_url"]
        assert short_url.startswith(f"{self.base_url}/"), short_url
        return short_url.removeprefix(self.base_url)


def free_port():
    """A port left in TIME_WAIT, so that only a server that names it can have it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with socket.create_connection(listener.getsockname()):
            listener.accept()[0].close()
        return listener.getsockname()[1]


def wait_until(condition, explain):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, explain()
        time.sleep(0.1)
