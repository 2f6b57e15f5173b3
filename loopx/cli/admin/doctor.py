"""The command that checks a whole installation."""

from loopx.cli.framework import capabilities
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.kernel.model.errors import NotFound
from loopx.runner import doctor
from loopx.runner.doctor import Finding
from loopx_state import StoreError

commands = Commands()


@commands.add("doctor")
def examine(call: Call) -> Reply:
    """Check the installation and the workspace. Exit 1 if something needs fixing."""
    findings = list(doctor.of_programs())
    for name, loaded in capabilities.load_each():
        hint = "reinstall or uninstall its package"
        problem = f"it can't be loaded: {loaded}" if isinstance(loaded, str) else None
        findings.append(doctor.finding(f"plug-in {name}", problem, "it loads", hint))
    try:
        for found in doctor.of_workspace(call.workspace):
            findings.append(found)
    except (NotFound, StoreError) as error:
        findings.append(Finding("workspace", False, str(error), error.hint))
    return verdict(findings)


def verdict(findings: list[Finding], none: str = "") -> Reply:
    lines = [] if findings else [none]
    for found in findings:
        mark = "FAIL" if not found.ok else "note" if found.hint else "ok  "
        lines.append(f"{mark}  {found.check}: {found.detail}")
        if found.hint or not found.ok:
            lines.append(f"      to fix it: {found.hint}")
    healthy = all(found.ok for found in findings)
    fields = {"healthy": healthy, "findings": [f._asdict() for f in findings]}
    return Reply(fields, lines, int(not healthy))
