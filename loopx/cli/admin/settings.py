"""Commands about the workspace's settings."""

from typing import Annotated

from typer import Argument

from loopx.cli.framework import output
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.kernel.model import settings

commands = Commands(
    {"config": "Read and change settings, such as timeouts and numbers of retries."}
)


@commands.add("config get")
def get(
    call: Call,
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="The setting's name. By default, all.")
    ] = None,
) -> Reply:
    """Show one setting, or all of them with their meanings."""
    with call.read() as state:
        if name is not None:
            value = settings.text(state, name)
            return Reply({"name": name, "value": value}, [value])
        values = {name: settings.text(state, name) for name in settings.KNOWN}
    rows = [(name, value, settings.KNOWN[name].meaning) for name, value in values.items()]
    return Reply({"config": values}, output.table(("NAME", "VALUE", "MEANING"), rows, 0, ""))


@commands.add("config set")
def set_(
    call: Call,
    name: Annotated[str, Argument(help="The setting's name, from config get.")],
    value: Annotated[str, Argument(help="Its new value.")],
) -> Reply:
    """Change a setting. For people only.

    Example:
      loopx config set lapse_after 2d --user kim
    """
    with call.transaction() as tx:
        settings.change(tx, name, value)
        value = settings.text(tx, name)
    return Reply({"name": name, "value": value}, [f"{name} is {value}"])
