"""The command that describes loopx's files to programs in other languages."""

import json
from enum import StrEnum, auto
from typing import Annotated

from pydantic import BaseModel
from typer import Argument

from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.kernel.planning.decompositions import Children
from loopx.kernel.planning.proposals import Proposals, Ruling

commands = Commands()


class Name(StrEnum):
    PROPOSALS = auto()
    OUTCOMES = auto()
    CHILDREN = auto()


class Answer(BaseModel):
    key: str
    kind: str
    result: Ruling
    todo_id: str | None
    reason: str


class Outcomes(BaseModel):
    """What `loopx propose --json` prints."""

    ok: bool
    changed: bool
    proposals: list[Answer]


_MODELS: dict[Name, type[BaseModel]] = {
    Name.PROPOSALS: Proposals,
    Name.OUTCOMES: Outcomes,
    Name.CHILDREN: Children,
}


@commands.add("schema")
def schema(
    call: Call,
    name: Annotated[
        Name | None,
        Argument(
            help="proposals is what propose reads, outcomes what it prints, and children what "
            "plan decompose reads. By default, all."
        ),
    ] = None,
) -> Reply:
    """Print the JSON Schemas of the files for propose and plan decompose."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    every = {key.value: dialect | model.model_json_schema() for key, model in _MODELS.items()}
    fields, printed = (
        ({"schema": every[name]}, every[name]) if name else ({"schemas": every}, every)
    )
    return Reply(fields, json.dumps(printed, indent=2).splitlines())
