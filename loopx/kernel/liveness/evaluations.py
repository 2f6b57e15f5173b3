"""With `silence_holds`, a critically silent run's todo waits until someone has judged that run.

The judge is its agent's manager, by a todo, or else a person, by a gate.
"""

from loopx.kernel.model import settings
from loopx.kernel.model.actors import BOARD
from loopx.kernel.model.records import Run, Status, Todo, replace
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.model.steps import Step
from loopx.kernel.runs import runs
from loopx.kernel.team import managers
from loopx.kernel.todos import closing, creation, gates, grants, statuses

ACTION_KIND = "evaluation"
_BRIEF = """\
Run {run} of agent {agent} has shown no sign of life for hours. Until this is done, its todo \
{todo} can't be finished or tried again. Read `loopx run show {run}` and `loopx thread {todo}`. \
Finish this if the work may go on. If not, block this on a person, and say why."""


def open_for(tx: Transaction, run: Run) -> list[Step]:
    """Once for each run, and never about an evaluation."""
    held = [todo for todo in runs.held(tx, run) if todo.action_kind != ACTION_KIND]
    if run.evaluation_id or not held or not settings.number(tx, "silence_holds"):
        return []
    first = held[0]
    with tx.as_kernel():
        if manager := managers.agent_over(tx, first):
            new = creation.NewTodo(
                f"Evaluate the silent run {run.run_id}",
                goal_id=first.goal_id,
                priority=0,
                description=_BRIEF.format(run=run.run_id, agent=run.agent, todo=first.todo_id),
                action_kind=ACTION_KIND,
                agent=manager.name,
                no_repository=True,
            )
            evaluation = creation.add(tx, new)
            for todo in held:
                setters = todo.blockers_set_by | {evaluation.todo_id: BOARD}  # no agent lifts it
                blockers = (*todo.blocked_by, evaluation.todo_id)
                tx.put(replace(todo, blocked_by=blockers, blockers_set_by=setters))
        else:
            question = f"Run {run.run_id} of {run.agent} has fallen silent. May its work go on?"
            evaluation = gates.create(tx, question, first.goal_id, first.priority)
            for todo in held:
                gates.attach(tx, todo, evaluation)
    tx.put(replace(run, evaluation_id=evaluation.todo_id))
    return [Step("evaluation", f"it waits for {evaluation.todo_id}", first.todo_id, run.run_id)]


def of(state: State, run: Run) -> Todo | None:
    return state.get(Todo, run.evaluation_id)


def let_go_on(tx: Transaction, run: Run) -> None:
    """A person has decided about the run itself."""
    if not ((evaluation := of(tx, run)) and evaluation.is_open):
        return
    if evaluation.is_gate:
        grants.approve(tx, evaluation.todo_id)
    else:
        closing.close(tx, statuses.move(tx, evaluation, Status.TODO), Status.DONE)
