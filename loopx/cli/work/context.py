"""The command that briefs an agent."""

from pathlib import Path

from loopx.cli.framework import options, output
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.operations import briefing

commands = Commands()


@commands.add("context")
def show(call: Call, todo_id: options.TodoId, directory: options.Directory = ".") -> Reply:
    """Print what a fresh agent needs to take up a todo, as Markdown."""
    found = briefing.context_of(call, Path(directory), todo_id, output.warn)
    return Reply(found.fields(), found.markdown())
