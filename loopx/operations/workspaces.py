"""Starting a workspace, filling one from a backup, and repairing one."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, NamedTuple

from loopx.git import exclude
from loopx.kernel import location, store_url, workspace
from loopx.kernel.model.errors import Conflict, NotFound, Refused
from loopx.kernel.model.records import Adapter, Agent, Goal
from loopx.kernel.model.state import Transaction
from loopx.kernel.team import agents, goals, profiles
from loopx.operations.caller import Caller
from loopx_state import Faulty, Verified

if TYPE_CHECKING:
    from loopx_state.address import Address
    from loopx_state.backups import Backup


class Started(NamedTuple):
    is_new: bool
    goal: Goal | None
    agents: list[Agent]


def require_founder(caller: Caller, is_new: bool, action: str) -> None:
    """Whoever starts a workspace sets it up, even unnamed: it has no agent yet to be taken for."""
    if is_new:
        caller.actor.refuse_agent(action)
    else:
        caller.actor.require_person(action)


def start(
    caller: Caller,
    server: "Address | None",
    mission: str | None,
    team: Mapping[str, Adapter | None],
) -> Started:
    """Make the store unless there is one, and add what is named. Nothing is overwritten."""
    adds = mission is not None or bool(team)
    if adds and caller.actor.is_agent:
        hint = "--agent and LOOPX_AGENT say who is acting; --agent-name names an agent to add"
        raise Refused("an agent may not add a mission or an agent", hint, "not_for_agents")
    home = location.find() if store_url.named() and not server else location.for_init()
    if server:
        store_url.require_free(home, server)
    caller.workspace = workspace.at(home, server)
    caller.changed = is_new = caller.workspace.create(caller.actor)
    with caller.read():  # an existing store has to be whole
        if server:
            store_url.note(home, server)
        exclude.hide_from_git(home)
    if not adds:
        return Started(is_new, None, [])
    with caller.transaction() as tx:
        goal = None if mission is None else goals.add(tx, mission)
        return Started(is_new, goal, hire(caller, tx, is_new, team))


def hire(
    caller: Caller, tx: Transaction, is_new: bool, team: Mapping[str, Adapter | None]
) -> list[Agent]:
    """An agent that has a way to be started keeps it."""
    for name, adapter in team.items():
        agent = tx.get(Agent, name) or agents.add(tx, name)
        if adapter and not agent.is_startable:
            require_founder(caller, is_new, "set how an agent is run")
            profiles.store(tx, name, profiles.Profile(adapter=adapter))
    return [tx.require(Agent, name) for name in team]


def restore(caller: Caller, backup: AbstractContextManager["Backup"]) -> Verified:
    """Into the workspace that is here, if that is empty, or else into a new one."""
    caller.actor.require_person("restore a backup")
    try:
        home = location.find()
    except NotFound:
        home = location.for_init()
    caller.workspace = workspace.at(home)
    with backup as opened:
        found = caller.workspace.store.restore(opened)
    if not found:
        hint = "start an empty one, in another directory or database: loopx init"
        raise Conflict(f"{caller.workspace.store.name} has a history of its own", hint, "not_empty")
    caller.changed = True
    with caller.read():  # builds the index now, while someone watches
        exclude.hide_from_git(home)
    return found


def repair(caller: Caller) -> tuple[Faulty | None, Verified]:
    """Go back to the last good commit. Returns what was wrong, and what is left."""
    caller.actor.require_person("repair a store")
    fault = caller.workspace.store.repair(caller.actor.checked().fields(), "verify --repair")
    caller.changed = fault is not None
    return fault, caller.workspace.store.verify()
