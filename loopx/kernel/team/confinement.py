"""Which runs and checks are confined, and what the sandbox lets through to each."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from loopx.kernel.model import limits, repositories
from loopx.kernel.model.errors import BadInput, Refused
from loopx.kernel.model.lists import distinct
from loopx.kernel.model.records import (
    Agent,
    Extension,
    Repository,
    Run,
    Sandbox,
    Switch,
    Todo,
    replace,
)
from loopx.kernel.model.state import State
from loopx.kernel.team import agents


class Change(NamedTuple):
    """New values. None keeps one, and an empty list clears it."""

    switch: Switch | None = None
    writable: Sequence[str] | None = None
    readable: Sequence[str] | None = None
    pass_env: Sequence[str] | None = None
    no_network: bool | None = None


def changed(before: Sandbox | None, new: Change) -> Sandbox | None:
    sandbox = before or Sandbox()
    sandbox = Sandbox(
        new.switch or sandbox.switch,
        sandbox.writable if new.writable is None else _paths(new.writable),
        sandbox.readable if new.readable is None else _paths(new.readable),
        sandbox.pass_env if new.pass_env is None else _passable(new.pass_env),
        sandbox.no_network if new.no_network is None else new.no_network,
    )
    if sandbox.no_network and sandbox.switch is Switch.OFF:
        raise BadInput(
            "only the sandbox can take the network away", "add --network, or --sandbox on"
        )
    return None if sandbox == Sandbox() else sandbox


def _paths(typed: Sequence[str]) -> tuple[str, ...]:
    paths = [os.path.realpath(os.path.expanduser(limits.token(path, "a path"))) for path in typed]  # noqa: PTH111
    for path in paths:
        if not os.path.exists(path):  # noqa: PTH110 (Path's would raise)
            raise BadInput(f"{path} doesn't exist", "create it first")
        if any(
            (above / "ledgers" / "commits.jsonl").exists()
            for above in (Path(path), *Path(path).parents)
        ):
            raise BadInput(f"{path} is loopx's own state, which no sandbox shows")
    return limits.tokens(paths, "path")


def _passable(names: Sequence[str]) -> tuple[str, ...]:
    for name in (variables := limits.variables(names, "--pass-env")):
        if name.startswith("LOOPX_"):
            raise BadInput(f"{name} is loopx's own, and never enters the sandbox")
    return variables


def switch_of(agent: Agent, by_default: bool) -> Switch | None:
    """None is on, where the sandbox works."""
    sandbox = agent.sandbox or Sandbox()
    if sandbox.switch or sandbox.no_network:
        return sandbox.switch or Switch.ON
    return None if by_default and not agent.url else Switch.OFF


def of_run(state: State, agent: Agent, todo: Todo) -> Sandbox:
    """It gets what its repository's checks get too, so that it can run them."""
    by_default = bool(state.every(Repository)) and not _is_unregistered(state, todo)
    own, repository = agent.sandbox or Sandbox(), repositories.of(state, todo)
    more = (repository and repository.sandbox) or Sandbox()
    return Sandbox(
        switch_of(agent, by_default),
        own.writable + more.writable,
        own.readable + more.readable,
        own.pass_env + more.pass_env,
        own.no_network,
    )


def _is_unregistered(state: State, todo: Todo) -> bool:
    return bool(todo.is_work and todo.task_repository and not repositories.of(state, todo))


def of_checks(state: State, repository: Repository) -> Sandbox:
    """Checks run any agent's code, so beside the repository's own they get only what all have."""
    team = agents.active(state)
    started = [agent for agent in team if agent.is_startable] or team
    each = [agent.sandbox or Sandbox() for agent in started] or [Sandbox()]
    own, switches = repository.sandbox or Sandbox(), {sandbox.switch for sandbox in each}
    required = secrets(state)

    def shared(name: str) -> tuple[str, ...]:
        common = (v for v in getattr(each[0], name) if all(v in getattr(s, name) for s in each))
        return distinct(*getattr(own, name), *(v for v in common if v not in required))

    no_network = own.no_network or any(sandbox.no_network for sandbox in each)
    insists = no_network or Switch.ON in switches
    theirs = Switch.ON if insists else Switch.OFF if switches == {Switch.OFF} else None
    return Sandbox(
        own.switch or theirs, shared("writable"), shared("readable"), shared("pass_env"), no_network
    )


def require_reach(state: State, todo: Todo) -> None:
    """Runs in an unregistered repository are unconfined, so no confined one may steer them."""
    run = state.get(Run, state.actor.run)
    if run and run.confined and run.todo_id != todo.todo_id and _is_unregistered(state, todo):
        detail = f"a run in the sandbox has no say over work in {todo.task_repository}"
        raise Refused(f"{detail}, which isn't registered", "loopx repo list", "not_yours")


def within_reach(state: State, todo: Todo) -> Todo:
    """A confined run names a repository for good: it could change where a path leads."""
    run = state.get(Run, state.actor.run)
    if not (run and run.confined and todo.task_repository):
        return todo
    require_reach(state, replace(todo, todo_id=""))
    repository = repositories.of(state, todo)
    return replace(todo, task_repository=repository.name if repository else None)


def secrets(state: State) -> set[str]:
    """The variables that any agent requires."""
    return {name for agent in state.find(Agent) for name in agent.requires_env}


def forge_secrets(state: State) -> set[str]:
    return {name for repository in state.every(Repository) for name in repository.forge_secrets}


def reply_secrets(state: State) -> set[str]:
    """With one of these a run could read a person's buttons, so none gets it, even by name."""
    return {
        name for found in state.find(Extension) if found.takes_replies for name in found.secrets
    }


def withheld(state: State, agent: Agent, todo: Todo) -> set[str]:
    """Even from an unconfined run. In an unregistered repository, an agent publishes by itself."""
    named = {*agent.requires_env, *(agent.sandbox.pass_env if agent.sandbox else ())}
    of_forges = set() if _is_unregistered(state, todo) else forge_secrets(state) - named
    return of_forges | reply_secrets(state)
