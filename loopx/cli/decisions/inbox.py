"""The command that shows all that waits for a person, and takes their decisions."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from select import select
from termios import TCIFLUSH, tcflush
from typing import Annotated

from typer import Option

from loopx.cli.decisions import inbox_answers, inbox_page
from loopx.cli.decisions.inbox_answers import Answer
from loopx.cli.framework import confirmation, options, output
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.cli.framework.output import styled
from loopx.kernel.model.errors import BadInput, Conflict, NeedsPerson, Refused
from loopx.operations import answers
from loopx.views import inbox
from loopx.views.inbox import Entry, Inbox

commands = Commands()

_PASTE_SECONDS = 0.05
"""Lines that follow each other this closely were pasted."""


@commands.add("inbox")
def show(
    call: Call,
    goal: options.OnlyGoal = None,
    limit: options.Limit = options.LIMIT,
    only_list: Annotated[
        bool, Option("--list", help="Only list it. Don't ask for answers.")
    ] = False,
    everyones: Annotated[
        bool, Option("--all", help="With --user, show what waits for other people too.")
    ] = False,
) -> Reply:
    """Show what waits for a person, and answer it.

    What holds up the most work comes first. At a terminal, it asks for your answer to each
    question, review, plan, request and todo of yours. With --user, it leaves out what waits for
    someone else by name.
    """

    def look() -> Inbox:
        with call.read() as state:
            return inbox.inbox(state, goal, limit, None if everyones else state.actor.user)

    version, found = call.workspace.store.version(), look()
    has_decisions = any(map(inbox_answers.of, found.entries))
    if only_list or not (has_decisions and sys.stdout.isatty() and confirmation.can_be_asked(call)):
        return Reply(found.fields(), lambda: _say(inbox_page.listing(found)))
    with suppress(ImportError):
        import_module("readline")  # with which `input` lets a line be edited
    _say([inbox_page.heading(found.total)])
    code = 0
    try:
        for entry in _one_by_one(call, found, version, look):
            _present(call, entry)
    except (EOFError, KeyboardInterrupt) as stop:
        code = output.INTERRUPTED if isinstance(stop, KeyboardInterrupt) else 0
    left = look().total
    again = f"loopx inbox --list --goal {goal}" if goal else "loopx inbox --list"
    rest = f"Still waiting: {left:,}. To see them: {again}"
    return Reply({}, ["", rest if left else inbox_page.EMPTY], code)


def _one_by_one(
    call: Call, found: Inbox, version: object, look: Callable[[], Inbox]
) -> Iterator[Entry]:
    """Each entry as it is when its turn comes. One that has been revised comes again."""
    seen, pending = set(), deque(found.entries)
    while pending:
        entry = pending.popleft()
        if (identity := (entry.question, entry.item.command.partition(" --")[0])) in seen:
            continue
        seen.add(identity)
        yield entry
        if inbox_answers.of(entry) and (latest := call.workspace.store.version()) != version:
            version, pending = latest, deque(look().entries)


def _present(call: Call, entry: Entry) -> None:
    offered = inbox_answers.of(entry)
    _say(inbox_page.described(entry, is_whole=bool(offered)))
    if not offered:
        _say(inbox_page.commands(entry))
        return
    try:
        answers.require_turn(call, entry)
        if choice := _choose(offered):
            outcome = confirmation.confirming(call, partial(_give, call, entry, *choice))
            _say(output.wrapped("  ", styled(outcome, "green")))
    except NeedsPerson:  # they wouldn't go on as a person, so nothing can be decided
        raise EOFError from None
    except UnicodeError:
        _decline("the answer is not valid UTF-8")
    except (BadInput, Conflict, Refused) as error:
        _decline(str(error))


def _decline(reason: str) -> None:
    tcflush(sys.stdin, TCIFLUSH)  # what was typed ahead wasn't meant for what comes now
    _say(output.wrapped("  ", styled(f"Not decided: {reason}", "yellow")))


def _choose(offered: list[Answer]) -> tuple[Answer, str] | None:
    """An answer, and the words that go with it. None to skip the entry."""
    offer = ", ".join(answer.label for answer in offered)
    while (typed := _ask(f"{offer}, [s]kip, [q]uit? ").lower()) not in ("", "s", "skip"):
        if typed in ("q", "quit"):
            raise EOFError
        for answer in offered:
            if answer.is_chosen_by(typed):
                words = answer.question and _ask_for_words(answer.question)
                if words or not answer.question:
                    return answer, words
    return None


def _ask_for_words(question: str) -> str:
    """All of a pasted text. Its later lines would otherwise answer the entries that follow."""
    typed = _ask(f"{question} (Enter goes back): ").encode() + b"\n"
    while select([sys.stdin], [], [], _PASTE_SECONDS)[0] and (more := os.read(0, 4096)):
        typed += more
    return b"\n".join(typed.splitlines()).decode().strip()


def _ask(question: str) -> str:
    try:
        return input(f"  {question}").strip()
    except (EOFError, KeyboardInterrupt):
        print()
        raise


def _give(call: Call, entry: Entry, answer: Answer, words: str) -> str:
    answers.give(call, entry.question, answer.choice, words)
    return f"{answer.outcome} {entry.item.todo_id}"


def _say(lines: Iterable[str]) -> None:
    sys.stdout.writelines(f"{line}\n" for line in lines)
