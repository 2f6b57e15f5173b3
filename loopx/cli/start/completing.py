"""`loopx __complete SHELL LINE`: what the last word of a command line could become."""

import re
import shlex
from collections.abc import Iterable
from typing import Any, NamedTuple

from loopx.cli.framework import ids, options, output, suggestions
from loopx.cli.framework.calls import Call
from loopx.cli.start.completion import FILES, Shell
from loopx.kernel.model.actors import BOARD, Actor
from loopx.kernel.model.errors import LoopxError
from loopx.kernel.model.records import Agent, Record, Todo
from loopx.kernel.model.schema import AFTER_TODO, AT_TIME
from loopx.kernel.model.state import State
from loopx.views.text import clip, visible

_MOST = 200
_CURSOR = "\0"
_OPEN = "status NOT IN ('done', 'cancelled')"
_LIKELY = {
    "gate approve": f"task_class = 'user_gate' AND {_OPEN}",
    "gate reject": f"task_class = 'user_gate' AND {_OPEN}",
    "review": "status = 'in_review'",
    "plan accept": "key IN (SELECT key FROM plans WHERE pending = 1)",
    "plan reject": "key IN (SELECT key FROM plans WHERE pending = 1)",
    "monitor poll": f"key IN (SELECT key FROM monitors) AND {_OPEN}",
    "monitor retire": f"key IN (SELECT key FROM monitors) AND {_OPEN}",
    "claim": "task_class = 'advancement_task' AND status IN ('todo', 'in_progress')",
    "unblock": "status = 'blocked'",
    "todo unpark": "status = 'backlog'",
    "todo reopen": f"NOT {_OPEN}",
}
"""The todos that a command, or a group of them, is mostly given."""
_CURRENT = {
    "todos": _OPEN,
    "goals": "closed_at IS NULL",
    "runs": "live IS NOT NULL",
    "actions": "open_subject IS NOT NULL",
    "wakes": "pending IS NOT NULL",
}


class _Offer(NamedTuple):
    word: str
    about: str = ""


def answer(root: Any, shell: str, line: str) -> int:
    """Print what the last word of the line could become."""
    try:
        _, *words, last = shlex.split(line + _CURSOR)
    except ValueError:  # inside quotes, where the text is free
        return 0
    last = last.removesuffix(_CURSOR)
    offers = _offers(root, words, last, describe=shell != Shell.BASH)
    if offers is None:
        return FILES
    # The shell inserts a word as it is, so none may hold what the shell would obey.
    fitting = (o for o in offers if o.word.startswith(last) and re.fullmatch(r"[\w.:=/-]+", o.word))
    with output.printing():
        for offer in fitting:
            print(_format_for_shell(shell, offer, last))
    return 0


def _format_for_shell(shell: str, offer: _Offer, typed: str) -> str:
    if shell == Shell.BASH:  # for which a word starts again after these two characters
        return offer.word[max(typed.rfind("="), typed.rfind(":")) + 1 :]
    about = visible(clip(offer.about, 80))
    if shell == Shell.ZSH:
        word = offer.word.replace(":", r"\:")
        return word + ":" + about.replace("\\", "\\\\") if about else word
    return f"{offer.word}\t{about}"


def _offers(command: Any, words: list[str], last: str, describe: bool) -> Iterable[_Offer] | None:
    """None where it is for the shell to offer files."""
    path: list[str] = []
    while hasattr(command, "list_commands"):
        if not words:
            if last.startswith("-"):
                return [_Offer("--help")] if path else [_Offer("--help"), _Offer("--version")]
            names = [name for name in command.list_commands(None) if name.startswith(last)]
            return [_Offer(name, _summary(command, name) if describe else "") for name in names]
        path.append(words.pop(0))
        command = command.get_command(None, path[-1])
    return _of_command(" ".join(path), command.params, words, last) if command else []


def _summary(group: Any, name: str) -> str:
    command = group.get_command(None, name)
    return str(command.get_short_help_str(80)) if command else ""


def _of_command(
    path: str, params: list[Any], words: list[str], last: str
) -> Iterable[_Offer] | None:
    flags = {flag: p for p in params if p.param_type_name == "option" for flag in p.opts}
    arguments = [param for param in params if param.param_type_name == "argument"]
    given: list[str] = []
    awaited, has_flags = None, True
    for word in words:
        if awaited:
            awaited = None
        elif has_flags and word.startswith("-") and word != "-":
            has_flags = word != "--"
            awaited = flags[word] if word in flags and not flags[word].is_flag else None
        else:
            given.append(word)
    lead = ""
    if has_flags and not awaited and last.startswith("-"):
        flag, equals, _ = last.partition("=")
        if not (equals and flag in flags):
            return _flags(flags.values(), words)
        awaited, lead = flags[flag], flag + equals
    param = awaited or next(iter(arguments[len(given) :]), None)
    if param is None:
        return _flags(flags.values(), words) if has_flags else []
    if options.takes_file(param) or param.metavar == "DIR":
        return None
    values = _values(path, param, last.removeprefix(lead), next(iter(given), None))
    return [offer._replace(word=lead + offer.word) for offer in values]


def _flags(params: Iterable[Any], words: list[str]) -> list[_Offer]:
    """Without aliases, and without those that are there already and can't be repeated."""
    left = (p for p in params if not p.hidden and (p.multiple or {*p.opts}.isdisjoint(words)))
    return [*dict.fromkeys(_Offer(p.opts[0], p.help or "") for p in left), _Offer("--help")]


def _values(path: str, param: Any, start: str, todo_id: str | None) -> list[_Offer]:
    if choices := getattr(param.type, "choices", None):
        return [_Offer(str(choice)) for choice in choices]
    kind, lead, others = ids.kind_of(path, param), "", []
    if param.metavar == "WHO":
        kind, lead, others = Agent, "agent:", ["user:"]
        if param.name == "owner":
            others.append(BOARD)
    elif param.name == "resume_when":
        kind, lead, others = Todo, AFTER_TODO, [AT_TIME]
    if not start.startswith(lead):
        return [_Offer(word) for word in (lead, *others)]
    call = Call(path, Actor(), as_json=False)
    try:
        if kind is None:
            return [_Offer(name) for name in suggestions.names(call, param, todo_id)]
        with call.read() as state:
            found = _records(state, kind, start.removeprefix(lead), path)
        return [offer._replace(word=lead + offer.word) for offer in found]
    except LoopxError:  # such as there being no workspace
        return []
    finally:
        call.close()


def _records(state: State, kind: type[Record], start: str, path: str) -> list[_Offer]:
    """The likely ones or, once a start is typed that none of those has, any."""
    likely = (_LIKELY.get(path) or _LIKELY.get(path.split()[0])) if kind is Todo else None
    tests = [likely or _CURRENT.get(kind.ledger, "true")]
    if start:
        tests.append("true")
    for test in tests:
        where = f"{ids.STARTS_WITH} AND {test}"
        if found := state.find(kind, where, start, order="key", limit=_MOST):
            # With the last as well, the shell extends the word no further than all of them agree.
            found += state.find(kind, where, start, order="key DESC", limit=1)
            return list(dict.fromkeys(_Offer(r.key, _about(r)) for r in found))
    return []


def _about(record: Record) -> str:
    return next(filter(None, map(vars(record).get, ("title", "agent", "reason", "cron"))), "")
