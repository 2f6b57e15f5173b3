"""Which adapter starts an agent."""

from loopx.kernel.model import records
from loopx.runner.adapters.claude_code import ClaudeCode
from loopx.runner.adapters.codex import Codex
from loopx.runner.adapters.command import Command
from loopx.runner.adapters.protocol import Adapter
from loopx.runner.adapters.webhook import Webhook

_LOCAL: dict[records.Adapter | None, type[Command]] = {
    records.Adapter.CLAUDE_CODE: ClaudeCode,
    records.Adapter.CODEX: Codex,
    None: Command,
}


def adapter_for(agent: records.Agent) -> Adapter:
    return Webhook(agent.url) if agent.url else _LOCAL[agent.adapter](agent)
