"""What `doctor` looks at. Each finding that isn't well says how to fix it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

from loopx.extensions import registry
from loopx.extensions.contract import ProviderError
from loopx.git import exclude
from loopx.git.git import GitError
from loopx.kernel.delivery import check_runs
from loopx.kernel.liveness.next_steps import Liveness
from loopx.kernel.model.records import Agent, Extension, Message, Repository, Switch
from loopx.kernel.notices import alerts
from loopx.kernel.notices.alerts import About
from loopx.kernel.team import confinement
from loopx.kernel.workspace import Workspace
from loopx.landing import passes
from loopx.landing.sources import Source
from loopx.operations import registering, unchecked, unconfined
from loopx.runner import environment, trials
from loopx.sandbox import support
from loopx.views.text import counted

_LEAST_SPACE = 100 * 2**20
_LOCK_PATIENCE = 20


class Finding(NamedTuple):
    check: str
    ok: bool
    detail: str
    hint: str = ""
    """What fixes it or, if it is well, would make it better."""


def finding(check: str, problem: str | None, fine: str, hint: str) -> Finding:
    return Finding(check, False, problem, hint) if problem else Finding(check, True, fine)


def of_programs() -> Iterator[Finding]:
    problem = None if shutil.which("git") else "it is not on the PATH"
    yield finding(
        "git", problem, "it is installed", "install it: loopx needs it for work in any repository"
    )


def of_workspace(workspace: Workspace) -> Iterator[Finding]:
    home = workspace.store.home
    yield _of_store(workspace)
    yield _of_state_directory(workspace)
    problem = "git tracks loopx's own files" if exclude.is_tracked(home) else None
    hint = f"git rm -r --cached {home.name}, and then: loopx init"
    yield finding("version control", problem, "loopx's own files stay out of git", hint)
    with workspace.read() as state:
        team = [agent for agent in state.find(Agent) if agent.is_startable]
        is_registered = bool(state.every(Repository))
        extensions = [extension for extension in state.find(Extension) if extension.enabled]
        stranded = sum(some.size for some in Liveness(state).stranded())
        unread = [a for a in alerts.all_open(state, About.FORGE.subject()) if "@" not in a.subject]
        stuck = state.first(Message, "state IN ('failed', 'queued') AND attempts > 0")
    yield from _of_repositories(workspace)
    for alert in unread:
        yield Finding(
            "forge", False, alert.reason, "fix that: this clears when loopx next reads the forge"
        )
    if lack := unconfined.find(workspace):
        yield Finding("sandbox", True, lack.warning, lack.mend)
    if is_registered and not team:
        hint = "loopx agent set NAME --adapter claude-code, or --command COMMAND"
        yield Finding("agents", True, "the heartbeat has none to start", hint)
    yield from (_of_agent(workspace, agent, is_registered) for agent in team)
    yield from (of_provider(workspace, extension) for extension in extensions)
    if extensions:
        problem = f"{stuck.provider} can't send: {stuck.error}" if stuck else None
        hint = f"fix that, and then: loopx extension enable {stuck and stuck.provider}"
        yield finding("outbox", problem, "no message is stuck", hint)
    problem = f"stuck todos, which no agent will take: {stranded:,}" if stranded else None
    yield finding(
        "work", problem, "every open todo has a next step", "loopx status says what each needs"
    )


def _of_store(workspace: Workspace) -> Finding:
    impatient = Workspace(workspace.home, lock_timeout=_LOCK_PATIENCE, server=workspace.server)
    with closing(impatient.store) as store:
        checked, commits = store.check_up()
    if checked == commits:
        return Finding("store", True, f"its history is intact: {counted(commits, 'change')}")
    detail = (
        f"the newest {checked:,} of its {commits:,} changes are intact; loopx verify checks all"
    )
    return Finding("store", True, detail)


def _of_state_directory(workspace: Workspace) -> Finding:
    home, problem = workspace.store.home, None
    if shutil.disk_usage(home).free < _LEAST_SPACE:
        problem = "its disk is nearly full"
    elif not os.access(home / ("cache" if workspace.server else "ledgers"), os.W_OK):
        problem = "this user can't write to it"
    return finding("state directory", problem, "it can be written", f"check {home}")


def _of_agent(workspace: Workspace, agent: Agent, is_registered: bool) -> Finding:
    check = f"agent {agent.name}"
    if missing := environment.missing_requirement(workspace.project, agent):
        return Finding(check, False, "it can't be started", missing)
    is_on = confinement.switch_of(agent, is_registered) is not Switch.OFF
    is_confined = is_on and not support.here().problem
    starts, said = trials.of(workspace, agent, is_confined)
    if starts:
        how = "in the sandbox" if is_confined else "outside the sandbox"
        return Finding(check, True, f"it can be started, {how}{f': {said}' if said else ''}")
    hint = f"reinstall it, or correct its command: loopx agent show {agent.name}"
    if is_confined and trials.of(workspace, agent, is_confined=False).starts:
        hint = f"show it what it needs: loopx agent set {agent.name} --readable PATH"
        return Finding(check, False, f"its program starts only outside the sandbox: {said}", hint)
    return Finding(check, False, f"its program doesn't start: {said}", hint)


def _of_repositories(workspace: Workspace) -> Iterator[Finding]:
    if found := unchecked.find(workspace):
        yield Finding("repository", True, found.warning, found.suggestion.command)
    with workspace.read() as state:
        known = [
            (r, passes.troubles(state, r), check_runs.of_target(state, r))
            for r in passes.served(state)
        ]
    for repository, told, last in known:
        problem, failed = next((alert.reason for alert in told), None), check_runs.failure(last)
        if failed:
            problem = problem or f"`{failed.command}` {failed.verdict} on {repository.target}"
        try:
            Source(workspace, repository).target.newest()
        except GitError as error:
            problem = str(error)
        name, show = f"repository {repository.name}", f"loopx repo show {repository.name}"
        works, said = registering.try_forge(workspace, repository)
        if not works:
            problem, show = said, "set the forge's token, or check --forge and the remote's URL"
        if not (problem or repository.checks):
            hint = f"loopx repo set {repository.name} --check COMMAND"
            yield Finding(name, True, "it has no check, so work there goes unchecked", hint)
        else:
            yield finding(
                name, problem, "; ".join(filter(None, ["work there is checked", said])), show
            )


def of_provider(workspace: Workspace, extension: Extension) -> Finding:
    check = f"provider {extension.name}"
    try:
        said = registry.use(workspace, extension, lambda it, clean: clean(it.check()))
    except ProviderError as error:
        hint = "supply what it lacks; loopx extension list names its settings and secrets"
        return Finding(check, False, str(error), hint)
    return Finding(check, True, said)
