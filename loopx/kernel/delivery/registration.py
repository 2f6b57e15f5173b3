"""Registering a repository. Its settings are commands that get run, so only a person sets them."""

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from loopx.kernel.delivery import completion, merge_queue, protection, pull_requests, stages
from loopx.kernel.model import limits, repositories, scopes
from loopx.kernel.model.errors import BadInput, Conflict
from loopx.kernel.model.reasons import format_list
from loopx.kernel.model.records import Land, Repository, Stage, Todo, replace
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.notices import alerts
from loopx.kernel.notices.alerts import About
from loopx.kernel.team import confinement

_CHECK_TIMEOUT = timedelta(minutes=30)
_TESTS = (
    *("**/test", "**/tests", "**/spec", "**/__tests__", "**/testdata", "**/conftest.py"),
    *("**/test_*", "**/*_test.*", "**/*_spec.*", "**/*.test.*", "**/*.spec.*"),
)


class Settings(NamedTuple):
    """New values. None keeps one, and an empty text clears it."""

    target: str | None = None
    land: Land | None = None
    remote: str | None = None
    setup: str | None = None
    copy: Sequence[str] | None = None
    checks: Sequence[str] | None = None
    check_timeout: timedelta | None = None
    protect: Sequence[str] | None = None
    """Beside the defaults, unless one of these is empty."""
    tests: Sequence[str] | None = None
    sandbox: confinement.Change = confinement.Change()
    forge: str | None = None
    push_remote: str | None = None
    auto_merge: bool | None = None
    issue_label: str | None = None


def blank(name: str, path: str, target: str) -> Repository:
    name = limits.identifier(name, "the repository's name")
    return Repository(name, path, target, _CHECK_TIMEOUT, protect=protection.DEFAULTS, tests=_TESTS)


def configured(repository: Repository, new: Settings) -> Repository:
    """The repository with these settings, checked but not stored."""
    if new.remote is not None:
        repository = replace(
            repository, remote=limits.token(new.remote, "the remote") if new.remote else None
        )
    if new.setup is not None:
        repository = replace(
            repository, setup=limits.commands([new.setup])[0] if new.setup else None
        )
    if new.checks is not None:
        repository = replace(repository, checks=limits.commands(filter(None, new.checks)))
    if new.copy is not None:
        repository = replace(repository, copy=_globs(new.copy))
    if new.tests is not None:
        repository = replace(repository, tests=_globs(new.tests) or _TESTS)
    if new.protect is not None:
        defaults = () if "" in new.protect else protection.DEFAULTS
        repository = replace(repository, protect=(*_globs(new.protect), *defaults))
    repository = replace(
        repository,
        target=limits.token(repository.target if new.target is None else new.target, "the target"),
        land=new.land or repository.land,
        sandbox=confinement.changed(repository.sandbox, new.sandbox),
        check_timeout=new.check_timeout or repository.check_timeout,
    )
    return _with_forge(repository, new)


def _with_forge(repository: Repository, new: Settings) -> Repository:
    if repository.land is not Land.PR:
        if new.forge or new.push_remote or new.auto_merge or new.issue_label:
            detail = "--forge, --push-remote, --auto-merge and --issues are for pull requests"
            raise BadInput(detail, "add --land pr")
        return replace(repository, forge_secrets=(), auto_merge=False, issue_label=None)

    def setting(old: str | None, typed: str | None, what: str) -> str | None:
        return old if typed is None else limits.token(typed, what) if typed else None

    return replace(
        repository,
        remote=repository.remote or "origin",
        forge=setting(repository.forge, new.forge, "the forge") or "github",
        push_remote=setting(repository.push_remote, new.push_remote, "the push remote"),
        auto_merge=repository.auto_merge if new.auto_merge is None else new.auto_merge,
        issue_label=setting(repository.issue_label, new.issue_label, "the label"),
    )


def _globs(typed: Sequence[str]) -> tuple[str, ...]:
    return scopes.parse(filter(None, typed))


def register(tx: Transaction, repository: Repository) -> None:
    tx.actor.require_person("register a repository")
    store(tx, repository)


def store(tx: Transaction, repository: Repository) -> None:
    """Add a repository, or replace its settings. What is on its way goes by the new ones."""
    before, only = tx.get(Repository, repository.name), repositories.named(tx, None)
    if before == repository:
        return
    if only and not before:  # what has belonged to the only one stays with it
        for todo in tx.find(Todo, "repository = '' AND status NOT IN ('done', 'cancelled')"):
            if todo.is_work:
                tx.put(replace(todo, task_repository=only.name))
    if before and (before.target, before.remote) != (repository.target, repository.remote):
        _require_idle(
            merge_queue.in_flight(tx, before),
            f"{before.name} has work on its way to {before.target}",
        )
    if before and _way_to_forge(before) != _way_to_forge(repository):
        pushed = [todo for todo in pull_requests.carried(tx, before) if todo.is_open]
        _require_idle(pushed, f"{before.name} has pull requests open")
    tx.put(repository)
    _close_alerts(tx, repository, "its settings changed")
    with tx.as_kernel():
        for todo in merge_queue.in_flight(tx, repository):
            if stages.submitted(todo).stage is not Stage.PR_OPEN:
                completion.reconsider(tx, todo)


def _way_to_forge(repository: Repository) -> tuple[object, ...]:
    return repository.land, repository.target, repository.remote, repository.push_remote


def remove(tx: Transaction, name: str) -> Repository:
    """Its todos go on as those of any unregistered repository do."""
    tx.actor.require_person("remove a repository")
    repository = repositories.require(tx, name)
    own = [todo for todo in _open_work(tx) if repositories.of(tx, todo) == repository]
    begun = [todo for todo in own if todo.is_in_flight or todo.checkout_hosts]
    _require_idle(begun, f"{repository.name} has work under way")
    if demanding := [todo.todo_id for todo in own if todo.checks or todo.prove]:
        detail = f"the checks of {format_list(demanding)} would never run"
        raise Conflict(detail, f"loopx todo edit {demanding[0]} --check '' --no-prove", "in_flight")
    for todo in own:
        if todo.task_repository == repository.name:
            path = str(repositories.directory(tx, repository))
            tx.put(replace(todo, task_repository=path))
    _close_alerts(tx, repository, "it was removed")
    tx.remove(repository)
    return repository


def _open_work(state: State) -> list[Todo]:
    return state.find(Todo, "status NOT IN ('done', 'cancelled')")


def _require_idle(todos: Sequence[Todo], what: str) -> None:
    if todos:
        names = format_list(todo.todo_id for todo in todos)
        raise Conflict(f"{what}: {names}", "let it land, or cancel it: loopx status", "in_flight")


def _close_alerts(tx: Transaction, repository: Repository, resolution: str) -> None:
    alerts.close(tx, About.TARGET.subject(repository.name), resolution)
    for about in (About.CHECKOUT, About.LANDING, About.FORGE):
        for alert in alerts.all_open(tx, about.subject(f"{repository.name}@")):
            alerts.close(tx, alert.subject, resolution)
