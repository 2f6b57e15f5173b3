"""The stages between `done` and the target. A move that isn't listed is a bug."""

from loopx.kernel.delivery import reviews
from loopx.kernel.model.records import Delivery, Land, Repository, Stage, Todo, replace

_ONWARD = (Stage.CHECKING, Stage.REVIEW, Stage.QUEUED, Stage.UNCHANGED, Stage.ON_BRANCH)

MOVES = {
    Stage.CHECKING: (*_ONWARD, Stage.LANDED, Stage.RETURNED),
    Stage.REVIEW: (*_ONWARD, Stage.LANDED, Stage.RETURNED),
    Stage.QUEUED: (*_ONWARD, Stage.PR_OPEN, Stage.LANDED, Stage.RETURNED),
    Stage.PR_OPEN: (*_ONWARD, Stage.LANDED, Stage.RETURNED),
    Stage.RETURNED: (Stage.CHECKING, Stage.LANDED),
    Stage.LANDED: (Stage.UNDONE, Stage.RETURNED),
    Stage.UNDONE: (Stage.CHECKING, Stage.RETURNED),
    Stage.UNCHANGED: (Stage.RETURNED,),
    Stage.ON_BRANCH: (Stage.RETURNED,),
}
"""Every submission starts in `checking`, and passes at once the stages that it doesn't need."""


def move(todo: Todo, stage: Stage) -> Todo:
    delivery = submitted(todo)
    assert stage in MOVES[delivery.stage], f"{todo.todo_id} can't go to {stage}"
    return replace(todo, delivery=replace(delivery, stage=stage))


def submitted(todo: Todo) -> Delivery:
    assert todo.delivery, f"{todo.todo_id} has no submission"
    return todo.delivery


def following(repository: Repository, todo: Todo) -> Stage:
    """The first stage that a submission still needs."""
    if _needs_own_check(repository, todo) and not submitted(todo).is_checked:
        return Stage.CHECKING
    if reviews.is_due(todo):
        return Stage.REVIEW
    if not submitted(todo).commit:
        return Stage.UNCHANGED
    return Stage.ON_BRANCH if repository.land is Land.NONE else Stage.QUEUED


def _needs_own_check(repository: Repository, todo: Todo) -> bool:
    """Other work is checked only once, in the queue, with whatever is queued beside it."""
    if not submitted(todo).commit:
        return bool(todo.checks)  # or saying that nothing had to change would get round them
    return reviews.is_due(todo) or todo.prove or repository.land is not Land.MERGE
