"""Starts linklet on loopback, and runs every check of schemathesis against it."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import requests

LINKLET = os.path.abspath(os.environ["LINKLET"])
HOOKS = Path(__file__).with_name("hooks.py").resolve()
SCHEMATHESIS = Path(sys.executable).with_name("schemathesis").absolute()
# Only against a hang: the number of examples bounds the run, so that a seed replays it.
SECONDS_MAX = 600

# A 429 passes every check, and so would hide whatever the handler does.
SETTINGS = """
listen = "127.0.0.1:0"
data_dir = "data"
public = true
abuse.detector = "off"

[limits]
anonymous = { per_minute = "off", per_day = "off" }
all_anonymous = { per_minute = "off", per_day = "off" }
redirect = { per_second = "off" }
failed_auth = { per_minute = "off" }
reports = { per_minute = "off", per_day = "off" }
other = { per_second = "off" }
"""


def check(folder, base, key):
    options = {
        "--checks": "all",
        "--header": f"Authorization: Bearer {key}",
        # A link's destination is never asked for.
        "--max-redirects": "0",
        "--seed": os.environ.get("SEED", "1"),
        "--max-examples": os.environ.get("EXAMPLES", "30"),
        "--generation-database": "none",
        "--request-timeout": "10",
    }
    command = [SCHEMATHESIS, "run", f"{base}/api/openapi.json"]
    command += [f"{name}={value}" for name, value in options.items()]
    variables = {
        "SCHEMATHESIS_HOOKS": str(HOOKS),
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    return subprocess.run(
        command,
        cwd=folder,
        env=os.environ | variables,
        timeout=SECONDS_MAX,
        check=False,
    ).returncode


def main():
    os.environ["no_proxy"] = "127.0.0.1"
    with tempfile.TemporaryDirectory() as folder:
        settings = Path(folder, "linklet.toml")
        settings.write_text(SETTINGS)
        linklet = [LINKLET, "--config", settings]
        with subprocess.Popen(
            [*linklet, "serve"], cwd=folder, stderr=subprocess.PIPE, text=True
        ) as server:
            try:
                ready = next(line for line in server.stderr if "listening on" in line)
                create = [*linklet, "key", "create", "schemathesis-itself", "--admin"]
                key = subprocess.check_output(create, cwd=folder, text=True).strip()
                add = [*linklet, "add", "https://example.com/", "--code", "menu"]
                subprocess.check_output(add, cwd=folder)
                base = f"http://{ready.split()[-1]}"
                status = check(folder, base, key)
                # Had the key stopped working, the run would have tested little but 401s.
                headers = {"X-API-Key": key}
                last = requests.get(f"{base}/api/status", headers=headers, timeout=10)
                last.raise_for_status()
                return status
            finally:
                server.terminate()


if __name__ == "__main__":
    sys.exit(main())
