"""The command that draws goals, todos and blockers."""

from typing import Annotated, Literal

from typer import Argument, Option

from loopx.cli.framework import options
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.kernel.model.errors import BadInput
from loopx.views import graph, graph_formats

commands = Commands()

_FORMATS = {"tree": graph_formats.tree, "mermaid": graph_formats.mermaid, "dot": graph_formats.dot}


@commands.add("graph")
def draw(
    call: Call,
    todo_id: Annotated[
        str | None, Argument(metavar="[TODO]", help="Draw only what is around this todo.")
    ] = None,
    format: Annotated[
        Literal["tree", "mermaid", "dot"],
        Option(help="tree for a terminal, mermaid for Markdown, dot for Graphviz."),
    ] = "tree",
    goal: options.OnlyGoal = None,
    every: Annotated[bool, Option("--all", help="Include finished work and closed goals.")] = False,
    limit: options.Limit = options.LIMIT,
) -> Reply:
    """Draw the goals and todos, and what waits for what.

    With a todo, draw only what it waits for, what waits for it, its parents and its children.
    """
    if todo_id is not None and goal is not None:
        raise BadInput("name a todo or --goal, not both")
    with call.read() as state:
        if todo_id is None:
            found = graph.whole(state, goal, every, limit)
        else:
            found = graph.around(state, todo_id, every, limit)
    lines = list(_FORMATS[format](found))
    source = {} if format == "tree" else {format: "\n".join(lines)}
    return Reply(found.fields() | source, lines)
