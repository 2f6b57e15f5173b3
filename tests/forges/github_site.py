"""The `Site` of GitHub: the fake, with real git repositories behind it."""

import shlex

from harness import Clone
from issue_fix.fake_git import GitRepository
from issue_fix.fake_github import TOKEN
from issue_fix.fake_repository import Run

_RESULTS = {"pending": "QUEUED", "success": "SUCCESS", "failure": "FAILURE"}
_VERDICTS = {"comment": "COMMENTED", "approve": "APPROVED", "request_changes": "CHANGES_REQUESTED"}
_ONLY_BEA = """#!/bin/sh
[ "$PUSHER" = bea ] || { echo "Permission denied to kim." >&2; exit 1; }
"""


class GitHubSite:
    """`fake` is the `github` fixture. `acme` is a personal account, until a test says otherwise."""

    forge, variable = "github", "GH_TOKEN"

    def __init__(self, fake, clone, monkeypatch):
        self.fake, self._clone = fake, clone
        self.name = f"acme/shop{len(fake.repositories) or ''}"
        self.url = f"https://github.com/{self.name}"
        fake.viewer = "kim"
        self.repo = self._create(self.name)
        _connect(clone, "origin", self.repo)
        clone.git("push -q origin main")
        monkeypatch.setenv(self.variable, TOKEN)
        monkeypatch.setenv("GITHUB_API_URL", fake.url)

    def clone(self, directory):
        directory.mkdir(parents=True, exist_ok=True)
        clone = Clone(directory)
        clone.git(f"clone -q {shlex.quote(str(self.repo.bare))} .")
        _connect(clone, "origin", self.repo)
        clone.git("config remote.origin.receivepack 'PUSHER=bea git-receive-pack'")
        return clone

    def fork(self):
        fork = self.repo.forks["kim"] = self._create(self.name.replace("acme/", "kim/"))
        fork.git("fetch", "-q", self.repo.bare, "main:main")
        _connect(self._clone, "fork", fork)
        self.repo.permission = "READ"
        hook = self.repo.bare / "hooks/pre-receive"
        hook.parent.mkdir(exist_ok=True)
        hook.write_text(_ONLY_BEA)
        hook.chmod(0o755)

    def require_up_to_date(self, is_required=True):
        self.repo.is_strict = is_required

    def open_issue(self, title, body, by="mallory"):
        with self.fake.lock:
            return self.repo.issue(
                self.repo.next_number(), title=title, body=body, author=by
            ).number

    def label(self, number, label, by="bea"):
        issue = self.repo.issues[number]
        if label not in issue.labels:
            issue.labellings.append((by, label))
            issue.labels += (label,)

    def unlabel(self, number, label):
        issue = self.repo.issues[number]
        issue.labels = tuple(name for name in issue.labels if name != label)

    def close(self, number):
        self._find(number).state = "CLOSED"

    def open_pull(self, branch):
        with self.fake.lock:
            return self.repo.open_pull("bea", branch, "", "main", branch).number

    def pulls(self):
        self.settle()
        names = ("number", "url", "title", "body", "branch", "head")
        return [
            {name: getattr(pull, name) for name in names} | {"state": pull.state.lower()}
            for pull in self.repo.pulls.values()
        ]

    def report(self, number, check, state, log=""):
        pull = self._find(number)
        others = [run for run in pull.runs if run.name != check]
        pull.checks = [*others, Run(check, _RESULTS[state], log, id=next(self.repo.ticks))]

    def comment(self, number, text, by="bea"):
        self._find(number).comment(by, text)

    def comments(self, number):
        return [comment.body for comment in self._find(number).comments]

    def review(self, number, verdict, text, line=None, by="bea"):
        """With a line, the text is a comment there."""
        pull = self._find(number)
        review = pull.review(by, _VERDICTS[verdict], "" if line else text)
        pull.decision = None  # no review is required
        if line:
            pull.thread(review, text, *line)

    def merge(self, number, squash=False):
        with self.fake.lock:
            self.repo.merge(self._find(number), merge_method="squash" if squash else "merge")

    def settle(self, is_conflict_expected=False):
        with self.fake.lock:
            self.repo.refresh()

    def requests(self):
        return len(self.fake.requests)

    def _find(self, number):
        self.settle()
        return self.repo.find(number)

    def _create(self, name):
        bare = self._clone.top.parent / "github" / f"{name}.git"
        self._clone.git(f"init -q --bare -b main {shlex.quote(str(bare))}")
        repo = self.fake.repositories[name] = GitRepository(name, viewer="kim", bare=bare)
        return repo


def _connect(clone, remote, repo):
    url = f"https://github.com/{repo.name}"
    clone.git(f"config {shlex.quote(f'url.{repo.bare}.insteadOf')} {url}")
    clone.git(f"config remote.{remote}.url {url}")
    clone.git(f"config remote.{remote}.fetch +refs/heads/*:refs/remotes/{remote}/*")
