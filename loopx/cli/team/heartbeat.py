"""The command that one cron line needs."""

import signal
import sys
from collections import deque
from functools import partial
from typing import Annotated

from typer import Option

from loopx.cli.framework import capabilities, moments, options, output, results
from loopx.cli.framework.calls import Call, Command, Commands, Reply
from loopx.kernel.model.actors import Actor
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import Agent, Run
from loopx.kernel.model.state import State
from loopx.kernel.model.steps import Step
from loopx.kernel.model.times import on_the_clock
from loopx.kernel.notices import alerts
from loopx.kernel.notices.alerts import About
from loopx.kernel.work import dispatch
from loopx.kernel.work.should_run import Decision
from loopx.operations import cautions
from loopx.runner.heartbeat import Heartbeat, Pollers, Until
from loopx.views import outcomes, serializers

commands = Commands()


@commands.add("heartbeat")
def heartbeat(
    call: Call,
    loop: Annotated[
        bool, Option("--loop", help="Keep going until Ctrl-C, asleep while nothing is due.")
    ] = False,
    until_idle: Annotated[
        bool, Option("--until-idle", help="Keep going until there is nothing more to start.")
    ] = False,
    until: Annotated[
        str | None,
        Option(metavar="TIME", help="Keep going, and start no run after 07:00, 8h or a date."),
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only say what would start, and what will wait for you.")
    ] = False,
    parallel: Annotated[
        int, Option(min=1, max=256, metavar="N", help="How many runs may be under way at once.")
    ] = 8,
) -> Reply:
    """Start each agent that has something to do, and land finished work.

    It also retries work whose run died, and checks the monitors that are due. By default it makes
    one pass, and prints nothing if there was nothing to do, unless at a terminal. With --agent,
    only that agent is started. It exits 7 while GitHub or Gitea refuses loopx.

    Examples:
      loopx heartbeat --dry-run
      loopx heartbeat --until 07:00
    """
    if loop and until_idle:
        raise BadInput("give --loop or --until-idle, not both")
    with call.read() as state:
        only = dispatch.only_agent(state)
        team = [agent for agent in state.find(Agent) if agent.is_startable]
        deadline, began = None if until is None else moments.deadline(until, state.now), state.now
    is_watched = sys.stdout.isatty() and not call.as_json
    if deadline and deadline <= began and (dry_run or loop or sys.stderr.isatty()):
        output.warn(
            f"{on_the_clock(deadline, began)} has passed, so no run starts. "
            "For a later day, give its date too"
        )
    if dry_run:
        from loopx.cli.team import rehearsing

        return rehearsing.reply(
            call, [a for a in team if only in (None, a.name)], parallel, deadline
        )
    for caution in cautions.find(call.workspace) if is_watched else ():
        output.warn(caution.line)
    if deadline and deadline > began and is_watched:
        print(f"No run starts after {on_the_clock(deadline, began)}")
    reporter = _StepReporter(call)
    beating = Heartbeat(
        call.workspace, parallel, only, partial(_pollers, call), call._for_runs, reporter.tell
    )
    by_default = Until.NOTHING_OPEN if deadline else Until.ONE_BEAT
    stop = beating.run(
        Until.STOPPED if loop else Until.IDLE if until_idle else by_default, deadline
    )
    call.changed = beating.changed
    idle = "Nothing to do" if team else "No agent has a command yet: loopx agent set --help"
    lines = [idle] if is_watched and not beating.changed else []
    if is_watched and beating.changed and (until_idle or deadline) and not stop:
        lines = ["Nothing more can start. For what happened: loopx digest"]
    with call.read() as state:
        told = alerts.all_open(state, About.FORGE.subject())
        refusal = None if loop else results.forge_refusal(state)
        fields = reporter.fields(state) | ({"until": deadline} if deadline else {})
        if deadline and began < deadline <= state.now:
            lines = [
                f"The time was up at {deadline.astimezone():%H:%M}. For what happened: loopx digest"
            ]
    lines += [alert.reason for alert in told if not reporter.has_said(alert.reason)]
    fields |= {"problems": [alert.reason for alert in told]} if told else {}
    reply = output.failed(Reply(fields, lines), refusal) if refusal else Reply(fields, lines)
    return reply._replace(exit_code=output.INTERRUPTED) if stop == signal.SIGINT else reply


def _pollers(call: Call) -> Pollers:
    def poll(kind: str, command: Command, actor: Actor) -> None:
        polling = Call(f"heartbeat {kind}", actor, as_json=True)
        polling.workspace = call.workspace
        command(polling)

    found = (
        poller for installed in capabilities.installed() for poller in installed.pollers.items()
    )
    return {kind: partial(poll, kind, command) for kind, command in found}


class _StepReporter:
    """Says what happens as it happens, and remembers no more than a list shows."""

    def __init__(self, call: Call) -> None:
        self._call, self._started = call, 0
        self._steps: deque[Step] = deque(maxlen=options.LIMIT)
        self._runs: dict[str, Run] = {}

    def tell(self, event: Step | Run) -> None:
        if isinstance(event, Step):
            self._steps.append(event)
        else:
            self._started += not event.ended_at
            self._runs = dict([*(self._runs | {event.run_id: event}).items()][-options.LIMIT :])
        if not self._call.as_json:
            output.say(event.line if isinstance(event, Step) else self._line(event))

    def _line(self, run: Run) -> str:
        subject = f"{run.todo_id}: {run.agent}'s run {run.run_id}"
        if not run.ended_at:
            cause = "" if run.reason == Decision.ADVANCE else f" ({run.reason.replace('_', ' ')})"
            return f"{subject} started{cause}"
        with self._call.read() as state:
            return f"{subject} is over: {outcomes.of_run(state, run)}"

    def has_said(self, words: str) -> bool:
        return any(step.detail == words for step in self._steps)

    def fields(self, state: State) -> dict[str, object]:
        return {
            "started": self._started,
            "runs": [outcomes.shape(state, run) for run in self._runs.values()],
            "steps": [serializers.filled(step) for step in self._steps],
        }
