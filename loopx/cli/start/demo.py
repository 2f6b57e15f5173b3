"""A tour by real commands, in a workspace that is thrown away afterwards."""

import json
import os
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.git import checkouts
from loopx.kernel.model.errors import Conflict, LoopxError

commands = Commands()

_WIDTH = 80
_AGENTS = ("ada", "bob")
_PR = "acme/shop#12"
_PR_URL = "https://github.com/acme/shop/pull/12"


@commands.add("demo")
def demo(call: Call) -> Reply:
    """Watch two agents, a gate and a pull request, in a temporary workspace."""
    with TemporaryDirectory(prefix="loopx-demo-") as directory:
        stage = _Stage(Path(directory), aloud=not call.as_json)
        _set_up(stage)
        winner = _race(stage)
        _publish(stage, winner)
        _follow(stage, winner)
        stage.say(
            "A person sees what needs them, what runs and what is next. This workspace is "
            "deleted afterwards; `loopx init` starts your own."
        )
        stage.run("status")
    return Reply({"steps": [step._asdict() for step in stage.steps]}, [])


def _set_up(stage: "_Stage") -> None:
    stage.say(
        "loopx decides which agent may take which step. Every command below really runs, in a "
        "temporary workspace and with no network. First, a goal and two agents."
    )
    stage.run("init")
    stage.run("goal add 'Make checkout reliable' --id checkout")
    for agent in _AGENTS:
        stage.run(f"agent add {agent}")
    stage.say(
        "Three todos: a patch, a pull request that a person must allow, and release notes that "
        "wait for the merge."
    )
    stage.run("todo add 'Fix the rounding of totals' --id patch --scope 'src/**'")
    stage.run(
        "todo add 'Open the pull request' --id publish --blocked-by patch "
        "--scope 'src/**' --authority publish"
    )
    stage.run(f"todo add 'Write the release notes' --id notes --resume-when pr_merged:{_PR}")


def _race(stage: "_Stage") -> str:
    stage.say("A cron line asks whether an agent is worth starting.")
    stage.run("quota should-run --agent ada")
    stage.say("Both agents claim the patch at the same moment. Exactly one gets it.")
    claims = [f"claim patch --agent {agent} --run {agent}-1" for agent in _AGENTS]
    winner = _AGENTS[stage.race(claims)]
    stage.say(f"{winner} won, does the work, and says what shows that it is done.")
    stage.run(f"done patch --run {winner}-1 --evidence 'test_totals passes'")
    return winner


def _publish(stage: "_Stage", agent: str) -> None:
    stage.say("Publishing waits behind a gate, so the cron line now starts nobody.")
    stage.run(f"quota should-run --agent {agent}", exit_code=1)
    stage.say("Only a person can open the gate. Maria does, and the pull request goes out.")
    stage.run(f"gate approve {stage.first('gate list')} --user maria")
    stage.run(f"claim publish --agent {agent} --run {agent}-2")
    stage.run(f"done publish --run {agent}-2 --evidence opened --product {_PR}")


def _follow(stage: "_Stage", agent: str) -> None:
    def observe(name: str, state: str, head: str, conclusion: str) -> None:
        (stage.directory / name).write_text(_payload(state, head, conclusion))
        stage.run(f"pr-lifecycle --metadata-json {name} --execute-transition --agent {agent}")

    stage.say(
        "Made-up files stand in for `gh pr view --json`. While the checks run there is nothing "
        "to do, so the pull request only gets a monitor."
    )
    observe("pending.json", "OPEN", "a1" * 20, "")
    stage.say("A check fails. That is work, and it needs no second approval.")
    observe("failing.json", "OPEN", "a1" * 20, "FAILURE")
    if checkouts.create_empty(stage.directory / "shop", _PR_URL.partition("/pull/")[0]):
        stage.say(
            "The fix names its repository, so done makes sure of the checkout and its scopes."
        )
        stage.run(f"claim --agent {agent} --run {agent}-3 --dir shop")
        stage.run(f"done --run {agent}-3 --dir shop --evidence 'pushed a fix'")
    stage.say("The pull request is merged. Its monitor retires, and the release notes resume.")
    observe("merged.json", "MERGED", "b2" * 20, "SUCCESS")


