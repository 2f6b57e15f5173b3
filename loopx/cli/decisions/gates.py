"""Commands about what only a person may decide."""

from typing import Annotated

from typer import Argument, Option

from loopx.cli.framework import options, output
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.cli.framework.replies import headline
from loopx.kernel.model.reasons import format_list
from loopx.kernel.model.records import TaskClass, Todo
from loopx.kernel.model.state import State
from loopx.kernel.model.times import relative
from loopx.kernel.team import goals
from loopx.kernel.todos import authority, gates, grants
from loopx.views import listings, serializers
from loopx.views.text import numbered

_GATES = """Ask a person a question that todos wait for, or answer one.

Open a gate when the work needs a decision or a permission. To wait for another todo, or for
somebody to do something, use `block`. A person who only wants to pause work uses `hold`.

Examples:
  loopx gate open 'Drop the old table?' --for migrate --agent ada
  loopx gate approve gate-1a2b3c --user kim"""

_AUTHORITY = """Give permissions, such as publish, so that agents needn't ask each time.

A todo names the permissions that it needs with `todo add --authority`. It waits until a person
grants them to its goal, or approves the gate that asks for them."""

commands = Commands({"gate": _GATES, "authority": _AUTHORITY})

GateId = Annotated[str, Argument(metavar="GATE", help="The gate's id, from inbox or gate list.")]
Scope = Annotated[
    str,
    Argument(
        metavar="PERMISSION",
        help="A permission, as KIND or KIND:KEY, such as publish or publish:acme/shop.",
    ),
]


@commands.add("gate open")
def open_(
    call: Call,
    question: Annotated[str, Argument(help="What you ask.")],
    todo_ids: Annotated[
        list[str],
        Option("--for", metavar="TODO", help="A todo that waits for the answer. Repeatable."),
    ],
    scope: Annotated[
        str | None,
        Option(
            "--scope",
            metavar="PERMISSION",
            help="The permission that a yes gives those todos, such as publish.",
        ),
    ] = None,
    option: Annotated[
        list[str] | None, Option(metavar="TEXT", help="An answer to choose from. Repeatable.")
    ] = None,
) -> Reply:
    """Ask a person. The todo can't be claimed or finished until they answer.

    Example:
      loopx gate open 'Which database?' --for api --option SQLite --option MySQL
    """
    with call.transaction() as tx:
        gate = gates.open_gate(tx, question, todo_ids, scope, option or ())
        return _reply(tx, gate, "Opened" if tx.writes else f"Already {gate.verdict or 'open'}:")


@commands.add("gate list")
def list_(
    call: Call,
    goal: options.OnlyGoal = None,
    status: options.Statuses = None,
    limit: options.Limit = options.LIMIT,
) -> Reply:
    """List gates, open ones first. An open gate's status is todo."""
    wanted = listings.Filter(goal, status or (), TaskClass.USER_GATE)
    with call.read() as state:
        found, total = listings.todos(state, wanted, limit)
        waiting = {gate.key: [todo.key for todo in gates.waiting(state, gate)] for gate in found}
    rows = [
        (
            g.key,
            "open" if g.is_open else g.verdict or g.status,
            format_list(waiting[g.key]),
            g.title,
        )
        for g in found
    ]
    lines = output.table(("ID", "STATE", "FOR", "QUESTION"), rows, total, "No gates")
    listed = [serializers.listed(gate) | {"waiting": waiting[gate.key]} for gate in found]
    return Reply({"todos": listed, "total": total}, lines)


@commands.add("gate approve")
def approve(
    call: Call,
    gate_id: GateId,
    standing: Annotated[
        bool,
        Option(
            "--standing", help="Also grant its permission to the whole goal, until you revoke it."
        ),
    ] = False,
    comment: Annotated[
        str | None, Option(metavar="TEXT", help="Your answer, for the agent.")
    ] = None,
    file: options.File = None,
) -> Reply:
    """Say yes, so that the todos which wait can go on. For people only."""
    answer = options.long_text(comment, file) or ""
    with call.transaction() as tx:
        return _reply(tx, grants.approve(tx, gate_id, standing, answer), "Approved")


