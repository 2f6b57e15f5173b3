"""The tools on the SDK's server: their schemas, their arguments and their answers."""

import asyncio
import inspect
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from typing import Any

from mcp import MCPError, types
from mcp.server import Server
from mcp.server.stdio import stdio_server
from pydantic import BaseModel, ConfigDict, create_model

from loopx.kernel.model.errors import LoopxError
from loopx.mcp.tools import INSTRUCTIONS, READING, WRITING, Tools
from loopx.system import inputs, requester
from loopx.views.serializers import Shape
from loopx.views.text import dumps, failure


class _Tool:
    def __init__(self, function: Callable[..., Shape | str]) -> None:
        self._function, self._name = function, function.__name__
        parameters: dict[str, Any] = {
            name: (given.annotation, ... if given.default is given.empty else given.default)
            for name, given in inspect.signature(function).parameters.items()
        }
        # A misspelt argument is refused: ignored, it would turn a claim of one todo into any.
        config = ConfigDict(extra="forbid")
        self._arguments: type[BaseModel] = create_model(self._name, __config__=config, **parameters)

    def described(self) -> types.Tool:
        schema = self._arguments.model_json_schema()
        del schema["title"]
        schema["properties"] = {name: _bare(field) for name, field in schema["properties"].items()}
        # Unless told otherwise, a client takes a tool to destroy things in the outside world.
        hints = types.ToolAnnotations(read_only_hint=True, open_world_hint=False)
        if self._name in WRITING:
            hints = types.ToolAnnotations(destructive_hint=False, open_world_hint=False)
        return types.Tool(
            name=self._name,
            description=" ".join((self._function.__doc__ or "").split()),
            input_schema=schema,
            annotations=hints,
        )

    def call(self, arguments: dict[str, Any]) -> types.CallToolResult:
        if requester.current:
            requester.current.pace()
        given = {name: value for name, value in arguments.items() if value is not None}
        try:
            answer = self._function(**dict(inputs.validate(self._arguments, given, self._name)))
        except LoopxError as error:
            return _result(dumps(failure(error)).decode(), is_error=True)
        return _result(answer if isinstance(answer, str) else dumps({"ok": True} | answer).decode())


def _bare(field: Shape) -> Shape:
    """Only the type. Pydantic's titles, defaults and nulls would be half of the schemas."""
    typed = field.get("anyOf", [field])[0]
    return {key: value for key, value in typed.items() if key not in ("title", "default")}


def _result(text: str, is_error: bool = False) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)


def build(tools: Tools) -> Server[Any]:
    by_name = {name: _Tool(getattr(tools, name)) for name in (*READING, *WRITING)}
    # One thread keeps one connection to the store, and a wait for the lock holds up no ping.
    worker = ThreadPoolExecutor(1)

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool.described() for tool in by_name.values()])

    async def call_tool(_: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        if params.name not in by_name:
            raise MCPError(types.INVALID_PARAMS, f"there is no tool {params.name[:80]!r}")
        call = worker.submit(by_name[params.name].call, params.arguments or {})
        return await asyncio.wrap_future(call)

    return Server(
        "loopx",
        version=version("loopx"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def serve(tools: Tools) -> None:
    """Until the client closes standard input."""

    async def run(server: Server[Any]) -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    asyncio.run(run(build(tools)))
