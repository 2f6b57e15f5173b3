"""One pass over a registered repository: try again what was broken, land, and tidy up."""

from collections.abc import Callable
from contextlib import suppress

from loopx.git.working_trees import CheckoutError
from loopx.kernel.delivery import merge_queue, pull_requests, stages, worktrees
from loopx.kernel.model import repositories
from loopx.kernel.model.errors import OutsideFailure
from loopx.kernel.model.records import Action, ActionKind, Land, Repository, Stage, Todo
from loopx.kernel.model.state import State
from loopx.kernel.model.steps import Step
from loopx.kernel.notices import alerts
from loopx.kernel.notices.alerts import About
from loopx.kernel.todos import placement
from loopx.kernel.workspace import NOBODY, Workspace
from loopx.landing import forge_passes, removal
from loopx.landing.checks import Shell
from loopx.landing.merge_queue import MergeQueue
from loopx.landing.sources import Source, host_of
from loopx.landing.trials import Trials
from loopx.system import locks
from loopx.system.locks import Stop, Stopped


def served(state: State) -> list[Repository]:
    return [found for found in state.every(Repository) if placement.is_here(found)]


def to_do(workspace: Workspace, state: State, repository: Repository) -> list[object]:
    """What a pass would see to. While this stays the same, another pass is only a retry."""
    todos = merge_queue.in_flight(state, repository)
    unsure = [todo for todo in todos if stages.submitted(todo).landing]
    queued = merge_queue.due(state, repository, Stage.QUEUED)
    checking = merge_queue.due(state, repository, Stage.CHECKING)
    left = [todo.todo_id for todo in _left(workspace, state, repository)]
    return [
        *dict.fromkeys(map(merge_queue.relied_on, (*queued, *checking, *unsure))),
        *left,
        *_on_forge(state, repository),
    ]


def _on_forge(state: State, repository: Repository) -> list[object]:
    """What is watched there, and what is owed."""
    if repository.land is not Land.PR:
        return []
    todos = pull_requests.on_forge(state, repository)
    owed = [t.todo_id for t in todos if not t.is_open or (t.issue and t.issue.question)]
    return ["forge", *owed] if todos or repository.issue_label else []


def troubles(state: State, repository: Repository) -> list[Action]:
    """What a person has been told, and that may have passed since."""
    name = repository.name
    here = (About.LANDING, About.CHECKOUT, About.FORGE)
    subjects = (About.TARGET.subject(name), *(about.here(name) for about in here))
    return [alert for subject in subjects if (alert := alerts.find_open(state, subject))]


def run(
    workspace: Workspace,
    name: str,
    report: Callable[[Step], None],
    stop: Stop,
    rechecks: bool = True,
    waits: bool = True,
) -> None:
    """Git's failures go to a person, and leave the queue as it is."""
    lock = locks.file_of(workspace.home, "queue", name)
    with locks.held(lock, stop if waits else locks.at_once):
        with workspace.read() as state:
            repository = state.get(Repository, name)
            told = {alert.key for alert in troubles(state, repository)} if repository else set()
            if not (repository and (told or to_do(workspace, state, repository))):
                return
        subject = About.LANDING.here(name)
        try:
            _run(Source(workspace, repository), report, stop, rechecks)
            problem = None
        except (OutsideFailure, OSError) as error:
            problem = f"work waits to land on {repository.target} of {name}: {error}"
        with workspace.transaction(NOBODY, "land") as tx:
            if problem and to_do(workspace, tx, repository):
                alerts.open_alert(tx, subject, ActionKind.RETRY, problem, None)
            else:
                alerts.close(tx, subject, "it works again")
            news = [alert for alert in troubles(tx, repository) if alert.key not in told]
        for alert in news:
            report(Step("waiting", alert.reason))


def _run(source: Source, report: Callable[[Step], None], stop: Stop, rechecks: bool) -> None:
    trials = Trials(source, stop)
    try:
        if source.repository.land is Land.PR:
            forge_passes.run(source, trials, report, rechecks)
        else:
            MergeQueue(source, trials, report, rechecks).drain()
    finally:
        _sweep(source, report)
    subject = About.CHECKOUT.here(source.repository.name)
    with source.workspace.read() as state:
        is_broken = rechecks and alerts.find_open(state, subject)
    if is_broken and isinstance(trials.tree.set_up(source.target.newest_known()), Shell):
        with source.writing() as tx:
            alerts.close(tx, subject, "its set-up works")


def _sweep(source: Source, report: Callable[[Step], None]) -> None:
    with source.workspace.read() as state:
        finished = _left(source.workspace, state, source.repository)
    for todo in finished:
        try:
            with suppress(Stopped):  # someone is making it again
                removal.remove(source, todo.todo_id)
        except (CheckoutError, OutsideFailure, OSError) as error:
            with source.writing() as tx:
                worktrees.record_kept(tx, todo.todo_id, str(error))
            report(Step("unsaved", str(error), todo.todo_id))


def _left(workspace: Workspace, state: State, repository: Repository) -> list[Todo]:
    found = worktrees.left_checkouts(state, host_of(workspace))
    return [todo for todo in found if repositories.of(state, todo) == repository]
