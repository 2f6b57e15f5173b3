"""Commands about the workspace's settings."""

from typing import Annotated

from typer import Argument

from loopx.cli.framework import output
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.kernel.model import settings

commands = Commands({"config": "Read and change the numbers in the rules."})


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
