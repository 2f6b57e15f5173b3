"""'Did you mean', for commands, flags, ids and names. A suggestion is never acted on."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from typing import Any

from typer import TyperException

from loopx.cli.framework.calls import Call
from loopx.kernel.model import settings
from loopx.kernel.model.errors import BadInput, LoopxError, NotFound
from loopx.kernel.model.limits import TOKEN_LENGTH
from loopx.kernel.model.records import NoteKind
from loopx.kernel.model.state import State

_MOST = 3
_NEIGHBOURS = 200
_NOTES = {"doc get": NoteKind.DOCUMENT, "attachment": NoteKind.ATTACHMENT}
_NO_SUCH_NAME = ("not_found", "document_not_found", "attachment_not_found")


def for_command(
    group: str, word: str, siblings: Sequence[str], paths: Callable[[], list[str]]
) -> BadInput:
    """A slip of the finger, or else a command that is in another group."""
    meant = [group + sibling for sibling in _closest(word, siblings)]
    if not meant:
        last = {path: path.rpartition(" ")[2] for path in paths()}
        close = [word] if word in last.values() else _closest(word, set(last.values()))
        meant = [path for path in last if last[path] in close]
        meant = sorted(meant, key=lambda path: not path.startswith("todo "))[: 2 * _MOST]
    message = f"No such command {word[:80]!r}.{_did_you_mean(meant)}"
    return BadInput(message, f"loopx {group}--help", "usage")


def for_usage(error: TyperException) -> BadInput:
    message, context = error.format_message().replace("\n\t", " "), getattr(error, "ctx", None)
    path = context.command_path if context else "loopx"
    if context and hasattr(error, "possibilities"):
        typed = vars(error)["option_name"]
        flags = [flag for param in context.command.get_params(context) for flag in param.opts]
        by_name = {flag.lstrip("-"): flag for flag in flags if flag.startswith("--")}
        meant = [by_name[name] for name in _closest(typed.lstrip("-"), by_name)]
        message = f"No such option: {typed[:80]}.{_did_you_mean(meant)}"
        if not meant and hasattr(context.command, "list_commands"):
            message += " Options go after the command."
    if message.startswith("Got unexpected extra argument"):
        message += ". A text with spaces goes in quotes."
    message = re.sub(r"(postgres(?:ql)?://).*", r"\1...", message)  # it may hold a password
    return BadInput(message, f"{path} --help", "usage")


def for_values(
    call: Call, params: Sequence[Any], values: Mapping[str, Any], error: LoopxError
) -> LoopxError:
    """The error, with what may have been meant by the id or the name that it is about."""
    meant: list[str] = []
    if isinstance(error, NotFound) and error.missing:
        with call.workspace.read() as state:
            meant = _closest(error.missing[1], _near(state, *error.missing))
    is_about_name = isinstance(error, settings.UnknownSetting) or error.code in _NO_SUCH_NAME
    for param in params:
        typed = values[param.name]
        if not meant and is_about_name and isinstance(typed, str):
            known = names(call, param, values.get("todo_id"))
            meant = [] if typed in known else _closest(typed, known)
    if meant:
        error.args = (f"{error}.{_did_you_mean(meant)}",)
    return error


def names(call: Call, param: Any, todo_id: str | None) -> list[str]:
    """All that a parameter could name, where that is a setting, a provider or a todo's file."""
    if param.name != "name":
        return []
    if call.name.startswith("config "):
        return list(settings.KNOWN)
    if call.name.startswith("extension "):
        from loopx.extensions import registry

        return list(registry.installed())
    if kind := _NOTES.get(call.name):
        with call.workspace.read() as state:
            sql = "SELECT DISTINCT name FROM notes WHERE todo_id = ? AND kind = ?"
            return [name for (name,) in state.select(sql, todo_id, kind)]
    return []


def _near(state: State, ledger: str, key: str) -> set[str]:
    """Comparing every id takes seconds. A slip leaves the start or the end as it was."""
    if len(key) > TOKEN_LENGTH:
        return set()
    end = key[len(key) // 2 :]
    tests = [
        ("key > ? ORDER BY key", key),
        ("key < ? ORDER BY key DESC", key),
        (f"substr(key, -{len(end)}) = ? COLLATE NOCASE", end),
        ("key = ? COLLATE NOCASE", key),
    ]
    return {
        found
        for test, value in tests
        for (found,) in state.select(
            f"SELECT key FROM {ledger} WHERE {test} LIMIT {_NEIGHBOURS}", value
        )
    }


def _closest(typed: str, known: Iterable[str]) -> list[str]:
    """The likeliest of those that are much like it, or that start with it."""
    typed = typed[:TOKEN_LENGTH].casefold()
    likeness = {word: SequenceMatcher(None, typed, word.casefold()).ratio() for word in known}
    enough = 0.75 if len(typed) > 3 else 0.66  # what two swapped letters leave
    alike = {word: ratio for word, ratio in likeness.items() if ratio >= enough}
    best = [word for word in alike if alike[word] == max(alike.values())]
    begun = [word for word in likeness if len(typed) > 1 and word.casefold().startswith(typed)]
    return sorted(best or begun)[:_MOST]


def _did_you_mean(meant: Sequence[str]) -> str:
    if not meant:
        return ""
    *others, last = map(repr, meant)
    choices = f"{', '.join(others)} or {last}" if others else last
    return f" Did you mean {choices}?"
