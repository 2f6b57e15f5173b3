"""The addresses of pull requests and issues."""

import re
from typing import NamedTuple

from loopx.kernel.model.repository_names import identity


class Link(NamedTuple):
    repository: str
    """Its address."""
    kind: str
    number: int

    @property
    def name(self) -> str:
        return f"{identity(self.repository)}#{self.number}"

    @property
    def url(self) -> str:
        return f"{self.repository}/{self.kind}/{self.number}"


def parse(url: str) -> Link | None:
    """A page below it, or a comment on it, counts too."""
    found = re.fullmatch(r"(https?://[^\s@?#]+?)/(issues|pulls?)/([1-9]\d{0,9})(?:[/?#]\S*)?", url)
    return Link(found[1], found[2], int(found[3])) if found else None


def of_remote(url: str) -> str:
    """The pages of a repository that git reaches by ssh are taken to be on the same host."""
    ssh = re.fullmatch(
        r"ssh://(?:[^/]*@)?([^/:]+)(?::\d+)?/(.+)|(?:[^/]*@)?([^/:]+):(?!//)(.+)", url
    )
    pages = f"https://{ssh[1] or ssh[3]}/{ssh[2] or ssh[4]}" if ssh else url
    if not pages.startswith(("http://", "https://")):
        pages = f"https://github.com/{identity(url)}"
    return pages.rstrip("/").removesuffix(".git")


def publishing(repository: str | None) -> str:
    """The authority to write what others will see there."""
    return f"publish:{identity(repository)}"
