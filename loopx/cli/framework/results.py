"""What commands say about a repository, and the results of its checks."""

from collections.abc import Sequence

from loopx.cli.framework import output
from loopx.cli.framework.calls import Call
from loopx.kernel.model import repositories
from loopx.kernel.model.errors import OutsideFailure
from loopx.kernel.model.records import CheckResult, Repository, Severity
from loopx.kernel.model.state import State
from loopx.kernel.notices import alerts
from loopx.operations import registering, unconfined
from loopx.views import serializers

_AFTER_A_FAILURE = """\
That was in a fresh clone of {target}. Until it passes, only work that fixes it will land.
  If the command is wrong:        loopx repo set {name} --check COMMAND
  If it needs things installed:   loopx repo set {name} --setup COMMAND
A set-up installs inside the clone, as `npm ci` or `python3 -m venv .venv && .venv/bin/pip ...` do.
To let it use other files: loopx repo set --help"""


def lines(results: Sequence[CheckResult]) -> list[str]:
    shown = []
    for result in results:
        mark = "ok  " if result.passed else "FAIL"
        shown.append(f"{mark}  {result.command} ({result.verdict}, {result.seconds:.1f} s)")
        shown += [] if result.passed else output.quoted(result.tail)
    return shown


def fields(results: Sequence[CheckResult]) -> dict[str, object]:
    return {
        "passed": all(result.passed for result in results),
        "checks": [serializers.check(result) for result in results],
    }


def shape(call: Call, repository: Repository) -> serializers.Shape:
    with call.read() as state:
        return serializers.repository(repository, repositories.directory(state, repository))


def first_try(call: Call, repository: Repository) -> tuple[dict[str, object], list[str]]:
    """Run the checks of a repository whose commands are new, and say how that went."""
    results = registering.try_out(call.workspace, repository)
    name, target, told = repository.name, repository.target, lines(results)
    if not all(result.passed for result in results):
        told += _AFTER_A_FAILURE.format(name=name, target=target).splitlines()
    elif not repository.checks:
        told.append(f"It has no check yet: loopx repo set {name} --check COMMAND")
    if lack := unconfined.find(call.workspace):
        told.append(f"Note: {lack.warning}. To fix it: {lack.mend}")
    return fields(results), told


def forge_refusal(state: State) -> OutsideFailure | None:
    """What only a person can put right, such as a missing token. An outage passes by itself."""
    for alert in alerts.all_open(state, alerts.About.FORGE.subject()):
        if alert.severity is Severity.HIGH:
            return OutsideFailure(alert.reason, "loopx doctor")
    return None


def destination(repository: Repository) -> str:
    if repository.land == "none":
        return f"Work is checked against {repository.target}, and left on its branch"
    remote = f" of {repository.remote}" if repository.remote else ""
    if repository.land == "pr":
        return f"Work that passes its checks gets a pull request to {repository.target}{remote}"
    return f"Work that passes its checks lands on {repository.target}{remote}"
