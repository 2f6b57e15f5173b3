"""Commands about plans."""

from typing import Annotated

from typer import Argument, Option

from loopx.cli.framework import options, output
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.kernel.model.records import Decomposition, NoteKind, Plan
from loopx.kernel.planning import plans
from loopx.kernel.todos import documents
from loopx.system import inputs

commands = Commands({"plan": "Agree on a plan for a large todo, and split it into smaller ones."})


@commands.add("plan propose")
def propose(
    call: Call,
    todo_id: options.TodoId,
    file: Annotated[str, Argument(help="A file with the plan's text, or - for stdin.")],
) -> Reply:
    """Ask a person to accept a plan for a todo, or a new revision of it."""
    text = inputs.read_text(file)
    with call.transaction() as tx:
        plan = plans.propose(tx, todo_id, text)
    waiting = [f"To let the todo go until then: loopx block {todo_id}"] if plan.pending else []
    return Reply(_fields(plan, plan.revision), [_standing(plan, plan.revision), *waiting])


@commands.add("plan accept")
def accept(
    call: Call,
    todo_id: options.TodoId,
    revision: options.Revision = None,
) -> Reply:
    """Accept a plan, so that its agent may split the todo up, once. For people only."""
    with call.transaction() as tx:
        plan = plans.accept(tx, todo_id, revision)
    accepted = plan.accepted or plan.revision
    return Reply(_fields(plan, accepted), [_standing(plan, accepted)])


@commands.add("plan reject")
def reject(
    call: Call,
    todo_id: options.TodoId,
    reason: Annotated[
        str, Option(metavar="TEXT", help="What is wrong with it. Its agent reads this.")
    ],
) -> Reply:
    """Send a plan back to its agent. For people only."""
    with call.transaction() as tx:
        plan = plans.reject(tx, todo_id, reason)
    return Reply(_fields(plan, plan.revision), [_standing(plan, plan.revision)])


@commands.add("plan show")
def show(call: Call, todo_id: options.TodoId, revision: options.Revision = None) -> Reply:
    """Show a revision of the plan, and what it was split into."""
    with call.read() as state:
        note = documents.get(state, todo_id, NoteKind.DOCUMENT, plans.DOCUMENT, revision)
        plan, number = state.require(Plan, todo_id), note.revision or 1
        record = plans.decomposition(state, todo_id, number)
    lines = [f"{_standing(plan, number)}, by {note.author or 'nobody'}", *output.quoted(note.text)]
    fields = _fields(plan, number) | {"text": note.text}
    if record:
        fields["decomposition"], lines = _split(record).fields, [*lines, *_split_lines(record)]
    return Reply(fields, lines)


@commands.add("plan decompose")
def decompose(
    call: Call,
    todo_id: options.TodoId,
    children: Annotated[
        str,
        Option(
            metavar="FILE",
            help='The new todos, as JSON: {"todos": [{"key": "api", "title": "..."}]}',
        ),
    ],
    partial: Annotated[bool, Option("--partial", help="A later call will add more todos.")] = False,
) -> Reply:
    """Split a todo into the smaller ones of its accepted plan. It then waits for them.

    Repeating the command adds nothing twice.

    Example:
      loopx plan decompose redesign --children todos.json --run r-1a2b3c
    """
    from loopx.kernel.planning import decompositions  # loads pydantic

    asked = inputs.validate(
        decompositions.Children, inputs.read_json(children), inputs.name(children)
    )
    with call.transaction() as tx:
        return _split(decompositions.decompose(tx, todo_id, asked.todos, partial))


def _fields(plan: Plan, revision: int) -> dict[str, object]:
    return {"todo_id": plan.todo_id, "revision": revision, "accepted_revision": plan.accepted}


def _standing(plan: Plan, revision: int) -> str:
    standing = "is not accepted"
    if revision == plan.accepted:
        standing = "is accepted"
    elif plan.pending and revision == plan.revision:
        standing = "waits for a person"
    return f"Revision {revision} of the plan for {plan.todo_id} {standing}"


def _split(record: Decomposition) -> Reply:
    fields = {
        "todo_id": record.todo_id,
        "revision": record.revision,
        "state": "completed" if record.completed else "in_flight",
        "holder": record.holder,
        "children": record.children,
    }
    return Reply(fields, _split_lines(record))


def _split_lines(record: Decomposition) -> list[str]:
    state = "completed" if record.completed else f"in flight, held by {record.holder or 'nobody'}"
    return [
        f"The decomposition of revision {record.revision} is {state}",
        *output.details(record.children),
    ]
