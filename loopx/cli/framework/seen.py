"""Commands that were copied from the inbox, and answer only what was shown there."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import partial

from loopx.cli.framework.calls import Call
from loopx.kernel.model.errors import BadInput
from loopx.views import choices, versions


def only(call: Call, seen: str, values: Mapping[str, object]) -> AbstractContextManager[None]:
    key, _, version = seen.rpartition(":")
    if not key:
        raise BadInput("--seen takes ID:VERSION, as a command from the inbox has it", "loopx inbox")
    if choices.GAP in values.values():
        hint = "put your own words in its place"
        raise BadInput(f"{choices.GAP} only marks a gap in that command", hint)
    return call.requiring(partial(versions.require_unchanged, key=key, seen=version))
