"""The public surface as facts: pairs of a subject and one thing that is true of it.

A fact is worded so that an addition leaves it true, and a removal or a change doesn't.
"""

import ast
import asyncio
import inspect
from enum import Enum
from importlib import import_module
from pathlib import Path

from mcp import Client

from loopx.cli import app
from loopx.dashboard import server as dashboard
from loopx.kernel.model import errors
from loopx.kernel.model.actors import Actor
from loopx.mcp import server, tools
from loopx_state import StoreError

_EVERYWHERE = {"agent", "run", "user", "json"}
_MODULES = ("loopx", "loopx.capability", "loopx.provider")
_TYPES = {dict: "object", list: "list", str: "string", bool: "boolean", type(None): "null"}
_OPAQUE = {"commits[].rows", "schema", "schemas.children", "schemas.outcomes", "schemas.proposals"}
"""What is below these is named by the store's ledgers, or by JSON Schema."""


def commands(group=None, path="loopx"):
    group = group or app.root()
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if hasattr(command, "list_commands"):
            yield from commands(command, f"{path} {name}")
        else:
            yield f"{path} {name}", command


def command_line():
    shared = []
    for path, command in commands():
        required, common = [], set()
        arguments = [param for param in command.params if param.param_type_name == "argument"]
        for param in command.params:
            is_argument = param in arguments
            name = f"argument {arguments.index(param) + 1}" if is_argument else param.opts[0]
            if param.required:
                required.append(name)
            facts = [f"takes {name}{fact}" for fact in _parameter(param)]
            if param.name in _EVERYWHERE:
                common.update(facts)
            else:
                yield from ((path, fact) for fact in facts)
        shared.append(common)
        yield path, f"requires {', '.join(sorted(required)) or 'nothing'}"
    yield from (("every command", fact) for fact in set.intersection(*shared))


def _parameter(param):
    choices = getattr(param.type, "choices", ())
    kind = "flag" if getattr(param, "is_flag", False) else "choice" if choices else param.type.name
    yield f": {kind}"
    yield from (f" {getattr(choice, 'value', choice)}" for choice in choices)
    yield from (f", also as {alias}" for alias in [*param.opts[1:], *param.secondary_opts])
    if param.multiple or param.nargs == -1:
        yield ", many times"
    if param.default:
        yield f", by default {param.default}"


def keys(value, path=""):
    """Every key in a JSON value, with its type."""
    if path:
        yield f"{path}: {_TYPES.get(type(value), 'number')}"
    if isinstance(value, dict) and path not in _OPAQUE:
        for key, inner in value.items():
            yield from keys(inner, f"{path}.{key}".removeprefix("."))
    elif isinstance(value, list):
        for inner in value:
            yield from keys(inner, f"{path}[]")


def error_codes():
    """Those that a class or a `raise` spells out. The scenario meets the others."""
    kinds = {
        name: kind
        for name, kind in vars(errors).items()
        if isinstance(kind, type) and issubclass(kind, errors.LoopxError)
    }
    exits = [(kind.code, kind.exit_code) for kind in kinds.values()]
    exits += [(kind.code, errors.StoreFailure.exit_code) for kind in StoreError.__subclasses__()]
    for package in ("loopx", "loopx_issue_fix"):
        for file in Path(import_module(package).__file__).parent.rglob("*.py"):
            for node in ast.walk(ast.parse(file.read_bytes())):
                if isinstance(node, ast.Call) and (kind := kinds.get(getattr(node.func, "id", ""))):
                    given = [*node.args[2:], *(k.value for k in node.keywords if k.arg == "code")]
                    codes = (code.value for code in given if isinstance(code, ast.Constant))
                    exits += [(code, kind.exit_code) for code in codes]
    return (error(code, exit) for code, exit in exits)


def error(code, exit):
    return "errors", f"{code} exits {exit}"


def mcp_tools():
    async def listed():
        async with Client(server.build(tools.Tools(Actor("ada"), "."))) as client:
            return (await client.list_tools()).tools

    for tool in asyncio.run(listed()):
        subject, schema = f"mcp {tool.name}", tool.input_schema
        yield subject, f"requires {', '.join(sorted(schema.get('required', ()))) or 'nothing'}"
        for name, field in schema["properties"].items():
            yield subject, f"takes {name}: {field['type']}"
            yield from ((subject, f"takes {name} {choice}") for choice in field.get("enum", ()))


def dashboard_routes():
    for route in dashboard.application(None, None).routes:
        yield from (("dashboard", f"{method} {route.path}") for method in route.methods)


def python_names():
    for module in map(import_module, _MODULES):
        for name in module.__all__:
            yield f"python {module.__name__}", name
            for fact in _described(name, getattr(module, name)):
                yield f"python {module.__name__}", fact


def _described(name, thing):
    if inspect.isfunction(thing):
        yield from _signature(name, thing)
    elif inspect.isclass(thing):
        ours = [base for base in thing.__mro__ if base.__module__.startswith("loopx")]
        yield from (
            f"{name} is a {base.__name__}" for base in ours[1:] if issubclass(base, Exception)
        )
        if ours and not issubclass(thing, Exception | Enum):
            yield from _signature(name, thing)
        own = {member for base in ours for member in (*vars(base), *inspect.get_annotations(base))}
        for member in (member for member in own if not member.startswith(("_", "model_"))):
            yield f"{name}.{member}"
            if callable(method := getattr(thing, member, None)):
                yield from _signature(f"{name}.{member}", method)


def _signature(name, function):
    given = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    starred = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    required = [p.name for p in given if p.default is p.empty and p.kind not in starred]
    yield f"{name}() requires {', '.join(required) or 'nothing'}"
    for number, p in enumerate(given, 1):
        place = "by name" if p.kind is p.KEYWORD_ONLY else f"in place {number}"
        yield f"{name}() takes {p.name} {place}"
