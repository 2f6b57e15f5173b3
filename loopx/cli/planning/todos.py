"""Commands that add, read and change todos."""

from typing import Annotated

from typer import Argument, Option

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

commands = Commands({"todo": "Add, list and change todos, the pieces of work that agents take."})

Parent = Annotated[
    str | None,
    Option(metavar="TODO", help="The larger todo that it is part of. This is not a dependency."),
]
Kind = Annotated[
    str | None, Option(metavar="TOKEN", help="A word of your own for the kind of work.")
]
ResumeWhen = Annotated[
    str | None,
    Option(
        metavar="CONDITION",
        help="Set it aside until todo_done:TODO, at:TIME, or a key given to event emit.",
    ),
]
Checks = Annotated[
    list[str] | None,
    Option(
        "--check",
        metavar="COMMAND",
        help="A further command that this todo's work has to pass. For people only. Repeatable.",
    ),
]
NoRepository = Annotated[
    bool, Option("--no-repository", help="It changes no code, so nothing is checked or landed.")
]
_PROVE = "Land it only if its tests fail without the rest of its change."
On = Annotated[
    list[str], Option(metavar="TODO", help="The todo that has to be done first. Repeatable.")
]


@commands.add("todo add")
def add(
    call: Call,
    title: Annotated[str, Argument(help="What is to be done, in a line.")],
    todo_id: Annotated[
        str | None, Option("--id", help="The id to give it. By default, loopx makes one up.")
    ] = None,
    *,
    given: TodoOptions,
    owner: OwnerOptions,
    parent: Parent = None,
    blocked_by: Annotated[
        list[str] | None,
        Option(metavar="TODO", help="A todo that has to be done first. Repeatable."),
    ] = None,
    action_kind: Kind = None,
    check: Checks = None,
    prove: Annotated[bool, Option("--prove", help=_PROVE)] = False,
    no_repository: NoRepository = False,
    backlog: Annotated[bool, Option("--backlog", help="Set it aside until todo unpark.")] = False,
    resume_when: ResumeWhen = None,
    allow_duplicate: Annotated[
        bool, Option("--allow-duplicate", help="Add it even if an open todo has this title.")
    ] = False,
) -> Reply:
    """Add a todo. Adding the same one twice returns the first.

    Examples:
      loopx todo add 'Add a search box' --id search --description 'On every page'
      loopx todo add 'Document it' --blocked-by search --reviewer user:kim
    """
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
    goal: options.OnlyGoal = None,
    status: options.Statuses = None,
    task_class: Annotated[
        TaskClass | None,
        Option("--class", help="Only ordinary work (advancement_task), monitors or gates."),
    ] = None,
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
    title: Annotated[str | None, Option(metavar="TEXT", help="Its new title.")] = None,
    *,
    given: TodoOptions,
    parent: Parent = None,
    action_kind: Kind = None,
    check: Checks = None,
    prove: Annotated[bool | None, Option("--prove/--no-prove", help=_PROVE)] = None,
    no_repository: NoRepository = False,
) -> Reply:
    """Change a todo. A list replaces the old one, and '' clears a field.

    Only a person may loosen it: a wider write scope, fewer permissions or reviewers, another goal.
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
    nobody: Annotated[
        bool, Option("--nobody", help="Take its owner off, so that any agent can claim it.")
    ] = False,
) -> Reply:
    """Give a todo or a monitor to an agent or a person.

    Only a person may replace an owner.
    """
    if [owner.to_agent is not None, owner.to_user is not None, nobody].count(True) != 1:
        raise BadInput("give one of --assign-agent, --assign-user and --nobody")
    with call.transaction() as tx:
        todo = edits.assign(tx, todo_id, owner.to_agent, owner.to_user)
    return todo_reply(call, todo, f"Gave {todo.owner}" if todo.owner else "Any agent can take")


@commands.add("todo cancel")
def cancel(
    call: Call,
    todo_id: TodoId,
    reason: Annotated[str, Option(metavar="TEXT", help="Why it is cancelled.")] = "",
) -> Reply:
    """Cancel a todo. Todos that wait for it stay blocked, and show in the inbox."""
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
    """Set a todo aside in the backlog, where no agent takes it.

    Park what can wait: it comes back with `todo unpark`, or by itself with --resume-when. To wait
    for another todo, use `todo depend`. To pause a todo with all below it, so that only a person
    can resume it, use `hold`.

    Example:
      loopx todo park cleanup --resume-when at:2030-01-31T09:00
    """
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
    """Make a todo wait until another is done.

    Example:
      loopx todo depend docs --on api
    """
    with call.transaction() as tx:
        todo = dependencies.depend(tx, todo_id, on)
    return todo_reply(call, todo, "Changed")


@commands.add("todo undepend")
def undepend(call: Call, todo_id: TodoId, on: On) -> Reply:
    """Stop a todo waiting for another. If someone else set that, it is for people only."""
    with call.transaction() as tx:
        todo = dependencies.undepend(tx, todo_id, on)
    return todo_reply(call, todo, "Changed")
