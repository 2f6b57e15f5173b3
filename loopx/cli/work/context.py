"""The command that briefs an agent."""

from pathlib import Path

from loopx.cli.framework import options, output
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.extensions import memories
from loopx.views import context

commands = Commands()


@commands.add("context")
def show(call: Call, todo_id: options.TodoId, directory: options.Directory = ".") -> Reply:
    """Print what a fresh agent needs to take up a todo, as Markdown."""
    recalled, problems = memories.for_context(call.workspace, todo_id, Path(directory))
    for problem in problems:
        output.warn(problem)
    with call.read() as state:
        found = context.of(state, todo_id, recalled)
    return Reply(found.fields(), found.markdown())