@commands.add("gate answer")
def answer(
    call: Call,
    gate_id: GateId,
    text: Annotated[
        str | None, Argument(metavar="[TEXT]", help="Your answer, or an option's number.")
    ] = None,
    option: Annotated[
        int | None, Option(metavar="N", help="The number of the option that you choose.")
    ] = None,
    file: options.File = None,
) -> Reply:
    """Answer a question in words, or choose an option. For people only.

    The agent reads your answer in its next run.
    """
    words = options.long_text(text, file) or ""
    with call.transaction() as tx:
        return _reply(tx, grants.answer(tx, gate_id, words, option), "Answered")


@commands.add("gate reject")
def reject(
    call: Call,
    gate_id: GateId,
    reason: Annotated[str, Option(metavar="TEXT", help="Why, for the agent.")],
) -> Reply:
    """Say no. For people only.

    Work that changed a protected file goes back to its agent. Other todos stay blocked until you
    cancel them, change them or grant what they need.
    """
    with call.transaction() as tx:
        return _reply(tx, grants.reject(tx, gate_id, reason), "Rejected")


def _reply(state: State, gate: Todo, verb: str) -> Reply:
    waiting = [todo.todo_id for todo in gates.waiting(state, gate)]
    facts = {"for": format_list(waiting), "answer": gate.reason if gate.is_answered else ""}
    offered = [f"  {line}" for line in numbered(gate.options)] if gate.is_open else []
    lines = [headline(verb, gate), *offered, *output.details(facts)]
    return Reply({"todo": serializers.todo(gate), "waiting": waiting}, lines)


@commands.add("authority grant")
def grant(
    call: Call,
    scope: Scope,
    goal: options.RequiredGoal,
    expires: Annotated[
        str | None,
        Option(
            metavar="DURATION",
            help="How long it lasts, such as 7d. By default, until it is revoked.",
        ),
    ] = None,
) -> Reply:
    """Give a permission to every todo in a goal and its sub-goals. For people only.

    It includes narrower ones: publish covers publish:acme/shop.

    Example:
      loopx authority grant publish --goal shop --expires 7d --user kim
    """
    with call.transaction() as tx:
        granted = grants.grant(tx, scope, goal, options.duration(expires))
    until = f"expires {relative(granted.expires_at, tx.now)}" if granted.expires_at else "for good"
    return Reply({"grant": granted}, [f"Granted {granted.scope} for goal {goal}, {until}"])


@commands.add("authority revoke")
def revoke(call: Call, scope: Scope, goal: options.RequiredGoal) -> Reply:
    """Take a permission back. Open todos that need it ask for it again. For people only."""
    with call.transaction() as tx:
        grants.revoke(tx, scope, goal)
    verb = output.outcome(call, "Revoked", "There was no grant of")
    return Reply({"scope": scope, "goal_id": goal}, [f"{verb} {scope} for goal {goal}"])


@commands.add("authority list")
def list_grants(
    call: Call, goal: options.Goal = None, limit: options.Limit = options.LIMIT
) -> Reply:
    """List the permissions that are granted, or those that apply to one goal."""
    with call.read() as state:
        among = [goal] if goal else [found.goal_id for found in goals.open_goals(state)]
        every = list(dict.fromkeys(g for key in among for g in authority.grants(state, key)))
    shown = every[: limit or None]
    rows = [
        (
            g.goal_id,
            g.granted_by,
            relative(g.expires_at, state.now) if g.expires_at else "never",
            g.scope,
        )
        for g in shown
    ]
    lines = output.table(("GOAL", "BY", "EXPIRES", "PERMISSION"), rows, len(every), "No grants")
    return Reply({"grants": shown, "total": len(every)}, lines)
