"""Commands that check a store's history, save it, and bring it back."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.kernel.model import validation
from loopx.kernel.model.errors import BadInput, Conflict, StoreFailure
from loopx.operations import workspaces
from loopx.system import state_directory
from loopx.views.text import encodable
from loopx_state import Faulty, Verified, checking
from loopx_state.backups import Backup, NoBackup

commands = Commands()


@commands.add("verify")
def verify(
    call: Call,
    file: Annotated[
        str | None, Argument(metavar="[FILE]", help="A backup to check instead, or - for stdin.")
    ] = None,
    repair: Annotated[
        bool,
        Option(
            "--repair", help="Set aside what is damaged, and all that followed it. For people only."
        ),
    ] = False,
) -> Reply:
    """Check the workspace's whole history, or a backup, for damage."""
    if repair and file is not None:
        raise BadInput("a backup can't be repaired", "leave out FILE, or --repair")
    with _located():
        if repair:
            return _repair(call)
        if file is None:
            found = call.workspace.store.verify()
        else:
            with _backup(file) as backup:
                found = checking.check(backup)
    lines = [f"Verified {_extent(found)}"]
    if found.uncommitted_bytes:
        lines.append(f"{found.uncommitted_bytes:,} uncommitted bytes follow them, and are ignored")
    if found.quarantined:
        lines.append(
            f"In quarantine, from interrupted writers or repairs: {len(found.quarantined)}"
        )
    return Reply(found._asdict(), lines)


def _repair(call: Call) -> Reply:
    fault, found = workspaces.repair(call)
    if not fault:
        return Reply(found._asdict(), [f"Verified {_extent(found)}. Nothing needs repair"])
    lines = [
        f"{fault.place} was damaged",
        f"Went back to commit {fault.last_good.number}. What followed it is in quarantine:",
        *(f"  {name}" for name in found.quarantined),
        "Work done since then shows as not done, so look before agents go on: loopx status",
    ]
    return Reply(found._asdict() | _whereabouts(fault), lines)


@commands.add("export")
def export(
    call: Call, file: Annotated[str, Argument(metavar="FILE", help="Where to write the backup.")]
) -> Reply:
    """Write a backup: the whole history, in one file. Agents can keep working meanwhile."""
    if file == "-":
        raise BadInput("a backup is written to a file, so that half of one is never left")
    if state_directory.holds(Path(file), call.workspace.home):
        message = f"{file} was not written: it is in a state directory"
        raise Conflict(message, "name a file outside it")
    try:
        with _located():
            found = call.workspace.store.export(Path(file).absolute())
    except NoBackup as error:
        raise Conflict(f"{file} was not written: {error}", "choose another name") from None
    fields = {"file": file, "commits": found.commits, "rows": found.rows}
    return Reply(fields, [f"Wrote {_extent(found)} to {file}"])


@commands.add("restore")
def restore(
    call: Call,
    file: Annotated[
        str, Argument(metavar="FILE", help="A backup that loopx export wrote, or - for stdin.")
    ],
) -> Reply:
    """Fill a new or empty workspace from a backup, history included. For people only."""
    with _located():
        found = workspaces.restore(call, _backup(file))
    name = call.workspace.store.name
    fields = {"store": encodable(name), "commits": found.commits, "rows": found.rows}
    return Reply(fields, [f"Restored {_extent(found)} into {name}"])


@contextmanager
def _backup(file: str) -> Iterator[Backup]:
    name = "standard input" if file == "-" else file
    try:
        with nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb") as stream:
            yield Backup(name, stream, validation.RowValidator())
    except OSError as error:
        raise BadInput(f"{name} can't be read: {error.strerror}") from None
    except NoBackup as error:
        raise BadInput(f"{name} is no backup: {error}") from None
    except Faulty as fault:
        raise StoreFailure(str(fault), "use another copy, or an older backup", fault.code) from None


@contextmanager
def _located() -> Iterator[None]:
    try:
        yield
    except Faulty as fault:
        failure = StoreFailure.of(fault)
        failure.details = _whereabouts(fault)
        raise failure from None


def _whereabouts(fault: Faulty) -> dict[str, object]:
    place = encodable(fault.place)
    return {"file": place, "line": fault.line, "last_good_commit": fault.last_good.number}


def _extent(found: Verified) -> str:
    return f"{found.commits:,} commits and {found.rows:,} rows"
