"""Todos that come from a forge's issues, and the questions that are asked there."""

from loopx.kernel.delivery import pull_requests
from loopx.kernel.model import limits, links, repositories
from loopx.kernel.model.errors import Conflict, Refused
from loopx.kernel.model.records import IssueLink, Land, NoteKind, Repository, Status, Todo, replace
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.runs import runs
from loopx.kernel.team import goals
from loopx.kernel.todos import authority, closing, creation, deferrals, statuses, thread

ACTION_KIND = "patch_issue"


def linked(state: State, repository: Repository) -> list[Todo]:
    return [t for t in pull_requests.on_forge(state, repository) if t.issue and t.is_open]


def is_known(state: State, repository: Repository, number: int) -> bool:
    """Work on it is under way or has landed, or its label has had an answer."""
    return any(
        (todo.is_open or todo.pull or not todo.proposal_key) and not todo.withdrawn
        for todo in state.todos_listing("subjects", pull_requests.name(repository, number))
        if todo.is_work
    )


def take_in(
    tx: Transaction, repository: Repository, issue: IssueLink, title: str, body: str
) -> Todo | None:
    """Under the first open mission, for any agent."""
    mission = next((goal for goal in goals.open_goals(tx) if not goal.parent_id), None)
    if not mission or is_known(tx, repository, issue.number):
        return None
    plain = f"issue-{issue.number}"
    new = creation.NewTodo(
        " ".join(title.split())[: limits.TITLE_LENGTH] or plain,
        None if tx.get(Todo, plain) else plain,
        mission.goal_id,
        description=body,
        action_kind=ACTION_KIND,
        repository=repository.name,
        prove=bool(repository.checks),
    )
    subjects = (pull_requests.name(repository, issue.number),)
    todo = replace(creation.build(tx, new), issue=issue, subjects=subjects, from_outside=True)
    return creation.insert(tx, todo)


def withdraw(tx: Transaction, todo_id: str, reason: str) -> bool:
    """Nobody wants it any more. A run that the heartbeat started for it is stopped."""
    todo = tx.require(Todo, todo_id)
    if not todo.is_open or (todo.delivery and todo.delivery.landing):
        return False
    if (run := runs.holder(tx, todo)) and run.supervisor:
        tx.put(replace(run, cancelled_by=f"loopx, as {reason}"))
    closing.close(tx, replace(todo, reason=reason, withdrawn=True), Status.CANCELLED)
    for later in tx.todos_listing("awaits", todo_id):  # such as the one that was to publish it
        if later.issue and later.subjects == todo.subjects:
            withdraw(tx, later.todo_id, reason)
    return True


def ask(tx: Transaction, todo_id: str | None, text: str) -> Todo:
    """Have a comment posted on a todo's issue. The todo waits for the reply."""
    if repeated := runs.replayed(tx, todo_id, "ask", text):
        return repeated
    runs.refuse_status_only(tx, "comment on an issue")
    todo = runs.require_holding(tx, todo_id)
    repository = repositories.of(tx, todo)
    if not (todo.issue and repository and repository.land is Land.PR):
        detail = f"{todo.todo_id} comes from no issue of a repository that has --land pr"
        raise Conflict(detail, "loopx repo list", "no_issue")
    scope = links.publishing(repository.url)
    if not todo.issue.label and authority.lacks(tx, todo, scope):
        hint = f"ask a person: loopx gate open QUESTION --for {todo.key} --scope {scope}"
        raise Refused(
            f"nobody has labelled {todo.issue.url}, so that takes {scope}", hint, "needs_authority"
        )
    limits.no_longer_than(limits.COMMENT_LENGTH, limits.statement(text, "the comment"), "it")
    thread.record(tx, todo, NoteKind.COMMENT, text)
    key = f"{pull_requests.name(repository, todo.issue.number)}:{tx.number}"
    todo = replace(todo, issue=replace(todo.issue, question=text, asked=key))
    todo = statuses.move(tx, runs.release_locks(tx, todo, "it asked on its issue"), Status.TODO)
    todo = statuses.move(tx, replace(todo, resume_when=_reply(todo)), Status.BACKLOG)
    runs.record_call(tx, todo, "ask", text)
    return todo


def awaits_reply(todo: Todo) -> bool:
    return todo.resume_when == _reply(todo)


def record_asked(tx: Transaction, seen: Todo) -> None:
    todo = tx.require(Todo, seen.todo_id)
    if todo.issue and todo.issue == seen.issue:
        tx.put(replace(todo, issue=replace(todo.issue, question="")))


def record_reply(tx: Transaction, seen: Todo) -> None:
    deferrals.emit(tx, _reply(seen))


def _reply(todo: Todo) -> str:
    return f"issue_reply:{todo.issue and todo.issue.asked}"
