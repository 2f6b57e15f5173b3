"""The commands that show the workspace as a page: live, or as one file."""

import webbrowser
from importlib.util import find_spec
from threading import Thread
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from loopx.cli.framework import capabilities, options, output, saving
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.kernel.model.errors import missing_extra
from loopx.kernel.model.records import Goal
from loopx.views.text import encodable

if TYPE_CHECKING:
    from loopx.dashboard.pages import Site

commands = Commands()


@commands.add("dashboard")
def serve(
    call: Call,
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 7433,
    browse: Annotated[bool, Option("--open", help="Open it in a browser.")] = False,
    goal: options.Goal = None,
    limit: options.Limit = options.LIMIT,
) -> Reply:
    """Serve a live, read-only page to this machine, until Ctrl-C."""
    site = _site(call, limit, "starlette", "uvicorn")
    from loopx.dashboard import server

    with call.read() as state:
        query = "" if goal is None else f"?goal={state.require(Goal, goal).key}"
    with server.listen(port) as listener:
        url = server.address(listener) + query
        with output.printing():
            output.answer(call, Reply({"url": url}, [f"The dashboard is at {url} until Ctrl-C"]))
        if browse:  # a browser in the terminal returns only when it is closed
            Thread(target=webbrowser.open, args=[url], daemon=True).start()
        server.serve(call.workspace, site, listener)
    raise Exit  # it has answered already


@commands.add("report")
def report(
    call: Call,
    html: Annotated[str, Option("--html", metavar="FILE", help="Where to write it; - is stdout.")],
    goal: options.Goal = None,
    limit: options.Limit = options.LIMIT,
) -> Reply:
    """Write the dashboard as one file, which needs no server and no network."""
    site = _site(call, limit)
    with call.read() as state:
        page = site.report(state, goal).encode()
    reply = Reply({"file": html, "bytes": len(page)}, [f"Wrote {html} ({len(page) // 1024:,} KB)"])
    return saving.saved(call, html, page, reply, replace=True)


def _site(call: Call, limit: int, *needed: str) -> "Site":
    if not all(map(find_spec, ("jinja2", *needed))):
        raise missing_extra(f"loopx {call.name}", "dashboard")
    from loopx.dashboard.pages import Site

    return Site(encodable(call.project.name), capabilities.panels(), limit)
