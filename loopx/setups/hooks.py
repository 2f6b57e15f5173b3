"""loopx's hooks in a settings file. Claude Code and Codex give theirs the same shape."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from loopx.kernel.model.errors import BadInput
from loopx.setups import json_text
from loopx.system import inputs

_EVENTS = ("SessionStart", "Stop")
"""With no matcher, the first also comes after a resume, a clear and a compaction."""
# From a Stop hook, exit 2 means "keep working", so a usage error would never let a session end.
_COMMAND = "loopx prime --hook --or-agent {} || exit 1"
_OURS = re.compile(r"(?<=loopx prime --hook --or-agent )[\w.-]+")


class _Hook(NamedTuple):
    event: str
    group: json_text.Place
    position: int
    is_alone: bool
    command: str
    agent: str


def agent_in(text: str, file: str) -> str | None:
    return next((hook.agent for hook in _ours(text, file)), None)


def added(text: str, file: str, agent: str) -> str:
    """A hook that is there keeps whatever its user has added, such as a timeout or `uv run`."""
    text = text if text.strip("\ufeff \t\r\n") else "{}\n"
    present = list(_ours(text, file))
    for hook in present:
        if hook.agent != agent:
            place = (*hook.group, "hooks", hook.position, "command")
            text = json_text.replaced(text, place, _OURS.sub(agent, hook.command))
    group = {"hooks": [{"type": "command", "command": _COMMAND.format(agent)}]}
    for event in _EVENTS:
        if not any(hook.event == event for hook in present):
            text = json_text.appended(text, ("hooks", event), group)
    return text


def removed(text: str, file: str) -> str:
    """A command that its user has rewritten is theirs, and stays."""
    for hook in reversed(list(_ours(text, file))):
        if hook.command == _COMMAND.format(hook.agent):
            place = hook.group if hook.is_alone else (*hook.group, "hooks", hook.position)
            return removed(json_text.removed(text, place), file)
    return text


def _ours(text: str, file: str) -> Iterator[_Hook]:
    if not text.strip("\ufeff \t\r\n"):
        return
    settings = _expect(dict, inputs.parse_json(text.removeprefix("\ufeff"), file), file)
    events = _expect(dict, settings.get("hooks", {}), f"{file}: hooks")
    for event in _EVENTS:
        where = f"{file}: hooks.{event}"
        for n, group in enumerate(_expect(list, events.get(event, []), where)):
            group = _expect(dict, group, f"{where}[{n}]")
            hooks = _expect(list, group.get("hooks", []), f"{where}[{n}].hooks")
            for index, hook in enumerate(hooks):
                command = hook.get("command") if isinstance(hook, dict) else None
                if isinstance(command, str) and (agent := _OURS.search(command)):
                    place = ("hooks", event, n)
                    yield _Hook(event, place, index, len(hooks) == 1, command, agent[0])


def _expect(kind: type, value: object, what: str) -> Any:
    if not isinstance(value, kind):
        raise BadInput(f"{what} is not a JSON {'object' if kind is dict else 'list'}")
    return value
