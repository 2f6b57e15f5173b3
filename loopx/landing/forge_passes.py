"""The part of a pass that needs a forge: issues, then pull requests, then what is to be pushed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from loopx.extensions.contract import ProviderError, Rejected
from loopx.git.git import GitError
from loopx.kernel.model.records import ActionKind, Severity
from loopx.kernel.model.steps import Step
from loopx.kernel.notices import alerts
from loopx.kernel.notices.alerts import About
from loopx.landing import forges
from loopx.landing.issues import Tracker
from loopx.landing.publishing import Publisher
from loopx.landing.pull_requests import Watcher
from loopx.landing.sources import Source
from loopx.landing.trials import Trials


def run(source: Source, trials: Trials, report: Callable[[Step], None], rechecks: bool) -> None:
    queue = Publisher(source, trials, report, rechecks)
    tracker, watcher = Tracker(source, report), Watcher(source, queue, report)

    @contextmanager
    def going_on() -> Iterator[None]:
        try:
            yield
        except ProviderError as error:
            queue.failures.append(error)

    try:
        queue.look_at_git()
    except GitError:  # the forge may be down too, and what was last told of it no longer true
        with going_on():
            forges.of(source.workspace, source.repository).check()
        _tell(source, queue.failures)
        raise
    unwanted: dict[str, str] = {}
    with going_on():
        unwanted = tracker.take_in()
    with going_on():
        tracker.withdraw(unwanted, watcher.watch())
    with going_on():
        tracker.converse()
    queue.drain()
    watcher.tidy()
    _tell(source, queue.failures)


def _tell(source: Source, failures: list[ProviderError]) -> None:
    """A no, as to a missing token, stands until a person acts. Anything else may pass."""
    repository = source.repository
    subject = About.FORGE.here(repository.name)
    refusals = [
        failure for failure in failures if isinstance(failure, Rejected) and not failure.wait
    ]
    with source.writing() as tx:
        if not failures:
            alerts.close(tx, subject, "it works again")
            return
        reason = forges.trouble(repository, (refusals or failures)[0])
        severity = Severity.HIGH if refusals else Severity.MEDIUM
        alerts.open_alert(tx, subject, ActionKind.RETRY, reason, None, severity)
