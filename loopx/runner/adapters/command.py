"""Any program, as an agent. It gets its prompt on stdin."""

from collections.abc import Sequence

from loopx.kernel.model.records import Agent, Run, RunStatus
from loopx.kernel.work.dispatch import Outcome
from loopx.runner.adapters.protocol import Invocation, Launch, Login, Supervisor
from loopx.runner.adapters.transcript import Transcript


class Command:
    """The adapters of the programs that loopx knows add their arguments and read their events."""

    login = Login()
    program = ""
    """What runs an agent that has no command of its own."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent

    def programs(self) -> list[str]:
        return [self._command(cheap)[0] for cheap in (False, True)]

    def trial(self) -> Invocation | None:
        return Invocation([*self._command(), "--version"]) if self.program else None

    def start(self, run: Run, supervisor: Supervisor) -> Outcome:
        launch = supervisor.launch()
        transcript = self._transcript(launch)
        outcome = supervisor.run_process(self._invocation(launch), transcript)
        is_lost = outcome.status is RunStatus.FAILED and not outcome.refusal
        has_begun = not transcript.has_entries or transcript.has_acted or outcome.cost_usd
        if launch.session and is_lost and not has_begun:
            afresh = launch._replace(session=None)  # the session is gone, or too long to go on
            return supervisor.run_process(self._invocation(afresh), self._transcript(afresh))
        return outcome

    def _invocation(self, launch: Launch) -> Invocation:
        return Invocation(self._command(launch.run.status_only))

    def _transcript(self, launch: Launch) -> Transcript:
        return Transcript()

    def _command(self, cheap: bool = False) -> Sequence[str]:
        if cheap and self._agent.cheap_command:
            return self._agent.cheap_command
        return self._agent.command or [self.program]

    def _model(self, run: Run) -> str | None:
        if run.status_only and self._agent.cheap_command:
            return None
        return (run.status_only and self._agent.cheap_model) or self._agent.model


def option(name: str, value: object) -> list[str]:
    return [name, str(value)] if value else []


def sets(command: Sequence[str], *names: str) -> bool:
    """Whether a person's command has one of these options or keys. Then theirs is the one."""
    return any(part.strip() in names for word in command for part in word.split("=")[:2])
