"""The watchdog of silent runs. It tells a person, and never touches the process."""

from datetime import timedelta
from enum import StrEnum, auto

from loopx.kernel.liveness import evaluations
from loopx.kernel.model import settings
from loopx.kernel.model.records import ActionKind, Run, Severity, replace
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.model.steps import Step
from loopx.kernel.model.times import format_duration
from loopx.kernel.notices import alerts
from loopx.kernel.notices.alerts import About
from loopx.kernel.runs import runs
from loopx.kernel.todos import holds


class Silence(StrEnum):
    OK = auto()
    SUSPICIOUS = auto()
    CRITICAL = auto()
    SNOOZED = auto()
    NOT_APPLICABLE = auto()


_ALARMS = {
    Silence.SUSPICIOUS: (ActionKind.ESCALATE, Severity.MEDIUM),
    Silence.CRITICAL: (ActionKind.RELEASE_LOCK, Severity.HIGH),
}


def of(state: State, run: Run) -> Silence:
    if run.dismissed or not runs.is_live(state, run):
        return Silence.NOT_APPLICABLE
    if run.run_id == state.actor.run:
        return Silence.OK
    if run.snoozed_until and run.snoozed_until > state.now:
        return Silence.SNOOZED
    if judged := evaluations.of(state, run):
        since = state.now - (judged.moved_at or state.now)
        if judged.is_open or since < settings.duration(state, "silence_continue"):
            return Silence.CRITICAL if judged.is_open else Silence.SNOOZED
    for level in (Silence.CRITICAL, Silence.SUSPICIOUS):
        if lasting(state, run) >= settings.duration(state, f"silence_{level}"):
            return level
    return Silence.OK


def lasting(state: State, run: Run) -> timedelta:
    return state.now - (run.output_at or run.started_at)


def alarming(state: State) -> list[Run]:
    found = (run for run in state.find(Run, "live IS NOT NULL") if of(state, run) in _ALARMS)
    return [
        run
        for run in found
        if not holds.cover_all(state, runs.held(state, run))
        and not ((judged := evaluations.of(state, run)) and judged.is_open)  # that asks already
    ]


def check(tx: Transaction) -> list[Step]:
    critical = [run for run in alarming(tx) if of(tx, run) is Silence.CRITICAL]
    steps = [step for run in critical for step in evaluations.open_for(tx, run)]
    silent = {About.RUN.subject(run.run_id): run for run in alarming(tx)}
    for subject, run in silent.items():
        level, writes = of(tx, run), tx.writes
        kind, severity = _ALARMS[level]
        threshold = settings.duration(tx, f"silence_{level}")
        reason = f"run {run.run_id} has been silent for over {format_duration(threshold)}"
        alerts.open_alert(tx, subject, kind, reason, run.todo_id, severity)
        if tx.writes > writes:
            steps.append(Step("action", reason, run.todo_id, run.run_id))
    for action in alerts.all_open(tx, About.RUN.subject()):
        if action.subject not in silent:
            alerts.close(tx, action.subject, "it is no longer silent")
            steps.append(Step("resolved", f"{action.key}: no longer silent", action.todo_id))
    return steps


def snooze(tx: Transaction, run_id: str, duration: timedelta | None = None) -> Run:
    """Without a duration: let it continue for a short while."""
    until = tx.now + (duration or settings.duration(tx, "silence_continue"))
    return _decide(
        tx, replace(tx.require(Run, run_id), snoozed_until=until, dismissed=False), "snoozed"
    )


def dismiss(tx: Transaction, run_id: str) -> Run:
    return _decide(tx, replace(tx.require(Run, run_id), dismissed=True), "dismissed")


def _decide(tx: Transaction, run: Run, resolution: str) -> Run:
    tx.actor.require_person("decide about a silent run")
    alerts.close(tx, About.RUN.subject(runs.require_unended(run).run_id), resolution)
    evaluations.let_go_on(tx, run)
    return tx.put(run)
