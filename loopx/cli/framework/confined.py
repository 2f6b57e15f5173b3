"""The commands that a confined run may use. The kernel still judges each call as that run's."""

from typing import Any

from loopx.kernel.model.errors import NeedsPerson
from loopx.system.requester import Requester

COMMANDS = (
    *("prime", "context", "claim", "renew", "release", "guard", "check", "diff", "mcp"),
    *("done", "finalize", "handoff", "block", "unblock", "run finish", "recover"),
    *("comment", "doc put", "attach", "gate open", "review approve", "review request-changes"),
    *("todo add", "todo edit", "todo assign", "todo cancel", "todo park", "todo unpark"),
    *("todo depend", "todo undepend", "goal add", "plan propose", "plan decompose", "propose"),
    *("monitor add", "monitor arm", "monitor poll", "monitor retire", "wake ack", "watch"),
    *("issue-fix feasibility", "issue-fix comment"),
    # These only read.
    *("status", "why", "graph", "search", "thread", "doc get", "attachment", "schema"),
    *("todo list", "todo show", "goal list", "goal show", "plan show"),
    *("gate list", "authority list"),
    *("monitor list", "wake list", "recovery list", "routine list", "run list", "run show"),
    *("quota should-run", "quota show", "budget show", "repo list", "repo show"),
    *("config get", "digest"),
)


def as_run(requester: Requester, command: str, typed: dict[str, Any]) -> dict[str, Any]:
    """The values of a command, less those that would name someone else, or a thing outside."""
    if command not in COMMANDS:
        hint = "leave it to a person: they see what waits for them in their inbox"
        raise NeedsPerson(f"a run in the sandbox may not use `loopx {command}`", hint)
    fixed = {"agent": None, "user": None, "run": requester.run_id, "directory": ".", "pid": None}
    return typed | {name: value for name, value in fixed.items() if name in typed}
