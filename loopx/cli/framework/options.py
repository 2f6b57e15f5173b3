"""Options and arguments that several commands share."""

import os
from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from inspect import Parameter, signature
from typing import Annotated, Any

from typer import Argument, Option

from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import Status
from loopx.kernel.model.times import parse_duration

GOAL_FLAGS = ("--goal", "--goal-id")

TodoId = Annotated[str, Argument(metavar="TODO", help="The todo's id.")]
HeldTodoId = Annotated[
    str | None,
    Argument(metavar="[TODO]", help="The todo's id. By default, the one that the run holds."),
]
RunId = Annotated[str, Argument(metavar="RUN", help="The run's id.")]
Goal = Annotated[str | None, Option(*GOAL_FLAGS, metavar="GOAL", help="The goal's id.")]
OnlyGoal = Annotated[
    str | None, Option(*GOAL_FLAGS, metavar="GOAL", help="Only this goal and its sub-goals.")
]
HomeGoal = Annotated[
    str | None,
    Option(
        *GOAL_FLAGS, metavar="GOAL", help="The goal to put it in. Needed if there is more than one."
    ),
]
RequiredGoal = Annotated[str, Option(*GOAL_FLAGS, metavar="GOAL", help="The goal's id.")]
AgentName = Annotated[str, Argument(help="The agent's name.")]
Limit = Annotated[int, Option(min=0, max=10**9, metavar="N", help="How many to show; 0 shows all.")]
Statuses = Annotated[list[Status] | None, Option(help="Only those with this status. Repeatable.")]
Needs = Annotated[
    list[str] | None,
    Option(
        metavar="CAPABILITY",
        help="A capability that its agent must have (see agent add). Repeatable.",
    ),
]
Description = Annotated[
    str | None, Option(metavar="TEXT", help="The details, for whoever does the work.")
]
File = Annotated[
    str | None,
    Option("--file", metavar="FILE", help="Read the long text from a file, or - for stdin."),
]
Ttl = Annotated[
    str | None,
    Option(
        metavar="DURATION",
        help="How long the run may be silent before it loses its todo, such as 45m.",
    ),
]

Revision = Annotated[
    int | None, Option(metavar="N", help="Which revision. By default, the newest.")
]
Directory = Annotated[
    str, Option("--dir", metavar="DIR", help="The checkout, for a todo that names a repository.")
]

Checks = Annotated[
    list[str] | None,
    Option(
        "--check",
        metavar="COMMAND",
        help="A shell command that work has to pass, such as 'make test'. Repeatable.",
    ),
]
Setup = Annotated[
    str | None,
    Option(
        metavar="COMMAND", help="A command to run once in each fresh checkout, such as 'npm ci'."
    ),
]

Pid = Annotated[
    int | None,
    Option(metavar="PID", help="The agent's process. The run then lasts as long as that does."),
]

LIMIT = 50


def duration(typed: str | None) -> timedelta | None:
    return None if typed is None else parse_duration(typed)


def listed(values: list[str] | None) -> list[str] | None:
    """A repeatable option's new values: None if it wasn't given, and none at all for ''."""
    return [value for value in values if value] if values else None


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


def parameters(given: Iterable[Parameter]) -> Iterator[Parameter]:
    """A parameter whose type is a NamedTuple stands for the options that are its fields."""
    for parameter in given:
        if _is_set(parameter):
            yield from parameters(signature(parameter.annotation).parameters.values())
        else:
            yield parameter.replace(kind=Parameter.KEYWORD_ONLY)


def arguments(given: Iterable[Parameter], values: Mapping[str, object]) -> dict[str, object]:
    """The values of `parameters(given)`, put back into their NamedTuples."""

    def value(parameter: Parameter) -> object:
        if not _is_set(parameter):
            return values[parameter.name]
        fields = signature(parameter.annotation).parameters.values()
        return parameter.annotation(**arguments(fields, values))

    return {parameter.name: value(parameter) for parameter in given}


def _is_set(parameter: Parameter) -> bool:
    return isinstance(parameter.annotation, type) and hasattr(parameter.annotation, "_fields")