def _payload(state: str, head: str, conclusion: str) -> str:
    status = "COMPLETED" if conclusion else "IN_PROGRESS"
    checks = [{"name": "test", "status": status, "conclusion": conclusion}]
    pull = {"url": _PR_URL, "state": state, "headRefOid": head, "statusCheckRollup": checks}
    return json.dumps(pull)


class _Step(NamedTuple):
    command: str
    exit_code: int
    output: str


class _Stage:
    """Runs commands as processes of their own, and shows each with what it printed."""

    def __init__(self, directory: Path, aloud: bool) -> None:
        self.directory, self._aloud = directory, aloud
        self.steps: list[_Step] = []
        # The caller's workspace, identity and repository must play no part.
        self._environment = {
            **{k: v for k, v in os.environ.items() if not k.startswith(("LOOPX_", "GIT_"))},
            "GIT_CEILING_DIRECTORIES": str(directory.parent),
            "LOOPX_HOME": str(directory / ".loopx"),
            "COLUMNS": str(_WIDTH),
            "PYTHONIOENCODING": sys.stdout.encoding if aloud else "utf-8",
        }

    def say(self, narration: str) -> None:
        lines = textwrap.wrap(narration, _WIDTH, initial_indent="# ", subsequent_indent="# ")
        self._print(["", *lines] if self.steps else lines)

    def run(self, line: str, exit_code: int = 0) -> None:
        step = self._finish(line, self._start(line))
        self._show(step)
        _expect([step], [exit_code])

    def race(self, lines: list[str]) -> int:
        """Start the commands together, and return the index of the only one that succeeds."""
        started = [self._start(line) for line in lines]
        steps = list(map(self._finish, lines, started))
        ranked = sorted(steps, key=lambda step: step.exit_code)
        for step in ranked:
            self._show(step)
        _expect(ranked, [0] + [Conflict.exit_code] * (len(steps) - 1))
        return steps.index(ranked[0])

    def first(self, listing: str) -> str:
        """Show a list of todos, and return the id of the first."""
        self.run(listing)
        _header, row, *_ = self.steps[-1].output.splitlines()
        return row.split()[0]

    def _start(self, line: str) -> "subprocess.Popen[str]":
        return subprocess.Popen(
            [sys.executable, "-m", "loopx", *shlex.split(line)],
            cwd=self.directory,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding=self._environment["PYTHONIOENCODING"],
            errors="replace",
        )

    def _finish(self, line: str, process: "subprocess.Popen[str]") -> _Step:
        output, _ = process.communicate()
        return _Step(f"loopx {line}", process.returncode, output)

    def _show(self, step: _Step) -> None:
        self.steps.append(step)
        output = [part for line in step.output.splitlines() for part in _folded(line)]
        code = [f"(exit {step.exit_code})"] if step.exit_code else []
        self._print([*_typed(step.command), *output, *code])

    def _print(self, lines: list[str]) -> None:
        if self._aloud:
            print(*lines, sep="\n", flush=True)


def _expect(steps: list[_Step], exit_codes: list[int]) -> None:
    for step, expected in zip(steps, exit_codes, strict=True):
        if step.exit_code != expected:
            raise LoopxError(
                f"the demo stopped: `{step.command}` exited with {step.exit_code}, "
                f"not {expected}: {step.output.strip()}",
                code="demo_failed",
            )


def _typed(command: str) -> list[str]:
    """The command as a shell would take it, continued before an option where it is too long."""
    first, *options = command.split(" --")
    lines = [f"$ {first}"]
    for option in options:
        if len(f"{lines[-1]} --{option} \\") > _WIDTH:
            lines[-1] += " \\"
            lines.append("   ")
        lines[-1] += f" --{option}"
    return lines


def _folded(line: str) -> list[str]:
    return textwrap.wrap(line, _WIDTH, subsequent_indent="    ", break_on_hyphens=False) or [""]
