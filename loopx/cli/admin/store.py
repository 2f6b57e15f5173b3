"""Commands about the workspace's history and settings."""

from typing import Annotated

from typer import Argument, Option

from loopx.cli.framework import options, output
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.kernel.model import settings
from loopx.views import history

commands = Commands({"config": "Read and change the numbers in the rules."})


@commands.add("log")
def log(
    call: Call,
    todo: Annotated[str | None, Option("--todo", metavar="TODO", help="Only this todo's.")] = None,
    limit: options.Limit = options.LIMIT,
) -> Reply:
    """Show who did what, newest first."""
    with call.read() as state:
        entries, total = (
            history.of_todo(state, todo, limit) if todo else history.recent(state, limit)
        )
    rows = [
        (e.commit, e.at.astimezone().strftime("%Y-%m-%d %H:%M:%S"), e.by, e.command, e.summary)
        for e in entries
    ]
    lines = output.table(("COMMIT", "TIME", "BY", "COMMAND", "CHANGES"), rows, total, "")
    return Reply({"commits": [entry._asdict() for entry in entries], "total": total}, lines)


@commands.add("config get")
def get(call: Call, name: Annotated[str | None, Argument(metavar="[NAME]")] = None) -> Reply:
    """Show one setting, or all."""
    with call.read() as state:
        if name is not None:
            value = settings.text(state, name)
            return Reply({"name": name, "value": value}, [value])
        values = {name: settings.text(state, name) for name in settings.KNOWN}
    rows = [(name, value, settings.KNOWN[name].meaning) for name, value in values.items()]
    return Reply({"config": values}, output.table(("NAME", "VALUE", "MEANING"), rows, 0, ""))


@commands.add("config set")
def set_(call: Call, name: str, value: str) -> Reply:
    """Change a setting. For people only."""
    with call.transaction() as tx:
        settings.change(tx, name, value)
        value = settings.text(tx, name)
    return Reply({"name": name, "value": value}, [f"{name} is {value}"])
