"""A repository of the fake GitHub whose pull requests follow real branches."""

import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from issue_fix.fake_repository import Refusal, Repository


@dataclass(eq=False)
class GitRepository(Repository):
    bare: Path | None = None
    forks: dict = field(default_factory=dict)
    """By owner."""
    is_strict: bool = False
    """A branch has to be up to date with its base."""

    def git(self, *arguments, check=True):
        """What it printed, or None if it failed."""
        identity = ["-c", "user.name=GitHub", "-c", "user.email=noreply@example.test"]
        command = ["git", "--git-dir", self.bare, *identity, *arguments]
        done = subprocess.run(command, check=check, capture_output=True, text=True)
        return None if done.returncode else done.stdout.strip()

    def branches(self):
        listed = self.git(
            "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads"
        )
        return dict(line.split() for line in listed.splitlines())

    def refresh(self):
        pulls = [pull for pull in self.pulls.values() if pull.state == "OPEN" and pull.source]
        tips = {repo: repo.branches() for repo in {self, *(pull.source for pull in pulls)}}
        for pull in pulls:
            head, base = tips[pull.source].get(pull.branch), tips[self][pull.base_name]
            if head is None:
                pull.state = "CLOSED"
            elif (head, base) != (pull.head, pull.base):
                self._follow(pull, head, base)
            if pull.merge_state != "DIRTY":
                is_green = all(run.result == "SUCCESS" for run in pull.runs)
                pull.merge_state = "CLEAN" if is_green else "UNSTABLE"
                if self.is_strict and not self._holds(pull.head, pull.base):
                    pull.merge_state = "BEHIND"

    def open_pull(self, by, title, body, base, head, head_repo=None):
        owner, _, branch = head.rpartition(":")
        source = self.forks.get(owner, self)
        tip = source.branches().get(branch)
        if not tip or base not in self.branches():
            raise Refusal(422, "Validation Failed")
        for pull in self.pulls.values():
            if (pull.state, pull.source, pull.branch) == ("OPEN", source, branch):
                raise Refusal(
                    422, "Validation Failed", f"A pull request already exists for {head}."
                )
        if self._holds(base, tip):
            raise Refusal(422, "Validation Failed", f"No commits between {base} and {branch}")
        texts = {"author": by, "title": title, "body": body, "branch": branch, "base_name": base}
        pull = self.pull(self.next_number(), source=source, decision=None, **texts)
        self._follow(pull, tip, self.branches()[base])
        return pull

    def merge(self, pull, sha=None, merge_method="merge"):
        if pull.state != "OPEN" or pull.merge_state == "DIRTY":
            raise Refusal(405, "Pull Request is not mergeable")
        if merge_method not in self.merge_methods:
            raise Refusal(405, "That merge method is not allowed on this repository.")
        if sha not in (None, pull.head):
            raise Refusal(409, "Head branch was modified. Review and try the merge again.")
        parents = ["-p", pull.base, *(["-p", pull.head] if merge_method == "merge" else [])]
        tree = self.git("merge-tree", "--write-tree", pull.base, pull.head)
        commit = self.git("commit-tree", tree, *parents, "-m", f"{pull.title} (#{pull.number})")
        self.git("update-ref", f"refs/heads/{pull.base_name}", commit, pull.base)
        self._merged(pull, commit)

    def _follow(self, pull, head, base):
        if head != pull.head:
            pull.checks, ref = [], f"refs/pull/{pull.number}/head"
            if pull.source is self:
                self.git("update-ref", ref, head)
            else:
                self.git("fetch", "-q", pull.source.bare, f"+{head}:{ref}")
        pull.head, pull.base = head, base
        merges = self.git("merge-tree", "--write-tree", base, head, check=False)
        pull.merge_state = "CLEAN" if merges else "DIRTY"
        if self._holds(base, head):
            self._merged(pull, base)

    def _holds(self, branch, commit):
        return self.git("merge-base", "--is-ancestor", commit, branch, check=False) is not None

    def _merged(self, pull, commit):
        pull.state, pull.merge_commit = "MERGED", commit
        closing = r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? (?:[\w./-]+)?#(\d+)"
        for number in self.issues.keys() & map(int, re.findall(closing, pull.body)):
            self.issues[number].state = "CLOSED"
