"""Commands that add, read and change todos."""

from typing import Annotated

from typer import Option

from loopx.cli.framework import options, output
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.cli.framework.options import TodoId
from loopx.cli.framework.replies import todo_reply
from loopx.cli.planning.todo_options import OwnerOptions, TodoOptions
from loopx.kernel.model import repositories
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import Repository, TaskClass, Todo
from loopx.kernel.todos import closing, creation, deferrals, dependencies
from loopx.kernel.work import edits
from loopx.views import listings, serializers

commands = Commands({"todo": "Add, list and change todos."})

Parent = Annotated[str | None, Option(metavar="TODO", help="What it is part of. Not a dependency.")]
Kind = Annotated[str | None, Option(metavar="TOKEN", help="A word for the kind of action.")]
ResumeWhen = Annotated[
    str | None,
    Option(metavar="CONDITION", help="Defer it until todo_done:TODO, at:TIME or an event."),
]
Checks = Annotated[
    list[str] | None,
    Option("--check", metavar="COMMAND", help="A check of its own. For people only. Repeatable."),
]
NoRepository = Annotated[
    bool, Option("--no-repository", help="It changes no code, so nothing is checked or landed.")
]
_PROVE = "Its tests have to fail without the rest of its change."
On = Annotated[list[str], Option(metavar="TODO", help="The blocker. Repeatable.")]


@commands.add("todo add")
def add(
    call: Call,
    title: str,
    todo_id: Annotated[str | None, Option("--id", help="By default, a new one.")] = None,
    *,
    given: TodoOptions,
    owner: OwnerOptions,
    parent: Parent = None,
    blocked_by: Annotated[
        list[str] | None, Option(metavar="TODO", help="What must be done first. Repeatable.")
    ] = None,
    action_kind: Kind = None,
    check: Checks = None,
    prove: Annotated[bool, Option("--prove", help=_PROVE)] = False,
    no_repository: NoRepository = False,
    backlog: Annotated[bool, Option("--backlog", help="Park it.")] = False,
    resume_when: ResumeWhen = None,
    allow_duplicate: Annotated[
        bool, Option("--allow-duplicate", help="Even if an open todo has this title.")
    ] = False,
) -> Reply:
    """Add a todo. Adding the same one twice returns the first."""
    new = given.new(title, todo_id, owner)._replace(
        parent_id=parent,
        blocked_by=blocked_by or (),
        action_kind=action_kind,
        backlog=backlog,
        resume_when=resume_when,
        checks=check or (),
        prove=prove,
        no_repository=no_repository,
    )
    with call.transaction() as tx:
        todo = creation.add(tx, new, allow_duplicate)
        if not (tx.writes or todo_id or creation.describes(tx, new, todo)):
            output.warn(f"{todo.todo_id} has this title and stays as it is; see todo edit")
        if new.repository and tx.every(Repository) and not repositories.of(tx, todo):
            output.warn(f"{new.repository} is not registered, so work in it goes unchecked")
    return todo_reply(call, todo, "Added", "There is already")


@commands.add("todo list")
def list_(
    call: Call,
    goal: options.Goal = None,
    status: options.Statuses = None,
    task_class: Annotated[TaskClass | None, Option("--class")] = None,
    ready: Annotated[
        bool, Option("--ready", help="Only what can be claimed now, by --agent if given.")
    ] = False,
    limit: options.Limit = options.LIMIT,
) -> Reply:
    """List todos: open ones first, by priority, then age."""
    wanted = listings.Filter(goal, status or (), task_class)
    with call.read() as state:
        found, total = (listings.ready if ready else listings.todos)(state, wanted, limit)
    rows = [
        (t.todo_id, t.status, f"P{t.priority}", t.claimed_by or t.owner, _titled(t)) for t in found
    ]
    lines = output.table(("ID", "STATUS", "PRI", "OWNER", "TITLE"), rows, total, "No todos")
    return Reply({"todos": [serializers.listed(todo) for todo in found], "total": total}, lines)


def _titled(todo: Todo) -> str:
    return todo.title if todo.is_work else f"({'gate' if todo.is_gate else 'monitor'}) {todo.title}"


