"""The stored format: what a ledger row and a commit line look like as bytes."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import cache
from typing import Any, NamedTuple

import orjson

from loopx_state.errors import TooNew

FORMAT = 2
_SECTOR = bytes(512)
_HASH = b',"hash":'

Fields = Mapping[str, Any]
"""A record as JSON. Only its owner knows the shape."""


def stamp(time: datetime) -> str:
    """RFC 3339 in UTC, at a fixed width so that stamps sort as text."""
    return time.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def sha256(data: bytes) -> str:
    return str(hasher()(data).hexdigest())


@cache
def hasher() -> Callable[..., Any]:
    import hashlib  # loading OpenSSL costs 4 ms, and readers hash nothing

    return hashlib.sha256


def digest(value: object) -> str:
    """A short fingerprint of any JSON value, whatever the order of its keys."""
    return sha256(orjson.dumps(value, option=orjson.OPT_SORT_KEYS))[:16]


class NoRow(ValueError):
    """A line is something else."""


class Row(NamedTuple):
    """One version of one record. A `record` of None removes the key."""

    ledger: str
    key: str
    commit: int
    fingerprint: str
    record: Fields | None

    def line(self) -> bytes:
        fields = self._asdict()
        del fields["ledger"]
        # Joining also copies the line out of orjson's buffer, which is kilobytes for each row.
        return orjson.dumps(fields) + b"\n"

    @staticmethod
    def parse(ledger: str, line: bytes) -> "Row":
        try:
            row = orjson.loads(line)
            return Row(ledger, row["key"], row["commit"], row["fingerprint"], row["record"])
        except (ValueError, KeyError, TypeError) as error:
            raise NoRow from error

    @staticmethod
    def if_whole(ledger: str, line: bytes, commit: int) -> "Row | None":
        """The row, if it is of that commit and matches its own fingerprint."""
        try:
            row = Row.parse(ledger, line)
            is_whole = row.commit == commit and row.fingerprint == digest(row.record)
        except (ValueError, TypeError):  # the second, for more nesting than orjson writes
            return None
        is_typed = isinstance(row.key, str) and isinstance(row.record, dict | None)
        return row if is_whole and is_typed else None


class Span(NamedTuple):
    """The bytes that a commit added to one ledger, whose new size is `length`."""

    start: int
    length: int
    rows: int
    sha256: str


class Commit(NamedTuple):
    number: int
    at: datetime
    actor: Mapping[str, str]
    command: str
    ledgers: Mapping[str, Span]
    previous: str
    hash: str = ""
    format: int = FORMAT

    def line(self) -> bytes:
        """The commit as JSON. The hash comes last, and covers every byte before it."""
        return _sealed(self._body())

    def _body(self) -> bytes:
        fields = {
            "commit": self.number,
            "format": self.format,
            "at": stamp(self.at),
            "actor": self.actor,
            "command": self.command,
            "ledgers": {
                name: {"start": start, "length": length, "rows": rows, "sha256": checksum}
                for name, (start, length, rows, checksum) in self.ledgers.items()
            },
            "previous": self.previous,
        }
        return orjson.dumps(fields).removesuffix(b"}")

    @staticmethod
    def parse(line: bytes) -> "Commit":
        try:
            fields = orjson.loads(line)
            if fields["format"] > FORMAT:
                raise TooNew(
                    f"the store has format {fields['format']}, "
                    f"and this loopx reads formats up to {FORMAT}"
                )
            return Commit(
                fields["commit"],
                datetime.fromisoformat(fields["at"]),
                fields["actor"],
                fields["command"],
                {name: Span(**span) for name, span in fields["ledgers"].items()},
                fields["previous"],
                fields["hash"],
                fields["format"],
            )
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ValueError("not a commit") from error

    def is_written_as(self, line: bytes) -> bool:
        """Whether loopx could have written a sealed line, which its hash doesn't show."""
        try:
            counts = [self.number, self.format]
            for span in self.ledgers.values():
                counts += span[:3]
            is_typed = {*map(type, (self.command, *self.actor.values()))} == {str}
            is_counted = {*map(type, counts)} == {int} and min(counts) >= 0 and max(counts) < 2**63
            return is_typed and is_counted and self._body() == line.rpartition(_HASH)[0]
        except (ValueError, TypeError, AttributeError, OverflowError):
            return False


def is_written(line: bytes) -> bool:
    """A power cut may leave a line without its end, or with zeros for a sector before that."""
    return line.endswith(b"\n") and not line.startswith(b"\0") and _SECTOR not in line


def is_sealed(line: bytes) -> bool:
    """Whether a commit line is whole and matches its own hash."""
    return line == _sealed(line.rpartition(_HASH)[0])


def _sealed(body: bytes) -> bytes:
    return b'%s,"hash":"%s"}\n' % (body, sha256(body).encode())
