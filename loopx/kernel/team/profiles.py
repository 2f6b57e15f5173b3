"""How the heartbeat starts an agent. Only a person says, since it is a command that gets run."""

import os
import re
import shlex
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple
from urllib.parse import urlsplit

from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import Adapter, Agent, replace
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.team import agents, confinement, managers

_SHELL_WORDS = {"&&", "||", "|", ";", ">", ">>", "<", "&", "2>&1"}


class Profile(NamedTuple):
    """New values. None keeps one, and an empty text or a zero clears it."""

    command: str | None = None
    adapter: Adapter | None = None
    url: str | None = None
    requires_env: Sequence[str] | None = None
    timeout: timedelta | None = None
    max_runs: int | None = None
    run_cap_usd: float | None = None
    cheap_command: str | None = None
    cheap_model: str | None = None
    directory: str | None = None
    capabilities: Sequence[str] | None = None
    sandbox: confinement.Change = confinement.Change()
    max_memory: str | None = None
    max_processes: int | None = None
    acp: str | None = None
    model: str | None = None
    fallback: str | None = None
    reports_to: str | None = None


def change(tx: Transaction, name: str, new: Profile) -> Agent:
    tx.actor.require_person("set how an agent is run")
    return store(tx, name, new)


def store(tx: Transaction, name: str, new: Profile) -> Agent:
    agent = _started_by(agents.require_active(tx, name), new)
    if new.cheap_command is not None or new.cheap_model is not None:
        if new.cheap_command and new.cheap_model:
            raise BadInput("give --cheap-command or --cheap-model, not both")
        model = limits.token(new.cheap_model, "the model") if new.cheap_model else None
        agent = replace(agent, cheap_command=_words(new.cheap_command), cheap_model=model)
    if new.cheap_model and not agent.adapter:
        raise BadInput("--cheap-model needs an --adapter", "for a command, use --cheap-command")
    if new.requires_env is not None:
        agent = replace(agent, requires_env=limits.variables(new.requires_env, "--requires-env"))
    if new.capabilities is not None:
        agent = replace(agent, capabilities=agents.parse_capabilities(new.capabilities))
    if new.max_runs is not None:
        agent = replace(agent, max_runs=limits.number(new.max_runs, "--max-runs", least=1))
    if new.run_cap_usd is not None:
        agent = replace(agent, run_cap_usd=limits.dollars(new.run_cap_usd, "the cap") or None)
    if new.directory is not None:
        agent = replace(agent, directory=os.path.realpath(new.directory) if new.directory else None)
    if new.max_memory is not None:
        is_limit = new.max_memory not in ("", "0")
        agent = replace(agent, max_memory=limits.parse_size(new.max_memory) if is_limit else None)
    if new.max_processes is not None:
        agent = replace(
            agent, max_processes=limits.number(new.max_processes, "--max-processes") or None
        )
    if new.model is not None:
        agent = replace(agent, model=limits.token(new.model, "the model") if new.model else None)
    if new.model and not agent.adapter:
        raise BadInput("--model needs an --adapter, or --acp", "name the model in the command")
    if new.fallback is not None:
        agent = replace(agent, fallback=_fallback(tx, name, new.fallback) if new.fallback else None)
    if new.reports_to is not None:
        agent = managers.with_manager(tx, agent, new.reports_to)
    sandbox = confinement.changed(agent.sandbox, new.sandbox)
    return tx.put(replace(agent, timeout=new.timeout or agent.timeout, sandbox=sandbox))


def _fallback(state: State, name: str, other: str) -> str:
    if other == name:
        raise BadInput(f"agent {name} can't be its own fallback")
    return agents.require_active(state, other).name


def _started_by(agent: Agent, new: Profile) -> Agent:
    """The ways replace each other. An adapter may take a command, as its program."""
    if new.acp is not None:
        if new.command or new.adapter:
            raise BadInput("--acp takes the place of --command and --adapter")
        new = new._replace(command=new.acp, adapter=Adapter.ACP if new.acp else None)
    if (new.command, new.adapter, new.url) == (None, None, None):
        return agent
    if new.url and (new.command or new.adapter):
        raise BadInput("an agent has a --url, or a --command or --adapter, not both")
    url, words = _url(new.url) if new.url else None, _words(new.command)
    adapter = new.adapter or (agent.adapter if _is_same_program(agent, words) else None)
    if adapter is Adapter.ACP and not words:
        raise BadInput("say which program speaks the protocol", "give --acp COMMAND")
    model = agent.model if adapter is agent.adapter else None
    return replace(agent, command=words, adapter=adapter, url=url, model=model)


def _is_same_program(agent: Agent, words: Sequence[str]) -> bool:
    """Then a new command only gives the adapter's program other options."""
    if not (agent.adapter and words):
        return False
    name = agent.adapter.partition("-")[0]
    return words[:1] == agent.command[:1] or any(
        name in word.rpartition("/")[2] for word in words[:3]
    )


def _words(command: str | None) -> tuple[str, ...]:
    try:
        words = shlex.split(limits.text(command or "", "the command"))
    except ValueError as error:
        raise BadInput(f"the command can't be split into words: {error}") from None
    if words and (
        _SHELL_WORDS & {*shlex.split(command or "", posix=False)} or re.match(r"\w+=", words[0])
    ):
        raise BadInput(
            "the command runs without a shell, so it can't use pipes, redirections or VAR=value",
            "put it in a script, or use: sh -c '...'",
        )
    return tuple(words)


def _url(url: str) -> str:
    try:
        parts = urlsplit(limits.token(url, "the URL"))
        is_http = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_http = False
    if not is_http:
        raise BadInput("the URL is not an http or https address")
    if "@" in parts.netloc:
        raise BadInput(
            "the URL holds credentials, and those are never stored", "set LOOPX_HOOK_TOKEN"
        )
    return parts.geturl()