@commands.add("todo show")
def show(call: Call, todo_id: TodoId) -> Reply:
    """Show a todo, and what keeps it from being claimed."""
    with call.read() as state:
        todo, reasons, comments = listings.one(state, todo_id)
    fields = serializers.todo(todo)
    apart = ("todo_id", "title", "description", "evidence", "route")
    facts = {name: value for name, value in fields.items() if name not in apart}
    if todo.delivery:
        facts["delivery"] = todo.delivery.words
    lines = [f"{todo.todo_id}: {todo.title}", *output.details(facts)]
    for heading, text in [
        ("Description", todo.description),
        ("Evidence", todo.evidence),
        *((f"Comment by {comment.author or 'nobody'}", comment.text) for comment in comments),
    ]:
        lines += [heading, *output.quoted(text)] if text else []
    if todo.is_open and todo.is_work:
        lines += ["Not ready", *(f"  {r.detail}" for r in reasons)] if reasons else ["Ready"]
    return Reply(
        {
            "todo": fields,
            "ready": not reasons,
            "reasons": [serializers.reason(reason) for reason in reasons],
            "comments": [serializers.note(comment) for comment in comments],
        },
        lines,
    )


@commands.add("todo edit")
def edit(
    call: Call,
    todo_id: TodoId,
    title: Annotated[str | None, Option(metavar="TEXT")] = None,
    *,
    given: TodoOptions,
    parent: Parent = None,
    action_kind: Kind = None,
    check: Checks = None,
    prove: Annotated[bool | None, Option("--prove/--no-prove", help=_PROVE)] = None,
    no_repository: NoRepository = False,
) -> Reply:
    """Change a todo. A list replaces the old one, and '' clears a field.

    Loosening it (wider scopes, less authority or review, another goal) is for people only.
    """
    changes = given.edit()._replace(
        title=title,
        parent_id=parent,
        action_kind=action_kind,
        checks=options.listed(check),
        prove=prove,
        no_repository=no_repository or None,
    )
    if all(value is None for value in changes):
        raise BadInput("name something to change", "loopx todo edit --help")
    with call.transaction() as tx:
        todo = edits.edit(tx, todo_id, changes)
    return todo_reply(call, todo, "Changed")


@commands.add("todo assign")
def assign(
    call: Call,
    todo_id: TodoId,
    owner: OwnerOptions,
    nobody: Annotated[bool, Option("--nobody", help="Put it in the pool.")] = False,
) -> Reply:
    """Give a todo or a monitor an owner. Replacing an owner is for people only."""
    if [owner.to_agent is not None, owner.to_user is not None, nobody].count(True) != 1:
        raise BadInput("give one of --assign-agent, --assign-user and --nobody")
    with call.transaction() as tx:
        todo = edits.assign(tx, todo_id, owner.to_agent, owner.to_user)
    return todo_reply(call, todo, f"Gave {todo.owner or 'the pool'}")


@commands.add("todo cancel")
def cancel(
    call: Call, todo_id: TodoId, reason: Annotated[str, Option(metavar="TEXT", help="Why.")] = ""
) -> Reply:
    """Cancel a todo. What it blocks stays blocked, and is shown to a person."""
    with call.transaction() as tx:
        todo = closing.cancel(tx, todo_id, reason)
    return todo_reply(call, todo, "Cancelled")


@commands.add("todo reopen")
def reopen(
    call: Call,
    todo_id: TodoId,
    reason: Annotated[str, Option(metavar="TEXT", help="Why. Its agent reads this.")] = "",
) -> Reply:
    """Open a done or cancelled todo again. For people only."""
    with call.transaction() as tx:
        todo = closing.reopen(tx, todo_id, reason)
    return todo_reply(call, todo, "Reopened")


@commands.add("todo park")
def park(call: Call, todo_id: TodoId, resume_when: ResumeWhen = None) -> Reply:
    """Move a todo to the backlog."""
    with call.transaction() as tx:
        todo = deferrals.park(tx, todo_id, resume_when)
    return todo_reply(call, todo, "Parked")


@commands.add("todo unpark")
def unpark(call: Call, todo_id: TodoId) -> Reply:
    """Bring a todo back from the backlog."""
    with call.transaction() as tx:
        todo = deferrals.unpark(tx, todo_id)
    return todo_reply(call, todo, "Unparked")


@commands.add("todo depend")
def depend(call: Call, todo_id: TodoId, on: On) -> Reply:
    """Make a todo wait until another is done."""
    with call.transaction() as tx:
        todo = dependencies.depend(tx, todo_id, on)
    return todo_reply(call, todo, "Changed")


@commands.add("todo undepend")
def undepend(call: Call, todo_id: TodoId, on: On) -> Reply:
    """Remove a blocker. Removing one that someone else set is for people only."""
    with call.transaction() as tx:
        todo = dependencies.undepend(tx, todo_id, on)
    return todo_reply(call, todo, "Changed")
