"""The results of checks, kept so that the same files aren't checked twice."""

from collections.abc import Sequence

from loopx.kernel.model.records import ActionKind, CheckResult, CheckRun, Repository, Todo, replace
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.notices import alerts
from loopx.kernel.notices.alerts import About
from loopx_state import digest


def key(repository: Repository, tree: str, commands: Sequence[str]) -> str:
    seconds = repository.check_timeout.total_seconds()
    return digest([repository.name, tree, repository.setup, repository.copy, commands, seconds])


def failure(results: Sequence[CheckResult]) -> CheckResult | None:
    return next((result for result in results if not result.passed), None)


def record(
    tx: Transaction, repository: Repository, key: str, results: Sequence[CheckResult]
) -> None:
    """The same verdict again is no news. Only a failure's output is kept."""
    kept = tuple(replace(result, tail="") if result.passed else result for result in results)
    earlier = tx.get(CheckRun, key)
    if earlier is None or _verdicts(earlier.results) != _verdicts(kept):
        tx.put(CheckRun(key, repository.name, kept))


def _verdicts(results: Sequence[CheckResult]) -> list[tuple[str, str]]:
    return [(result.command, result.verdict) for result in results]


def record_target(tx: Transaction, repository: Repository, results: Sequence[CheckResult]) -> None:
    """What the target gives by itself. If it fails, no todo is to blame, and a person is told."""
    record(tx, repository, _of_target(repository), [replace(r, flaky=False) for r in results])
    subject = About.TARGET.subject(repository.name)
    if failed := failure(results):
        reason = (
            f"{repository.target} of {repository.name} fails by itself, so only work that fixes it "
            f"lands: `{failed.command}` {failed.verdict}. "
            f"For its output: loopx repo show {repository.name}"
        )
        alerts.open_alert(tx, subject, ActionKind.RETRY, reason, None)
    else:
        alerts.close(tx, subject, "its checks pass")


def record_first(tx: Transaction, repository: Repository, results: Sequence[CheckResult]) -> None:
    """Whoever registers it reads these, so nobody else is told."""
    record(tx, repository, _of_target(repository), results)


def record_unusable(
    tx: Transaction, repository: Repository, problem: str, failed: CheckResult | None = None
) -> None:
    """No checkout can be made on this host, so none of the repository's todos starts here."""
    if failed:
        record(tx, repository, _of_target(repository), [failed])
    reason = f"no work starts in {repository.name}: {problem}"
    alerts.open_alert(tx, About.CHECKOUT.here(repository.name), ActionKind.RETRY, reason, None)


def of_target(state: State, repository: Repository) -> tuple[CheckResult, ...]:
    """The last time that the target was looked at by itself."""
    found = state.get(CheckRun, _of_target(repository))
    return found.results if found else ()


def record_for(tx: Transaction, todo: Todo, results: Sequence[CheckResult]) -> None:
    """With their output, since someone is about to decide on this work."""
    if results:
        tx.put(CheckRun(_of_todo(todo), "", tuple(replace(r, flaky=False) for r in results)))


def of_todo(state: State, todo: Todo) -> tuple[CheckResult, ...]:
    """The checks of its last submission: with their output, if it was checked by itself."""
    kept = state.get(CheckRun, _of_todo(todo))
    results = todo.delivery.checks if todo.delivery else ()
    tails = {r.command: r.tail for r in kept.results} if kept else {}
    return tuple(replace(r, tail=tails.get(r.command, "") if r.passed else "") for r in results)


def _of_todo(todo: Todo) -> str:
    return f"{About.TODO.subject(todo.todo_id)}@{todo.delivery and todo.delivery.submitted_in}"


def _of_target(repository: Repository) -> str:
    return About.TARGET.subject(repository.name)


def flaky(state: State, repository: Repository) -> list[str]:
    """A command for each time that it passed only on its second try."""
    runs = state.find(CheckRun, "flaky_in = ?", repository.name)
    return [result.command for run in runs for result in run.results if result.flaky]
