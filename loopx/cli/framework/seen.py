"""Commands that were copied from the inbox, and answer only what was shown there."""

from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Annotated

from typer import Option

from loopx.cli.framework.calls import Call
from loopx.kernel.model.errors import BadInput

Seen = Annotated[
    str | None,
    Option(
        "--seen",
        metavar="VERSION",
        help="Refuse if it has changed since the inbox showed this version.",
    ),
]


def only(
    call: Call, key: str | None, seen: str | None, words: str | None = None
) -> AbstractContextManager[None]:
    if seen is None or key is None:
        return nullcontext()
    if words == "TEXT":
        raise BadInput("TEXT only marks a gap in that command", "put your own words in its place")
    from loopx.views import versions

    return call.requiring(partial(versions.require_unchanged, key=key, seen=seen))
