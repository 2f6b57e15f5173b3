"""The command that an MCP client starts."""

import signal
import sys
from importlib.util import find_spec
from typing import Annotated

from typer import Option

from loopx.cli.framework import output
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.kernel.model.errors import missing_extra

commands = Commands()

Project = Annotated[
    str, Option("--dir", metavar="DIR", help="The project, if the client starts this elsewhere.")
]


@commands.add("mcp")
def serve(call: Call, directory: Project = ".") -> Reply:
    """Serve one agent's tools to an MCP client, on standard input and output.

    Name the agent with --agent. The server never acts as a person.
    """
    if not (find_spec("mcp") and find_spec("mcp_types")):  # only version 2 has the second
        raise missing_extra("loopx mcp", "mcp")
    from loopx.mcp import server, tools

    if sys.stdin.isatty():
        output.warn("this is for an MCP client to start; Ctrl-C ends it")
    # Python's own handler would wait for the thread that reads stdin. A commit is safe to cut off.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    server.serve(tools.Tools(call.actor, directory))
    call.as_json = False  # standard output was the protocol's
    return Reply({}, [])
