"""A repository of bea's on the tests' real Gitea. `sites.py` says what each method does."""

import time
from base64 import b64encode
from itertools import count

from deadlines import until
from forges.gitea_server import PASSWORD
from harness import Clone

VERDICTS = {"comment": "COMMENT", "approve": "APPROVED", "request_changes": "REQUEST_CHANGES"}

_numbers = count(1)


class GiteaSite:
    forge, variable = "gitea", "GITEA_TOKEN"

    def __init__(self, server, clone, monkeypatch):
        self.server, self._clone, self._labels = server, clone, {}
        self._short_name = f"app{next(_numbers)}"
        self.name = f"bea/{self._short_name}"
        self.url = f"{server.url}/{self.name}.git"
        server.call("bea", "POST", "user/repos", name=self._short_name, default_branch="main")
        self.call("PUT", "collaborators/kim", permission="write")
        clone.git(f"config remote.origin.url {self.url}")
        clone.git("config remote.origin.fetch +refs/heads/*:refs/remotes/origin/*")
        self._sign_in(clone, "kim")
        clone.git("push -q origin main")
        until(lambda: not self.call("GET", "")["empty"])
        self._earlier_requests = server.requests()
        monkeypatch.setenv(self.variable, server.token)

    def call(self, method, path, by="bea", **body):
        return self.server.call(by, method, f"repos/{self.name}/{path}".rstrip("/"), **body)

    def _sign_in(self, clone, user):
        header = f"Authorization: Basic {b64encode(f'{user}:{PASSWORD}'.encode()).decode()}"
        clone.git(f"config http.{self.server.url}/.extraHeader '{header}'")

    def clone(self, directory):
        self._clone.git(f"clone -q {self.url} '{directory}'")
        self._sign_in(clone := Clone(directory), "bea")
        return clone

    def fork(self):
        self.call("DELETE", "collaborators/kim")
        fork = self.call("POST", "forks", by="kim", name=self._short_name)
        self._clone.git(f"remote add fork {fork['clone_url']}")

    def require_up_to_date(self, is_required=True):
        """Only an administrator sees that rule, so kim becomes one."""
        self.call("PUT", "collaborators/kim", permission="admin")
        if is_required:
            self.call("POST", "branch_protections", rule_name="main", block_on_outdated_branch=True)
        else:
            self.call("DELETE", "branch_protections/main")

    def open_issue(self, title, body, by="mallory"):
        return self.call("POST", "issues", by, title=title, body=body)["number"]

    def label(self, number, label, by="bea"):
        """Gitea lets only writers label, so mallory is one for that moment."""
        if label not in self._labels:
            self._labels[label] = self.call("POST", "labels", name=label, color="#00aabb")["id"]
        if by == "mallory":
            self.call("PUT", "collaborators/mallory", permission="write")
        self.call("POST", f"issues/{number}/labels", by, labels=[self._labels[label]])
        if by == "mallory":
            self.call("PUT", "collaborators/mallory", permission="read")

    def unlabel(self, number, label):
        self.call("DELETE", f"issues/{number}/labels/{self._labels[label]}")

    def close(self, number):
        self.call("PATCH", f"issues/{number}", state="closed")

    def open_pull(self, branch):
        return self.call("POST", "pulls", title=branch, head=branch, base="main")["number"]

    def _pulls(self):
        found, pages = [], count(1)
        while listed := self.call("GET", f"pulls?state=all&limit=50&page={next(pages)}"):
            found += listed
        return sorted(found, key=lambda pull: pull["number"])

    def pulls(self):
        return [
            {
                "number": pull["number"],
                "url": pull["html_url"],
                "state": "merged" if pull["merged"] else pull["state"],
                "title": pull["title"],
                "body": pull["body"],
                "branch": pull["head"]["label"],
                "head": pull["head"]["sha"],
            }
            for pull in self._pulls()
        ]

    def _head(self, number):
        return self.call("GET", f"pulls/{number}")["head"]["sha"]

    def report(self, number, check, state, log=""):
        status = {"context": check, "state": state, "description": log}
        self.call("POST", f"statuses/{self._head(number)}", **status)

    def comment(self, number, text, by="bea"):
        self.call("POST", f"issues/{number}/comments", by, body=text)

    def comments(self, number):
        return [comment["body"] for comment in self.call("GET", f"issues/{number}/comments")]

    def review(self, number, verdict, text, line=None, by="bea"):
        said = {"body": text}
        if line:
            said = {"comments": [{"path": line[0], "new_position": line[1], "body": text}]}
        if line and verdict == "request_changes":  # which Gitea refuses without a body
            said["body"] = "See the line."
        self.call("POST", f"pulls/{number}/reviews", by, event=VERDICTS[verdict], **said)

    def merge(self, number, squash=False):
        style = "squash" if squash else "merge"
        reply = self.server.send("bea", "POST", f"repos/{self.name}/pulls/{number}/merge", Do=style)
        if not reply.is_success:  # It may still be looking for conflicts.
            self.settle()
            self.call("POST", f"pulls/{number}/merge", Do=style)

    def settle(self, is_conflict_expected=False):
        """Until it has looked, Gitea calls none mergeable. Asking it to finish takes seconds."""
        until(self._has_every_head)
        for _ in range(0 if is_conflict_expected else 40):
            if all(pull["mergeable"] for pull in self._pulls() if pull["state"] == "open"):
                return
            time.sleep(0.05)
        self.server.flush()

    def _has_every_head(self):
        """A pull request has a ref of its own, which follows its branch after a while."""
        return all(
            pull["head"]["sha"] == self._own_ref(pull["number"])
            for pull in self._pulls()
            if pull["state"] == "open"
        )

    def _own_ref(self, number):
        return self.call("GET", f"git/refs/pull/{number}/head")[0]["object"]["sha"]

    def requests(self):
        return self.server.requests() - self._earlier_requests
