"""Options and arguments that several commands share."""

import os
from datetime import timedelta
from typing import Annotated, Any

from typer import Argument, Option

from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import Status, Switch
from loopx.kernel.model.times import parse_duration
from loopx.kernel.team import confinement

_GOAL = ("--goal", "--goal-id")

TodoId = Annotated[str, Argument(metavar="TODO", show_default=False)]
OptionalTodoId = Annotated[str | None, Argument(metavar="[TODO]", show_default=False)]
Goal = Annotated[str | None, Option(*_GOAL, metavar="GOAL", help="The goal's id.")]
RequiredGoal = Annotated[str, Option(*_GOAL, metavar="GOAL", help="The goal's id.")]
Limit = Annotated[int, Option(min=0, max=10**9, metavar="N", help="How many to show; 0 shows all.")]
Statuses = Annotated[list[Status] | None, Option(help="Repeatable. By default, all.")]
Description = Annotated[str | None, Option(metavar="TEXT", help="A longer text.")]
File = Annotated[
    str | None,
    Option("--file", metavar="FILE", help="Read the long text from a file, or - for stdin."),
]
Ttl = Annotated[
    str | None,
    Option(metavar="DURATION", help="How long the run lasts without a write, such as 45m."),
]

Revision = Annotated[int | None, Option(metavar="N", help="By default, the newest.")]
Directory = Annotated[
    str, Option("--dir", metavar="DIR", help="The checkout, for a todo that names a repository.")
]

Checks = Annotated[
    list[str] | None,
    Option("--check", metavar="COMMAND", help="A shell command that has to pass. Repeatable."),
]
Setup = Annotated[
    str | None,
    Option(metavar="COMMAND", help="Run once in each fresh checkout, such as 'npm ci'."),
]

Confined = Annotated[
    Switch | None,
    Option("--sandbox", help="By default on in a registered repository, where bubblewrap works."),
]
Writable = Annotated[
    list[str] | None, Option(metavar="PATH", help="What else the sandbox may write. Repeatable.")
]
Readable = Annotated[
    list[str] | None, Option(metavar="PATH", help="What it would hide, and may read. Repeatable.")
]
PassEnv = Annotated[
    list[str] | None, Option(metavar="VAR", help="A variable that it lets in. Repeatable.")
]
NoNetwork = Annotated[
    bool | None, Option("--no-network/--network", help="Whether it takes the network away.")
]

LIMIT = 50


def duration(typed: str | None) -> timedelta | None:
    return None if typed is None else parse_duration(typed)


def listed(values: list[str] | None) -> list[str] | None:
    """A repeatable option's new values: None if it wasn't given, and none at all for ''."""
    return [value for value in values if value] if values else None


def sandbox(
    switch: Switch | None,
    writable: list[str] | None,
    readable: list[str] | None,
    pass_env: list[str] | None,
    no_network: bool | None,
) -> confinement.Change:
    return confinement.Change(
        switch, listed(writable), listed(readable), listed(pass_env), no_network
    )


def long_text(typed: str | None, file: str | None) -> str | None:
    if file is None:
        return typed
    if typed is not None:
        raise BadInput("give the text or --file, not both")
    from loopx.system import inputs

    return inputs.read_text(file)


def takes_file(param: Any) -> bool:
    return bool(param.metavar == "FILE" or param.name == "file")


def names_pipe(param: Any, value: object) -> bool:
    """Whether a parameter's value is a file that can be read only once."""
    if not (takes_file(param) and isinstance(value, str)):
        return False
    return value == "-" or (os.path.exists(value) and not os.path.isfile(value))  # noqa: PTH110, PTH113


Pid = Annotated[
    int | None,
    Option(metavar="PID", help="The agent's process. The run then lasts as long as that does."),
]
