"""A journal in PostgreSQL: a table row for each line."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain

import orjson

from loopx_state.journal import COMMITS, Entry, Head, Journal, Streams, checked_blob
from loopx_state.postgres.connection import BULK, Connection

_PAGE = 1000
_BLOB = 300
"""Seconds for the largest attachment on a slow line."""
_STATEMENT_BYTES = 1 << 20
_REWRITING = "SET LOCAL loopx.rewriting = on;"


class Tables(Journal):
    def __init__(self, connection: Connection, name: str) -> None:
        self._connection, self._name = connection, name

    def place(self, ledger: str) -> str:
        return f"the ledger {ledger} in {self._name}"

    def append(self, entry: Entry, blobs: Mapping[str, bytes]) -> None:
        self._put_blobs(blobs.items())
        self._put_lines([entry], then="COMMIT")

    def fill(self, entries: Iterable[Entry], blobs: Iterable[tuple[str, bytes]]) -> None:
        self._connection.ask(f"{_REWRITING} DELETE FROM loopx_lines", slow=BULK)
        self._put_lines(entries)
        self._put_blobs(blobs)
        self._connection.ask("ANALYZE loopx_lines; COMMIT", slow=BULK)

    def _put_lines(self, entries: Iterable[Entry], then: str = "") -> None:
        values: list[tuple[int, str, int, bytes]] = []
        size = 0

        def insert(then: str = "") -> None:
            marks = ", ".join(["(%s, %s, %s, %s)"] * len(values))
            sql = f"INSERT INTO loopx_lines VALUES {marks}; {then}"
            self._connection.ask(sql, *chain.from_iterable(values))
            values.clear()

        for commit, head, lines in entries:
            for ledger, position, line in chain([("", head.offset, head.line)], lines):
                if size > _STATEMENT_BYTES or len(values) == _PAGE:
                    insert()
                    size = 0
                values.append((commit.number, ledger, position, line))
                size += len(line)
        insert(then)

    def _put_blobs(self, blobs: Iterable[tuple[str, bytes]]) -> None:
        for blob in blobs:
            self._connection.ask(
                "INSERT INTO loopx_blobs VALUES (%s, %s) ON CONFLICT DO NOTHING", *blob, slow=_BLOB
            )

    def blob(self, name: str) -> bytes:
        found = self._connection.ask(
            "SELECT content FROM loopx_blobs WHERE name = %s", name, slow=_BLOB
        )
        return checked_blob(
            f"the blob {name} in {self._name}", name, found[0][0] if found else None
        )

    def size(self) -> int:
        return int(
            self._connection.ask("SELECT sum(length(line)) FROM loopx_lines", slow=BULK)[0][0]
        )

    def set_aside(self, head: Head) -> None:
        """Move the lines after `head`, and all damaged blobs, to the quarantine."""
        self._connection.ask(
            f"""{_REWRITING}
            WITH lines AS (
                DELETE FROM loopx_lines WHERE number > %s OR position >= coalesce(
                    (%s::jsonb ->> coalesce(nullif(ledger, ''), %s))::bigint, 0
                ) RETURNING *
            ),
            blobs AS (
                DELETE FROM loopx_blobs WHERE name <> encode(sha256(content), 'hex') RETURNING *
            )
            INSERT INTO loopx_quarantine
            SELECT %s || coalesce(nullif(ledger, ''), %s), position, line FROM lines
            UNION ALL SELECT 'blob-' || name, NULL, content FROM blobs
            """,
            head.number,
            orjson.dumps(head.lengths).decode(),
            COMMITS,
            f"{head.number + 1}-",
            COMMITS,
            slow=BULK,
        )

    def quarantined(self) -> list[str]:
        return sorted(
            n for (n,) in self._connection.ask("SELECT DISTINCT name FROM loopx_quarantine")
        )

    @contextmanager
    def _streams(self, head: Head) -> Iterator[Streams]:
        is_ended = False

        def lines() -> Iterator[bytes]:
            nonlocal is_ended
            after, commit, ends = (head.number + 1, "", -1), head.number, dict(head.lengths)
            while True:
                page = self._connection.ask(
                    "SELECT number, ledger, position, line FROM loopx_lines "
                    "WHERE (number, ledger, position) > (%s, %s, %s) ORDER BY 1, 2, 3 LIMIT %s",
                    *after,
                    _PAGE,
                )
                for number, name, position, line in page:
                    commit, ledger = commit + (not name), name or COMMITS
                    if (number, position) != (commit, ends.get(ledger, 0)):
                        raise self.damage(ledger, f"a line of commit {number} is out of place")
                    ends[ledger] = position + len(line)
                    yield line
                if is_ended := len(page) < _PAGE:
                    return
                after = page[-1][:3]

        stream = lines()
        yield lambda _: stream
        if not is_ended:
            raise self.damage(COMMITS, "a commit's line is cut short")

    def _lines_at(self, ledger: str, position: int, number: int, count: int) -> list[bytes]:
        found = self._connection.ask(
            "SELECT line FROM loopx_lines WHERE number = %s AND ledger = %s AND position >= %s "
            "ORDER BY position LIMIT %s",
            number,
            "" if ledger == COMMITS else ledger,
            position,
            count,
        )
        return [line for (line,) in found]
