"""A PostgreSQL server of the tests' own, on a free loopback port."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import psutil
import psycopg

from deadlines import until
from processes import is_gone

PASSWORD = "s3cret-of-the-guest"
"""That of the role `guest`. The role `loopx` needs none."""


def programs():
    """The directory of the server's programs, if it is installed. Debian's is not on the PATH."""
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    return Path(found[0]).resolve().parent if found[0] else None


class Server:
    def __init__(self, *settings):
        self._settings, self._schemas = settings, (f"w{n}" for n in count())
        self._directory = Path(tempfile.mkdtemp(prefix="loopx-postgres-"))
        self._as = {"cwd": self._directory, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:  # which the server refuses to be
            self._as |= {"user": "nobody", "extra_groups": []}
            shutil.chown(self._directory, "nobody")
        initdb = [programs() / "initdb", "-D", ".", "-U", "loopx", "-A", "trust", "--no-sync"]
        subprocess.run([*initdb, "--no-locale", "-E", "UTF8"], check=True, **self._as)
        (self._directory / "pg_hba.conf").write_text(
            "host all loopx 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        )
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"postgresql://loopx@127.0.0.1:{self.port}/postgres"
        self.start()
        sql(self.url, f"CREATE ROLE guest LOGIN PASSWORD '{PASSWORD}'")

    def start(self):
        command = [programs() / "postgres", "-D", ".", "-h", "127.0.0.1", "-p", str(self.port)]
        command += ["-k", "", *(f"--{setting}" for setting in self._settings)]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL, **self._as)
        try:
            until(self._answers)
        except BaseException:
            self._process.kill()
            raise

    def _answers(self):
        assert self._process.poll() is None, "the server didn't start"
        with suppress(psycopg.OperationalError):
            return sql(self.url, "SELECT 1")

    @contextmanager
    def frozen(self):
        """Its machine goes on answering for it, as when a virtual disk hangs."""
        every = [postmaster := psutil.Process(self._process.pid), *postmaster.children()]
        try:
            for process in every:
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
            yield
        finally:
            for process in every:
                with suppress(psutil.NoSuchProcess):
                    process.resume()

    def require_tls(self):
        """Returns its certificate, which is for the name `localhost` alone."""
        request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -days 1"
        names = "-subj /CN=localhost -keyout server.key -out server.crt"
        command = ["openssl", *request.split(), *names.split()]
        subprocess.run(command, check=True, stderr=subprocess.DEVNULL, **self._as)
        (self._directory / "pg_hba.conf").write_text("hostssl all all 127.0.0.1/32 trust\n")
        self._settings += ("ssl=on",)
        self.kill()
        self.start()
        return self._directory / "server.crt"

    def kill(self):
        """No process of it gets to write what it holds in memory."""
        self._process.send_signal(signal.SIGSTOP)
        children = psutil.Process(self._process.pid).children()
        for process in [*children, self._process]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._process.wait()
        until(lambda: all(is_gone(child.pid) for child in children))

    def remove(self):
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()
        shutil.rmtree(self._directory)

    def new_url(self):
        """An empty place for one workspace, which `guest` owns."""
        sql(self.url, f"CREATE SCHEMA {(schema := next(self._schemas))} AUTHORIZATION guest")
        return f"{self.url}?options=-csearch_path%3D{schema}"


def sql(url, statement, *values):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else None
