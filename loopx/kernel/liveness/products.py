"""A pull request or a question that an agent has put on GitHub by itself gets a monitor."""

from loopx.kernel.liveness import monitors
from loopx.kernel.model import links, repositories
from loopx.kernel.model.records import Land, Run, Todo
from loopx.kernel.model.repository_names import identity
from loopx.kernel.model.state import Transaction
from loopx.kernel.todos import creation

_HOW = "Run `loopx issue-fix poll`, as the heartbeat does."


def watch(tx: Transaction, todo: Todo, products: list[str]) -> None:
    """Not for a confined run, which could name anything that loopx's token can read."""
    run, repository = tx.get(Run, tx.actor.run), repositories.of(tx, todo)
    if not run or run.confined:
        return
    if (
        repository
        and repository.land is Land.PR
        and (todo.is_in_flight or repository.forge != "github")
    ):
        return
    for product in products:
        if not (link := links.parse(product)):
            continue
        name = identity(link.repository)
        if link.kind == "pull":
            _add(tx, todo, link.name, "watch_prs", f"Watch the PRs of {name}: just opened")
        elif todo.action_kind == "comment_on_issue":
            _add(tx, todo, product, "watch_replies", f"Watch for replies in {name}")


def _add(tx: Transaction, todo: Todo, subject: str, kind: str, title: str) -> None:
    if not monitors.watching(tx, subject):
        new = creation.NewTodo(
            title, goal_id=todo.goal_id, description=_HOW, action_kind=kind, agent=tx.actor.agent
        )
        monitors.watch(tx, monitors.ensure(tx, new, monitors.STAND_IN + title, None), [subject])
