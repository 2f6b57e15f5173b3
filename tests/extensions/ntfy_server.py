"""A real ntfy server on loopback, and what a phone does with it."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from uuid import uuid4

import httpx

TOOLS = Path(__file__).parents[2] / ".tools" / "bin"
TOKEN = "tk_" + "s3cret".ljust(29, "0")
_ANY_PASSWORD = "$2a$10$" + "a" * 53
"""The shape of a hash. Nobody logs in by password."""


def program():
    return shutil.which("ntfy") or shutil.which("ntfy", path=TOOLS)


class Server:
    """Topics that start with `open` are anyone's. The others take the token.

    Anyone may post to those that end with `-replies`.
    """

    def __init__(self, **settings):
        self.directory = Path(tempfile.mkdtemp(prefix="loopx-ntfy-"))
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"
        self.url = f"http://{address}"
        self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=60)
        settings = {
            "listen-http": address,
            "cache-file": str(self.directory / "cache.db"),
            "auth-file": str(self.directory / "users.db"),
            "auth-default-access": "deny-all",
            "auth-users": [f"kim:{_ANY_PASSWORD}:user"],
            "auth-tokens": [f"kim:{TOKEN}"],
            "auth-access": [
                "kim:*:read-write",
                "*:open*:read-write",
                "*:closed*-replies:write-only",
            ],
            "visitor-request-limit-burst": 100_000,
            "log-level": "debug",
            "log-format": "json",
            "log-file": str(self.directory / "log"),
        } | {name.replace("_", "-"): value for name, value in settings.items()}
        (self.directory / "server.yml").write_text(json.dumps(settings))
        self.start()

    def start(self):
        command = [program(), "serve", "--config", str(self.directory / "server.yml")]
        self._process = subprocess.Popen(
            command, env={"PATH": os.defpath}, stderr=subprocess.DEVNULL
        )
        while self._process.poll() is None:
            try:
                return self.http.get("v1/health")
            except httpx.TransportError:
                time.sleep(0.02)
        raise RuntimeError("ntfy didn't start")

    def stop(self):
        self._process.kill()
        self._process.wait()

    def remove(self):
        self.stop()
        self.http.close()
        shutil.rmtree(self.directory)

    def requests(self):
        """The address of each, in order."""
        lines = map(json.loads, (self.directory / "log").read_text().splitlines())
        return [line["http_path"] for line in lines if line["message"] == "HTTP request started"]


class Phone:
    """It is logged in, and subscribes to one topic."""

    def __init__(self, server, prefix="open"):
        self.server, self.topic = server, f"{prefix}-{uuid4().hex}"
        self._login = {"Authorization": f"Bearer {TOKEN}"}
        self.flags = f"--set topic={self.topic} --set base_url={server.url}"

    def messages(self):
        """What loopx has sent, oldest first."""
        listed = self.server.http.get(f"{self.topic}/json?poll=1&tags=loopx", headers=self._login)
        return [json.loads(line) for line in listed.raise_for_status().content.splitlines()]

    def titles(self):
        return [message["title"] for message in self.messages()]

    def buttons(self):
        """The newest of each label."""
        return {a["label"]: a for message in self.messages() for a in message.get("actions", ())}

    def tap(self, button):
        """As the apps do it: with nothing but what the button holds."""
        button = self.buttons()[button] if isinstance(button, str) else button
        assert button["action"] == "http" and button["url"].startswith(f"{self.server.url}/")
        self.server.http.request(
            button.get("method", "POST"),
            button["url"],
            headers=button.get("headers"),
            content=button["body"],
        ).raise_for_status()

    def type(self, text):
        self.server.http.post(self.topic, content=text, headers=self._login).raise_for_status()
