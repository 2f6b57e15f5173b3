"""The dashboard's server: two routes, both of which only read, on the loopback address."""

import os
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from loopx.dashboard.pages import POLICY, Site
from loopx.kernel.model.errors import Conflict, LoopxError, StoreFailure
from loopx.kernel.model.state import State
from loopx.kernel.workspace import Workspace

_LOOPBACK = "127.0.0.1"
_STALE_SECONDS = 10
"""Runs are lost and times come without any commit, so a page also goes out of date with age."""
_HEADERS = {
    "Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def application(workspace: Workspace, site: Site) -> Starlette:
    """The routes are coroutines that never wait, since a store belongs to one thread."""

    def respond(request: Request, render: Callable[[State, str], str]) -> Response:
        try:
            with workspace.read() as state:
                version = f'"{state.store.last.hash}-{state.now.timestamp() // _STALE_SECONDS:.0f}"'
                headers = _HEADERS | {"ETag": version}
                if request.headers.get("If-None-Match") == version:
                    return Response(None, 304, headers)
                return HTMLResponse(render(state, version), 200, headers)
        except LoopxError as error:
            code = 503 if isinstance(error, StoreFailure) else 404
            return HTMLResponse(site.failure(error), code, _HEADERS)

    async def overview(request: Request) -> Response:
        goal_id = request.query_params.get("goal") or None
        return respond(request, lambda state, version: site.live(state, goal_id, version))

    async def todo(request: Request) -> Response:
        todo_id = request.query_params.get("id", "")  # not in the path, where `..` is no id
        return respond(request, lambda state, _: site.todo(state, todo_id))

    # Another site could point a name of its own at this machine, and so be allowed to read.
    hosts = Middleware(TrustedHostMiddleware, [_LOOPBACK, "localhost"])
    return Starlette(routes=[Route("/", overview), Route("/todo", todo)], middleware=[hosts])


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        message = f"port {port} can't be used: {os.strerror(error.errno or 0)}"
        raise Conflict(message, "loopx dashboard --port 0", "port_unavailable") from None


def address(listener: socket.socket) -> str:
    return f"http://{_LOOPBACK}:{listener.getsockname()[1]}/"


def server(workspace: Workspace, site: Site) -> uvicorn.Server:
    app = application(workspace, site)
    return uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="off", ws="none"))


def serve(workspace: Workspace, site: Site, listener: socket.socket) -> None:
    with suppress(KeyboardInterrupt):
        server(workspace, site).run([listener])
