"""What a reader makes of a file whose items may have no ids, or ids that others use too."""

import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime

from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput
from loopx.kernel.planning.imports import Backlog, Comment, Entry

_NO_ID = " "
"""Starts the key of an entry that has no id. No id and no reference starts so."""


@dataclass
class Listing(Backlog):
    """Its entries, and their links, go by the file's own keys until `sources` names the todos."""

    file: str = ""
    places: dict[str, str] = field(default_factory=dict)
    """Where each entry is, such as `row 3`."""
    is_excerpt: bool = True
    """A tracker's export links to issues that it leaves out. In a typed file that is a slip."""
    repository: str | None = None

    def add(self, place: str, entry: Entry) -> str:
        """Keep an entry, whose id may be empty, and return its key."""
        key = entry.todo_id or _NO_ID + place
        entry = entry._replace(todo_id=key)
        first = self.places.setdefault(key, place)
        if self.entries.setdefault(key, entry) != entry:
            raise BadInput(f"the id {key} is also in {first}, with other content")
        return key

    def where(self, key: str) -> str:
        return f"{self.places[key]} of {self.file}"


def has_id(key: str) -> bool:
    return not key.startswith(_NO_ID)


def tidy(title: str) -> str:
    """A title as it is kept: on one line, and with its accents composed."""
    return limits.title(" ".join(unicodedata.normalize("NFC", title).split()))


def comment(author: str | None, text: str, time: datetime | None) -> Comment:
    author = limits.token(author or "unknown", "a comment's author")
    return Comment(author, limits.text(text, "a comment"), time)


def plain(title: str) -> str:
    """A title as it is compared."""
    return " ".join(unicodedata.normalize("NFC", title).casefold().split())


def quote(text: str) -> str:
    return repr(text if len(text) <= 60 else f"{text[:59]}…")


@contextmanager
def at(where: str) -> Iterator[None]:
    """Say where in the file bad input is."""
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{where}: {error}", error.hint, error.code) from None
