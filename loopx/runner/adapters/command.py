"""Any program, as an agent. It gets its prompt on stdin."""

from collections.abc import Sequence
from pathlib import Path

from loopx.kernel.model.records import Agent, Run
from loopx.kernel.work.dispatch import Outcome
from loopx.runner.adapters.protocol import Login, Supervisor
from loopx.runner.adapters.transcript import Transcript


class Command:
    """The adapters of the programs that loopx knows add their arguments and read their events."""

    login = Login()
    _default: Sequence[str] = ()
    """The command of an agent that has none of its own."""
    _transcript: type[Transcript] = Transcript

    def __init__(self, agent: Agent) -> None:
        self._agent = agent

    def programs(self) -> list[str]:
        return [self._command(cheap)[0] for cheap in (False, True)]

    def start(self, run: Run, supervisor: Supervisor) -> Outcome:
        def command_line(directory: Path, writable: Sequence[Path] | None) -> list[str]:
            return [*self._command(run.status_only), *self._arguments(run, directory, writable)]

        return supervisor.run_process(command_line, self._transcript())

    def _command(self, cheap: bool) -> Sequence[str]:
        if cheap and self._agent.cheap_command:
            return self._agent.cheap_command
        return self._agent.command or self._default

    def _arguments(self, run: Run, directory: Path, writable: Sequence[Path] | None) -> list[str]:
        return []

    def _model_option(self, run: Run) -> list[str]:
        model = self._agent.cheap_model
        return ["--model", model] if run.status_only and model else []
