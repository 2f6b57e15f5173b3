"""What a forge is: the service that keeps a repository's pull requests and issues."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

MARKER = "<!-- loopx"
"""All that loopx writes on a forge holds this. Its token may be that of a person who comments."""


def marker(key: str) -> str:
    """A forge has no idempotency key, so a text is found again by this."""
    return f"{MARKER} {key} -->"


class Draft(NamedTuple):
    """A pull request that is to be opened."""

    key: str
    title: str
    body: str
    """It holds `marker(key)`."""
    base: str
    branch: str
    fork: str | None = None
    """The remote URL of the repository that has the branch, if that is another."""


class Finding(NamedTuple):
    """One thing that a pull request waits for."""

    needs: Literal["fix", "answer", "conflict", "update", "person", "reviewer", "time", "merge"]
    """
    fix: a new commit, as after a failed check.
    answer: one reply to a review, with or without a commit. It is asked for once for each `key`.
    conflict: the forge says that it doesn't merge. Git is asked whether that is so.
    update: the base branch merged in.
    person: what only a person can do on the forge, such as letting its checks run.
    reviewer, time: nothing of loopx's. It waits for a reviewer, or for the forge.
    merge: nothing else.
    """
    reason: str
    """Such as "a check failed". It is stored, so it holds nobody's words."""
    key: str = ""
    """It changes when there is something new to answer."""


class Pull(NamedTuple):
    number: int
    url: str
    state: Literal["open", "merged", "closed"]
    head: str | None = None
    """The newest commit of its branch."""
    branch: str | None = None
    source: str | None = None
    """The repository that has the branch, as OWNER/NAME."""
    base: str | None = None
    findings: Sequence[Finding] = ()
    """The most pressing first. While it is open, the last is neither `answer` nor `conflict`."""
    has_checks: bool = False
    """Some check has reported on its head."""
    merge_commit: str | None = None


class Remark(NamedTuple):
    """What someone, or a check, has said. It goes into a prompt, and is never stored."""

    about: str
    """Such as "The check lint failed" or "bea on src/cart.py, line 12"."""
    text: str


class Issue(NamedTuple):
    number: int
    url: str
    title: str
    body: str
    is_open: bool = True


class Forge(Protocol):
    """Its settings have the field `url`, which is that of the repository's git remote.

    They may have `cache` too: a directory of its own, which may be missing or emptied at any time.

    A *writer* is someone with write access to the repository.
    """

    def check(self) -> str:
        """Make a real, authenticated call that changes nothing, and say what it showed."""

    def publish(self, draft: Draft) -> Pull:
        """Open it, unless its branch has a pull request that is open or that holds its marker."""

    def read(self, numbers: Sequence[int]) -> Mapping[int, Pull | str]:
        """Each pull request, or why it couldn't be read. Only writers' reviews are findings."""

    def feedback(self, number: int) -> Sequence[Remark]:
        """The ends of the failed checks' logs, and what writers have said that isn't resolved."""

    def merge(self, number: int, head: str) -> None:
        """Only at that head. `Rejected` if the forge says no."""

    def close(self, number: int) -> None: ...

    def comment(self, number: int, key: str, text: str) -> None:
        """On an issue or a pull request, once for each key. The text holds `marker(key)`."""

    def labelled(self, label: str) -> Sequence[Issue]:
        """Every open issue to which a writer gave the label. It raises rather than omit one."""

    def issue(self, number: int) -> Issue:
        """One that was deleted or transferred isn't open."""

    def replies(self, number: int, key: str) -> Sequence[Remark]:
        """What an issue's author and writers have said since the comment with that key."""
