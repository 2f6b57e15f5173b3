"""A Gitea server of the tests' own, on a free loopback port."""

import os
import pwd
import shutil
import socket
import stat
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import httpx
import psutil

from deadlines import until
from processes import is_gone

TOOLS = Path(__file__).parents[2] / ".tools" / "bin"
PASSWORD = "s3cret-of-everyone"
SCOPES = ["write:repository", "write:issue", "read:user", "read:organization"]
"""Those of loopx's token, as docs/check-and-land.md gives them."""
DRIVER = "the-tests"
"""The user agent of the requests that aren't loopx's."""

SETTINGS = """\
RUN_USER = {user}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$2$16
[oauth2]
ENABLED = false
[queue]
TYPE = channel
BATCH_LENGTH = 1
[indexer]
ISSUE_INDEXER_TYPE = db
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[git.config]
core.hooksPath = {home}/hooks
[log]
LEVEL = Info
logger.router.MODE =
logger.access.MODE = file
ACCESS_LOG_TEMPLATE = {{{{.Ctx.Req.UserAgent}}}} {{{{.Ctx.Req.URL.Path}}}}
"""

HOOK = """\
#!/bin/sh
[ "$GITEA_INTERNAL_PUSH" = true ] || exec "{program}" hook --config "{home}/app.ini" {name}
"""
"""Gitea's own hooks also start it for pushes that it ignores, which doubles a test's time."""


def program():
    return shutil.which("gitea") or shutil.which("gitea", path=TOOLS)


class Server:
    """`admin` runs it. `kim`, `bea` and `mallory` are its other users."""

    def __init__(self):
        self.directory = Path(tempfile.mkdtemp(prefix="loopx-gitea-"))
        self._process = None
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self._http = httpx.Client(headers={"User-Agent": DRIVER}, timeout=60, trust_env=False)
        try:
            self._start()
            for user in ("kim", "bea", "mallory"):
                self.add_user(user)
            self.token = self.new_token("kim", SCOPES)
        except BaseException:
            self.remove()
            raise

    def _start(self):
        user = pwd.getpwuid(os.geteuid()).pw_name
        self._as = {"cwd": self.directory, "stdout": subprocess.DEVNULL}
        self._program = Path(program()).resolve()
        if os.geteuid() == 0:  # which the server refuses to be
            user = "nobody"
            self._as |= {"user": user, "extra_groups": []}
            shutil.chown(self.directory, user)
            if not all(parent.stat().st_mode & stat.S_IXOTH for parent in self._program.parents):
                self._program = shutil.copy(self._program, self.directory)
        home = str(self.directory)
        self._as["env"] = {
            "PATH": os.environ["PATH"],
            "HOME": home,
            "USER": user,
            "GITEA_WORK_DIR": home,
        }
        settings = self.directory / "app.ini"
        settings.write_text(SETTINGS.format(user=user, port=self.port, home=home))
        shutil.chown(settings, user)
        (self.directory / "hooks").mkdir()
        for name in ("pre-receive", "post-receive"):
            hook = self.directory / "hooks" / name
            hook.write_text(HOOK.format(program=self._program, home=home, name=name))
            hook.chmod(0o755)
        self._gitea = [self._program, "--config", settings]
        self._process = subprocess.Popen([*self._gitea, "web"], **self._as)
        until(self._answers)
        admin = f"--admin --username admin --email admin@example.test --password {PASSWORD}"
        self._run(f"admin user create {admin}")

    def _run(self, line):
        subprocess.run([*self._gitea, *line.split()], check=True, **self._as)

    def flush(self):
        """Wait until its queues are empty."""
        self._run("manager flush-queues")

    def requests(self):
        """How many requests to its API weren't the tests' own."""
        self._http.get(f"{self.url}/api/{(mark := uuid4().hex)}")
        log = self.directory / "log" / "access.log"
        until(lambda: mark in log.read_text())  # It is written a little later.
        lines = log.read_text().splitlines()
        return sum(" /api/v1/" in line and not line.startswith(DRIVER) for line in lines)

    def _answers(self):
        assert self._process.poll() is None, "the server didn't start"
        with suppress(httpx.TransportError):
            return self._http.get(f"{self.url}/api/healthz").is_success

    def remove(self):
        if self._process and self._process.poll() is None:
            server = psutil.Process(self._process.pid)
            server.suspend()
            children = server.children(recursive=True)
            for process in [*children, server]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self._process.wait()
            until(lambda: all(is_gone(child.pid) for child in children))
        self._http.close()
        shutil.rmtree(self.directory)

    def send(self, by, method, path, **body):
        address = f"{self.url}/api/v1/{path}"
        return self._http.request(method, address, json=body or None, auth=(by, PASSWORD))

    def call(self, by, method, path, **body):
        reply = self.send(by, method, path, **body)
        assert reply.is_success, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json() if reply.content else None

    def add_user(self, name):
        user = {"username": name, "email": f"{name}@example.test", "password": PASSWORD}
        self.call("admin", "POST", "admin/users", **user, must_change_password=False)

    def new_token(self, user, scopes):
        made = self.call(user, "POST", f"users/{user}/tokens", name=" ".join(scopes), scopes=scopes)
        return made["sha1"]
