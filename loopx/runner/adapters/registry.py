"""Which adapter starts an agent."""

from pathlib import PurePath

from loopx.kernel.model import records
from loopx.runner.adapters.acp import Acp
from loopx.runner.adapters.claude_code import ClaudeCode
from loopx.runner.adapters.codex import Codex
from loopx.runner.adapters.command import Command
from loopx.runner.adapters.presets import PRESETS, Preset
from loopx.runner.adapters.protocol import Adapter
from loopx.runner.adapters.webhook import Webhook

_OWN: dict[records.Adapter, type[Command]] = {
    records.Adapter.CLAUDE_CODE: ClaudeCode,
    records.Adapter.CODEX: Codex,
}

PROGRAMS = {
    **{name: adapter.program for name, adapter in _OWN.items()},
    **{name: preset.program for name, preset in PRESETS.items()},
}


def adapter_for(agent: records.Agent) -> Adapter:
    if agent.url:
        return Webhook(agent.url)
    if agent.adapter is None:
        return Command(agent)
    if agent.adapter in _OWN:
        return _OWN[agent.adapter](agent)
    return Acp(agent, PRESETS.get(agent.adapter) or _preset_of(agent.command[0]))


def _preset_of(program: str) -> Preset:
    """A known program gets its login, though the person has spelled out how it is started."""
    known = (preset for preset in PRESETS.values() if preset.program == PurePath(program).name)
    return next(known, Preset())._replace(argument="")
