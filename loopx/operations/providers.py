"""Turning providers on and off."""

from collections.abc import Mapping

from loopx.extensions import registry
from loopx.extensions.contract import ProviderError
from loopx.kernel.model.errors import NotFound, OutsideFailure
from loopx.kernel.model.records import Extension
from loopx.kernel.notices import outbox
from loopx.operations.caller import Caller


def enable(caller: Caller, name: str, given: Mapping[str, str]) -> Extension:
    """The settings that are given join those that it had. An empty value takes one away."""
    caller.actor.require_person("enable an extension")  # before its code is run
    with caller.read() as state:
        before = state.get(Extension, name)
    merged = {**(before.settings if before else {}), **given}
    values = {key: value for key, value in merged.items() if value}
    try:
        known = registry.check_settings(caller.workspace, name, values)
    except ProviderError as error:
        raise OutsideFailure(f"{name} can't be used: {error}", "loopx extension list") from None
    with caller.transaction() as tx:
        return outbox.enable(tx, name, known.kind, values, known.secrets, known.takes_replies)


def disable(caller: Caller, name: str) -> None:
    with caller.transaction() as tx:
        outbox.disable(tx, name)
        if not tx.get(Extension, name) and name not in registry.installed():
            raise NotFound(f"there is no extension {name[:80]!r}", "loopx extension list")
