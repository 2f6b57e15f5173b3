"""Which runs and checks are confined, and what the sandbox lets through to each."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from loopx.kernel.model import limits, repositories
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import Agent, Repository, Run, Sandbox, Switch, Todo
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
    """Work in another repository than the registered ones stays unconfined by default."""
    is_elsewhere = todo.is_work and todo.task_repository and not repositories.of(state, todo)
    by_default = todo.from_sandbox or bool(state.every(Repository) and not is_elsewhere)
    return replace(agent.sandbox or Sandbox(), switch=switch_of(agent, by_default))


def of_checks(state: State, repository: Repository) -> Sandbox:
    """Checks run any agent's code, so beside the repository's own they get only what all have."""
    team = agents.active(state)
    started = [agent for agent in team if agent.is_startable] or team
    each = [agent.sandbox or Sandbox() for agent in started] or [Sandbox()]
    own, switches = repository.sandbox or Sandbox(), {sandbox.switch for sandbox in each}
    secrets = {name for agent in team for name in agent.requires_env}

    def shared(name: str) -> tuple[str, ...]:
        common = (v for v in getattr(each[0], name) if all(v in getattr(s, name) for s in each))
        return tuple(dict.fromkeys((*getattr(own, name), *(v for v in common if v not in secrets))))

    no_network = own.no_network or any(sandbox.no_network for sandbox in each)
    insists = no_network or Switch.ON in switches
    theirs = Switch.ON if insists else Switch.OFF if switches == {Switch.OFF} else None
    return Sandbox(
        own.switch or theirs, shared("writable"), shared("readable"), shared("pass_env"), no_network
    )


def is_confined(state: State) -> bool:
    """Whether the caller is."""
    run = state.get(Run, state.actor.run)
    return run is not None and run.confined
