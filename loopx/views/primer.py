"""How to work here and what the caller holds, in 2 KB: what an agent reads as a session starts."""

from typing import NamedTuple

from loopx.kernel.model.reasons import format_list
from loopx.kernel.model.records import Run, Todo
from loopx.kernel.model.state import State
from loopx.kernel.runs import runs
from loopx.kernel.team import agents
from loopx.kernel.work.should_run import should_run
from loopx.views import serializers
from loopx.views.serializers import Shape
from loopx.views.text import clip, dumps, quoted, visible

PRIME_BYTES = 1980
"""It leaves room for `ok` within 2,000."""
_LISTED = 5
_TITLE = 100

WAYS_OUT = """\
- `loopx done {todo} --evidence TEXT` when the work is complete, saying what shows it
- `loopx handoff {todo} --summary TEXT --next TEXT` to go on in a fresh run
- `loopx block {todo} --on OTHER`, or `--owner board --action TEXT` for any person to act
- `loopx monitor arm {todo} --in 20m` to wait for something outside, at no cost

To ask a person, run `loopx gate open QUESTION --for {todo}` and then `loopx block {todo}`."""

_HOW = """\
# Working with loopx

{who}
Never pass `--user`, which is for people.

`loopx quota should-run` says whether there is something to do, and how. On a no, stop: don't poll.
`loopx claim` takes a todo and names its run. `loopx context TODO` briefs you.
Work only on a todo that you hold. Note other work with `loopx todo add TITLE`.
In long work, `loopx renew --run RUN` keeps your claim.
Exiting doesn't finish a todo. Before you stop, run one of these with `--run RUN`:

{ways}"""
_TAKEOVER_WARNING = (
    "Another session may share your name. Ask a person before you take over a live run."
)


class Holding(NamedTuple):
    todo: Todo
    run: Run


class Primer(NamedTuple):
    agent: str | None
    instructions: str
    held: list[Shape]
    total: int
    next_command: str | None
    """What `should-run` says to do, if the agent holds nothing and the answer is yes."""

    def markdown(self) -> list[str]:
        lines = self.instructions.splitlines()
        if not self.agent:
            return lines
        lines += ["", "## What you hold", ""]
        for held in self.held:
            lapsed = "" if held["live"] else ", which has expired: claim it again"
            lines.append(f"{held['todo_id']}, in run {held['run_id']}{lapsed}")
            lines += quoted(held["title"], ">")
        if self.total > len(self.held):
            lines.append(f"And {self.total - len(self.held):,} more: `loopx status`")
        if not self.total:
            now = (
                f"Next: `{self.next_command}`"
                if self.next_command
                else "There is nothing for you to do now."
            )
            lines.append(visible(f"Nothing. {now}"))
        return lines


def holdings(state: State) -> list[Holding]:
    """Those of the caller's run or, if it names none, of its agent's runs.

    What the heartbeat started is another process's work, though it has the same agent's name.
    """
    unended = state.find(Run, "live = ?", agents.current(state).name)
    own = state.actor.run
    mine = [run for run in unended if (run.run_id == own if own else not run.by_heartbeat)]
    return [Holding(todo, run) for run in mine for todo in runs.held(state, run)]


def of(state: State) -> Primer:
    if not state.actor.is_agent:
        team = format_list(agent.name for agent in agents.active(state))
        names = team or "none yet; a person adds one with `loopx agent add NAME`"
        who = f"Pass `--agent YOUR_NAME` to loopx. The agents here: {names}."
        return Primer(None, _how(who), [], 0, None)
    name, every = agents.current(state).name, holdings(state)
    answer = None if every else should_run(state)
    who = f"You are an agent here: pass `--agent {name}` to loopx."
    primer = Primer(
        name,
        _how(f"{who}\n{_TAKEOVER_WARNING}" if every and not state.actor.run else who),
        [_held(state, *holding) for holding in every[:_LISTED]],
        len(every),
        serializers.answer(answer)["next_command"] if answer and answer.should_run else None,
    )
    while primer.held and _size(primer) > PRIME_BYTES:
        primer.held.pop()
    return primer


def reminder(state: State) -> str | None:
    """What to tell a run that is about to exit while it holds a todo."""
    for todo, _ in holdings(state) if state.actor.run else ():
        told = f"You still hold {todo.todo_id}, and exiting doesn't finish it. Run one of these."
        return f"{told}\n\n{WAYS_OUT.format(todo=todo.todo_id)}"
    return None


def _how(who: str) -> str:
    return _HOW.format(who=who, ways=WAYS_OUT.format(todo="TODO"))


def _held(state: State, todo: Todo, run: Run) -> Shape:
    return {
        "todo_id": todo.todo_id,
        "title": clip(" ".join(todo.title.split()), _TITLE),
        "run_id": run.run_id,
        "live": runs.is_live(state, run),
    }


def _size(primer: Primer) -> int:
    return max(len(dumps(primer._asdict())), len("\n".join(primer.markdown()).encode()))
