from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from deadlines import until
from git.sites import new_clone, script
from harness import Clone
from loopx.git import git
from loopx.git.git import GitError
from processes import is_gone


def test_a_no_is_told_from_a_failure_which_keeps_gits_message(tmp_path):
    clone = Clone(tmp_path / "app", "git@example.test:acme/app")
    clone.commit("README")
    assert git.query(clone.top, "rev-parse", "--verify", "--quiet", "refs/heads/main")
    assert git.query(clone.top, "rev-parse", "--verify", "--quiet", "refs/heads/none") is None
    clone.write(".git/config", '[remote "origin\n')
    with pytest.raises(GitError, match=r"\.git/config"):
        git.query(clone.top, "rev-parse", "--verify", "--quiet", "refs/heads/main")
    assert git.output(clone.top, "status") is None


class Unauthorized(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Basic realm="git"')
        self.end_headers()


@pytest.fixture
def locked_remote(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Unauthorized) as server:
        (thread := Thread(target=server.serve_forever, args=[0.01])).start()
        yield f"http://127.0.0.1:{server.server_port}/app.git"
        server.shutdown()
        thread.join()


def test_git_asks_nobody_for_a_password(project, locked_remote, tmp_path, monkeypatch):
    asker = script(tmp_path / "ask", f"touch {tmp_path}/asked")
    for name in ("GIT_ASKPASS", "SSH_ASKPASS"):
        monkeypatch.setenv(name, str(asker))
    project.git(f"config core.askPass {asker}")
    project.git(f"remote set-url origin {locked_remote}")
    error = project.loopx.fails(7, "repo add app --remote origin --user kim")
    assert "terminal prompts disabled" in error["message"] and not (tmp_path / "asked").exists()


def test_git_that_hangs_is_ended_with_its_hook(tmp_path, monkeypatch):
    clone, pid = new_clone(tmp_path / "app"), tmp_path / "pid"
    script(clone.top / ".git/hooks/post-checkout", f"echo $$ > {pid}; exec sleep 600")
    monkeypatch.setattr(git, "TIMEOUT", 1)
    with pytest.raises(GitError, match="git took more than 1 seconds"):
        git.run(clone.top, "switch", "-qc", "other")
    until(lambda: not pid.exists() or is_gone(int(pid.read_text())))
