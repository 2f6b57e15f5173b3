"""Turns rows into the SQL tables that a schema declares."""

import sqlite3
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any

import orjson

from loopx_state.rows import Row
from loopx_state.schema import Column, Schema, Table, View

UNDECLARED = Table("undeclared")
"""Ledgers that the schema doesn't know share this table, under the key `LEDGER:KEY`."""


def pack(value: object) -> bytes:
    """JSON behind a checksum. SQLite checks no contents, and what is read here gets committed."""
    data = orjson.dumps(value)
    return zlib.crc32(data).to_bytes(4) + data


def unpack(body: object) -> Any:
    if not isinstance(body, bytes) or body[:4] != zlib.crc32(body[4:]).to_bytes(4):
        raise sqlite3.DatabaseError("a value in the index doesn't match its checksum")
    return orjson.loads(body[4:])


class Projection:
    def __init__(self, schema: Schema) -> None:
        self.tables = {table.name: table for table in (*schema.tables, UNDECLARED)}
        self.views = schema.views

    def address(self, ledger: str, key: str) -> tuple[str, str]:
        """The table that holds a record, and its key there."""
        return (ledger, key) if ledger in self.tables else (UNDECLARED.name, f"{ledger}:{key}")

    def create_tables(self) -> Iterator[str]:
        for table in self.tables.values():
            yield (
                f"CREATE TABLE {table.name} (seq INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, "
                f"{_declared([*table.columns, Column('body', type='BLOB')])})"
            )
            for column in table.lists:
                yield (
                    f"CREATE TABLE {table.name}_{column.name} "
                    "(key TEXT, value TEXT, PRIMARY KEY (key, value)) WITHOUT ROWID"
                )
        for view in self.views:
            counted = [column for column in view.columns if column.name in view.counted]
            yield (
                f"CREATE TABLE {view.name} (key TEXT PRIMARY KEY, {_declared(view.columns)}) "
                "WITHOUT ROWID"
            )
            yield (
                f"CREATE TABLE {view.name}_counts ({_declared(counted)}, n INTEGER, "
                f"PRIMARY KEY ({', '.join(view.counted)})) WITHOUT ROWID"
            )

    def create_indexes(self) -> Iterator[str]:
        sources: list[Table | View] = [*self.tables.values(), *self.views]
        for source in sources:
            for number, columns in enumerate(source.indexes):
                yield (
                    f"CREATE INDEX {source.name}_{number} ON {source.name} ({columns}) "
                    f"WHERE {columns.partition(',')[0]} IS NOT NULL"
                )
        for table in self.tables.values():
            for column in table.lists:
                name = f"{table.name}_{column.name}"
                yield f"CREATE INDEX {name}_value ON {name} (value)"

    def apply(self, db: sqlite3.Connection, rows: Collection[Row]) -> None:
        """Store rows, at most one for each key, and bring the views up to date."""
        stale = [(view, self._stale(db, view, rows)) for view in self.views]
        self.load(db, rows)
        for view, keys in stale:
            for marks, chunk in _chunks(keys):
                where = f"key IN ({marks})"
                _count(db, view, "-", where, chunk)
                db.execute(f"DELETE FROM {view.name} WHERE {where}", chunk)
                _derive(db, view, where, chunk)
            if keys:
                db.execute(f"DELETE FROM {view.name}_counts WHERE n = 0")

    def load(self, db: sqlite3.Connection, rows: Iterable[Row]) -> None:
        """Store rows and leave the views behind, for `derive_all` to fill."""
        by_table: dict[str, dict[str, Row]] = {}
        for row in rows:
            table, key = self.address(row.ledger, row.key)
            by_table.setdefault(table, {})[key] = row
        for name, keyed in by_table.items():
            _store(db, self.tables[name], keyed)

    def derive_all(self, db: sqlite3.Connection) -> None:
        for view in self.views:
            _derive(db, view, "true", ())

    def _stale(self, db: sqlite3.Connection, view: View, rows: Collection[Row]) -> set[str]:
        stale = {row.key for row in rows if row.ledger == view.source}
        for ledger, name, select in view.follows:
            new = {row.key: row.record for row in rows if row.ledger == ledger}
            if not new:
                continue
            read = next(column.of for column in self.tables[ledger].columns if column.name == name)
            old: dict[str, object] = {}
            for marks, chunk in _chunks(new):
                old.update(
                    db.execute(f"SELECT key, {name} FROM {ledger} WHERE key IN ({marks})", chunk)
                )
            changed = (key for key, now in new.items() if (now and read(now)) != old.get(key))
            for marks, chunk in _chunks(changed):
                stale.update(key for (key,) in db.execute(select.format(keys=marks), chunk))
        return stale


def _store(db: sqlite3.Connection, table: Table, rows: dict[str, Row]) -> None:
    kept = {key: row.record for key, row in rows.items() if row.record is not None}
    if len(kept) < len(rows):
        removed = [(key,) for key in rows if key not in kept]
        db.executemany(f"DELETE FROM {table.name} WHERE key = ?", removed)
    columns = table.columns
    db.executemany(
        _upsert(table),
        (
            (key, *[read(r) if read else r.get(name) for name, read, _ in columns], pack(r))
            for key, r in kept.items()
        ),
    )
    for column in table.lists:
        name = f"{table.name}_{column.name}"
        for marks, chunk in _chunks(rows):
            db.execute(f"DELETE FROM {name} WHERE key IN ({marks})", chunk)
        if listed := [(key, value) for key, r in kept.items() for value in column.of(r) or ()]:
            db.executemany(f"INSERT INTO {name} VALUES (?, ?) ON CONFLICT DO NOTHING", listed)


@cache
def _upsert(table: Table) -> str:
    names = [*(column.name for column in table.columns), "body"]
    return (
        f"INSERT INTO {table.name} (key, {', '.join(names)}) VALUES (?{', ?' * len(names)}) "
        f"ON CONFLICT (key) DO UPDATE SET {', '.join(f'{n} = excluded.{n}' for n in names)}"
    )


def _derive(db: sqlite3.Connection, view: View, where: str, keys: Sequence[str]) -> None:
    db.execute(f"INSERT INTO {view.name} {view.select.format(where=where)}", keys)
    _count(db, view, "+", where, keys)


def _count(db: sqlite3.Connection, view: View, sign: str, where: str, keys: Sequence[str]) -> None:
    counted = ", ".join(view.counted)
    db.execute(
        f"INSERT INTO {view.name}_counts ({counted}, n) "
        f"SELECT {counted}, {sign}count(*) FROM {view.name} WHERE {where} GROUP BY {counted} "
        f"ON CONFLICT ({counted}) DO UPDATE SET n = {view.name}_counts.n + excluded.n",
        keys,
    )


def _declared(columns: Iterable[Column]) -> str:
    return ", ".join(f"{column.name} {column.type}" for column in columns)


def _chunks(keys: Iterable[str]) -> Iterator[tuple[str, list[str]]]:
    """Keys in groups that fit one statement, each with its placeholders."""
    remaining = iter(keys)
    while chunk := list(islice(remaining, 900)):
        yield ", ".join("?" * len(chunk)), chunk
