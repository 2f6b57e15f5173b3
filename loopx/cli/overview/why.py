"""The command that explains one todo."""

from shutil import get_terminal_size

from loopx.cli.framework import options
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.views import why

commands = Commands()


@commands.add("why")
def explain(call: Call, todo_id: options.TodoId) -> Reply:
    """Say why a todo is or isn't moving, and what would get it going."""
    with call.read() as state:
        found = why.of(state, todo_id)
    return Reply(found.fields(), found.lines(max(get_terminal_size().columns, 40)))
