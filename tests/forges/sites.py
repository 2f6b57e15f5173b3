"""What the tests do on a forge, as its people and its CI. Each forge has a `Site` of this shape."""

from typing import Protocol


class Site(Protocol):
    """One new repository, whose `main` is that of the clone that it was made from.

    Making it gives the clone the remote `origin`, and gives this process loopx's token.
    `kim` owns that token, and `bea` is another writer. `mallory` can only read.
    """

    forge: str
    """The provider's name."""
    name: str
    """OWNER/NAME."""
    url: str
    """That of `origin`. Git can fetch from it and push to it, in that clone."""
    variable: str
    """The one that holds the token."""

    def clone(self, directory):
        """A `Clone` of bea's, with `origin`."""

    def fork(self):
        """Leaves kim only the right to read, and gives the clone her fork as the remote `fork`."""

    def require_up_to_date(self, is_required=True):
        """Of a branch, before it is merged into `main`."""

    def open_issue(self, title, body, by="mallory"):
        """Returns its number."""

    def label(self, number, label, by="bea"): ...

    def unlabel(self, number, label): ...

    def close(self, number):
        """An issue or a pull request."""

    def open_pull(self, branch):
        """As bea. Returns its number."""

    def pulls(self):
        """All, oldest first, as dicts with number, url, state, title, body, branch and head.

        The state is open, merged or closed.
        """

    def report(self, number, check, state, log=""):
        """On its head. The state is pending, success or failure."""

    def comment(self, number, text, by="bea"): ...

    def comments(self, number):
        """The texts."""

    def review(self, number, verdict, text, line=None, by="bea"):
        """The verdict is comment, approve or request_changes. A `line` is (path, number)."""

    def merge(self, number, squash=False):
        """As bea. It closes the issues that the body says it closes."""

    def settle(self, is_conflict_expected=False):
        """Wait until the forge has taken in every push."""

    def requests(self):
        """How many requests to its API loopx has made."""
