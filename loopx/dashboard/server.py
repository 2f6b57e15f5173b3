"""The dashboard's server.

A store belongs to one thread. So pages are drawn by coroutines that never wait, and what may take
long, a write or a diff, gets a thread with a store of its own.
"""

import os
import socket
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from typing import TypeVar

import uvicorn
from markupsafe import Markup
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from loopx.dashboard import actions, pages
from loopx.dashboard.access import LOOPBACK, Access
from loopx.dashboard.pages import Site, Visit
from loopx.dashboard.rendering import POLICY
from loopx.kernel import workspace as workspaces
from loopx.kernel.model import limits
from loopx.kernel.model.actors import Actor
from loopx.kernel.model.errors import BadInput, Conflict, LoopxError, NotFound, Refused
from loopx.kernel.model.records import Run
from loopx.kernel.model.state import State
from loopx.kernel.workspace import Workspace
from loopx.operations import delivering
from loopx.operations.caller import Caller
from loopx.runner import logs
from loopx.views.text import failure

T = TypeVar("T")
Endpoint = Callable[[Request], Awaitable[Response]]

_STALE_SECONDS = 10
"""Runs are lost and times come without any commit, so a page also goes out of date with age."""
_HEADERS = {
    "Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_CODES = {BadInput: 400, Refused: 403, NotFound: 404, Conflict: 409}
_PAGES = {
    "/": Visit.overview,
    "/inbox": Visit.inbox,
    "/todos": Visit.todos,
    "/goals": Visit.goals,
    "/runs": Visit.runs,
    "/digest": Visit.digest,
    "/table": Visit.table,
}
_PANELS: dict[str, Callable[[Visit], Markup]] = {
    "/todo": Visit.todo,  # its id is in the query, since in a path `..` is no id
    "/run": Visit.run,
    "/new": Visit.new,
}


class _Endpoints:
    def __init__(self, workspace: Workspace, site: Site, access: Access) -> None:
        self._workspace, self._site, self._access = workspace, site, access
        self._actor = Actor(user=access.user)

    def guarded(self, endpoint: Endpoint) -> Endpoint:
        async def respond(request: Request) -> Response:
            if not self._access.knows(request.headers):
                hint = "This is not one of the dashboard's names. Add it with --allow-host NAME."
                return PlainTextResponse(hint, 400, _HEADERS)
            try:
                response = await endpoint(request)
            except LoopxError as error:
                response = self._failure(request, error)
            may_write = "yes" if self._access.has_secret(request.headers) else "no"
            response.headers.update(_HEADERS | {"Loopx-May-Write": may_write})
            return response

        return respond

    def _failure(self, request: Request, error: LoopxError) -> Response:
        code = next((code for kind, code in _CODES.items() if isinstance(error, kind)), 503)
        if request.method != "POST":
            return HTMLResponse(self._site.failure(error), code)
        return JSONResponse(failure(error), code)

    async def show(self, request: Request) -> Response:
        path, query = request.scope["path"], request.query_params
        self._access.require_reader(request.headers, is_private=path == "/run")
        with self._workspace.read(self._actor) as state:
            version = _version(state, query.get("id") if path == "/run" else None)
            if request.headers.get("If-None-Match") == version:
                return Response(None, 304, {"ETag": version})
            html = (_PAGES | _PANELS)[path](Visit(self._site, state, query))
        page = self._site.page(html, version=version) if path in _PAGES else html
        return HTMLResponse(page, 200, {"ETag": version})

    async def diff(self, request: Request) -> Response:
        self._access.require_reader(request.headers, is_private=True)
        query = request.query_params

        def draw(caller: Caller) -> Markup:
            return pages.diff(delivering.diff(caller, query.get("id", ""), as_stat=False), query)

        return HTMLResponse(await self._in_thread("diff", draw))

    async def act(self, request: Request) -> Response:
        self._access.require_writer(request.headers)
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > limits.REQUEST_BYTES:
                raise BadInput(f"that is more than {limits.size_name(limits.REQUEST_BYTES)}")
        action = actions.parse(bytes(body))
        return JSONResponse({"ok": True, "told": await self._in_thread(action.action, action.take)})

    async def admit(self, request: Request) -> Response:
        return JSONResponse({"ok": True, "secret": self._access.redeem(request.headers)})

    async def _in_thread(self, name: str, work: Callable[[Caller], T]) -> T:
        def run() -> T:
            own = workspaces.at(self._workspace.home, self._workspace.server)
            with closing(own.store):
                return work(Caller(f"dashboard {name}", self._actor, own))

        return await run_in_threadpool(run)


def _version(state: State, run_id: str | None) -> str:
    written = 0
    if run := state.get(Run, run_id):
        with suppress(OSError):
            written = logs.readable(logs.file_of(state.home, run.key)).stat().st_mtime_ns
    return f'"{state.store.last.hash}-{state.now.timestamp() // _STALE_SECONDS:.0f}-{written}"'


def application(workspace: Workspace, site: Site, access: Access | None = None) -> Starlette:
    ends = _Endpoints(workspace, site, access or Access())
    routes = [Route(path, ends.guarded(ends.show)) for path in _PAGES | _PANELS]
    routes += [
        Route("/diff", ends.guarded(ends.diff)),
        Route("/act", ends.guarded(ends.act), methods=["POST"]),
        Route("/admit", ends.guarded(ends.admit), methods=["POST"]),
    ]
    return Starlette(routes=routes)


def listen(port: int, host: str = LOOPBACK) -> socket.socket:
    try:
        family, *_, where = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except (OSError, UnicodeError):
        raise BadInput(f"{host[:80]!r} is not an address of this machine") from None
    try:
        return socket.create_server(where, family=family)
    except OSError as error:
        message = f"port {port} of {host} can't be used: {os.strerror(error.errno or 0)}"
        raise Conflict(message, "loopx dashboard --port 0", "port_unavailable") from None


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def server(workspace: Workspace, site: Site, access: Access) -> uvicorn.Server:
    app = application(workspace, site, access)
    return uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="off", ws="none"))


def serve(workspace: Workspace, site: Site, access: Access, listener: socket.socket) -> None:
    with suppress(KeyboardInterrupt):
        server(workspace, site, access).run([listener])
