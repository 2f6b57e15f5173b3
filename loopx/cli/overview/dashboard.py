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
    from loopx.dashboard.access import Access
    from loopx.dashboard.pages import Site

commands = Commands()


@commands.add("dashboard")
def serve(
    call: Call,
    port: Annotated[
        int,
        Option(min=0, max=65535, metavar="N", help="The port to listen on. 0 takes a free one."),
    ] = 7433,
    browse: Annotated[bool, Option("--open", help="Open it in a browser.")] = False,
    goal: options.OnlyGoal = None,
    limit: options.Limit = options.LIMIT,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Where to listen. By default, only to this machine.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A name by which other machines reach it. Repeatable."),
    ] = None,
) -> Reply:
    """Serve a live web page until Ctrl-C. With --user, you can answer and change things on it.

    Example:
      loopx dashboard --open --user kim
    """
    site = _site(call, limit, "starlette", "uvicorn")
    from loopx.dashboard import rendering, server
    from loopx.dashboard.access import Access

    with call.read() as state:
        query = "" if goal is None else f"?goal={state.require(Goal, goal).key}"
        access = Access(state.actor.user if call.actor.is_person else None, host, allow_host or ())
    if call.actor.user and not access.user:
        output.warn("this call comes from an agent, so the page only reads")
    with server.listen(port, host) as listener:
        rendering.prepare()
        url = server.address(listener) + query
        with output.printing():
            output.answer(call, _announced(url, access))
        if browse:  # a browser in the terminal returns only when it is closed
            opened = f"{url}#ticket={access.new_ticket()}" if access.secret else url
            Thread(target=webbrowser.open, args=[opened], daemon=True).start()
        server.serve(call.workspace, site, access, listener)
    raise Exit  # it has answered already


def _announced(url: str, access: "Access") -> Reply:
    url += f"#secret={access.secret}" if access.secret else ""
    said = (
        f"Whoever has that address acts as {access.user}, so keep it to yourself."
        if access.user
        else "It only reads. To answer on it, add --user YOUR_NAME."
    )
    return Reply({"url": url}, [f"The dashboard is at {url} until Ctrl-C", said])


@commands.add("report")
def report(
    call: Call,
    html: Annotated[str, Option("--html", metavar="FILE", help="Where to write it; - is stdout.")],
    goal: options.OnlyGoal = None,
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
