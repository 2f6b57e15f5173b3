"""The command that shows what a run has printed."""

import time
from collections.abc import Iterable, Iterator
from typing import Annotated

from typer import Option

from loopx.cli.framework.calls import Call, Reply
from loopx.cli.framework.options import RunId
from loopx.kernel.model.errors import NotFound
from loopx.kernel.model.records import Run, RunStatus
from loopx.kernel.runs import runs
from loopx.runner import logs
from loopx.views.text import visible

_LOOK = 0.25


def show(
    call: Call,
    run_id: RunId,
    tail: Annotated[int, Option(min=0, metavar="N", help="Only the last lines; 0 shows all.")] = 0,
    raw: Annotated[bool, Option("--raw", help="Show exactly what its program printed.")] = False,
    follow: Annotated[
        bool, Option("--follow", "-f", help="Keep printing until the run ends.")
    ] = False,
) -> Reply:
    """Show what a run said, ran and changed, if the heartbeat started it."""
    stream = logs.file_of(call.workspace.home, run_id)

    def is_live(*statuses: RunStatus) -> bool:
        with call.read() as state:
            run = state.require(Run, run_id)
            return run.status in (statuses or RunStatus) and runs.is_live(state, run)

    while is_live(*([] if call.as_json else [RunStatus.QUEUED])) and follow:
        time.sleep(_LOOK)
    if not stream.exists():
        raise NotFound(
            f"run {run_id} has no log on this machine", f"loopx run show {run_id}", "log_not_found"
        )
    shown = stream if raw else logs.readable(stream)

    def draw() -> None:
        for count, data in enumerate(_whole_lines(logs.follow(shown, is_live))):
            for line in _lines(data, 0 if count else tail):
                print(visible(line), flush=True)

    texts = {
        key: "".join(f"{line}\n" for line in _lines(logs.content(file), tail))
        for key, file in (("log", stream), ("transcript", logs.readable(stream)))
    }
    return Reply({"run_id": run_id, **texts}, draw if follow else _lines(logs.content(shown), tail))


def _whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for chunk in chunks:
        whole, end, rest = (rest + chunk).rpartition(b"\n")
        yield whole + end
    yield rest


def _lines(data: bytes, tail: int) -> list[str]:
    return data.decode(errors="replace").expandtabs(4).splitlines()[-tail:]
