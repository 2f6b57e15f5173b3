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
    """Check the installation and the workspace. Exit 1 if something needs mending."""
    findings = list(doctor.of_programs())
    for name, loaded in capabilities.load_each():
        mend = "reinstall or uninstall its package"
        problem = f"it can't be loaded: {loaded}" if isinstance(loaded, str) else None
        findings.append(doctor.finding(f"capability {name}", problem, "it loads", mend))
    try:
        for found in doctor.of_workspace(call.workspace):
            findings.append(found)
    except (NotFound, StoreError) as error:
        findings.append(Finding("workspace", False, str(error), error.hint))
    return verdict(findings, 1)


def verdict(findings: list[Finding], exit_code: int, none: str = "") -> Reply:
    lines = [] if findings else [none]
    for found in findings:
        mark = "FAIL" if not found.ok else "note" if found.hint else "ok  "
        lines.append(f"{mark}  {found.check}: {found.detail}")
        if found.hint or not found.ok:
            lines.append(f"      to mend it: {found.hint}")
    failed = [found for found in findings if not found.ok]
    fields: dict[str, object] = {"healthy": not failed, "findings": [f._asdict() for f in findings]}
    if failed and exit_code > 1:
        error = {"code": "outside_failure", "message": failed[0].detail, "hint": failed[0].hint}
        fields |= {"ok": False, "error": error}
    return Reply(fields, lines, exit_code if failed else 0)
