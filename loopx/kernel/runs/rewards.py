"""A person's verdict on a run, and the lesson that later runs are told. It grants nothing."""

from loopx.kernel.model import limits
from loopx.kernel.model.records import Reward, Run, Todo, Verdict
from loopx.kernel.model.state import Transaction


def give(tx: Transaction, run_id: str, verdict: Verdict, lesson: str = "") -> Reward:
    """A later verdict on the same run replaces the earlier."""
    tx.actor.require_person("reward a run")
    run = tx.require(Run, run_id)
    lesson = limits.text(lesson, "the lesson")
    given = tx.get(Reward, run_id)
    if given and (given.verdict, given.lesson, given.author) == (verdict, lesson, tx.actor.label):
        return given
    todo = tx.get(Todo, run.todo_id)
    goal_id = todo.goal_id if todo else None
    return tx.put(
        Reward(run_id, verdict, tx.actor.label, tx.now, tx.number, lesson, run.todo_id, goal_id)
    )
