"""Finds the command that was asked for, loads only its module, and runs it."""

import errno
import inspect
import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from loopx.cli.framework import (
    capabilities,
    confined,
    invocation,
    options,
    output,
)
from loopx.cli.framework.calls import Call, Command, Commands, Reply
from loopx.kernel.model.actors import Actor
from loopx.kernel.model.errors import (
    BadInput,
    LoopxError,
    StoreFailure,
)
from loopx_state import StoreError

_GROUPS = {
    "Get started": {
        "start.init": "init",
        "start.demo": "demo",
        "start.imports": "import",
        "start.setup": "setup",
        "start.completion": "completion",
    },
    "See where things stand": {
        "overview.status": "status",
        "overview.digest": "digest",
        "overview.why": "why",
        "overview.graph": "graph",
        "overview.search": "search",
        "overview.dashboard": "dashboard report",
    },
    "Decide": {
        "decisions.inbox": "inbox",
        "decisions.gates": "gate authority",
        "decisions.reviews": "review reward",
        "decisions.holds": "hold unhold",
    },
    "Plan the work": {
        "planning.goals": "goal",
        "planning.todos": "todo",
        "planning.plans": "plan",
        "planning.routines": "routine",
        "planning.thread": "comment thread",
        "planning.documents": "doc attach attachment",
        "planning.proposals": "propose",
        "planning.schemas": "schema",
    },
    "Run agents": {
        "team.agents": "agent mode",
        "team.budgets": "budget",
        "team.heartbeat": "heartbeat",
        "team.runs": "run",
        "team.recovery": "recover recovery watch",
    },
    "For agents": {
        "work.prime": "prime",
        "work.quota": "quota",
        "work.claims": "claim renew release",
        "work.context": "context",
        "work.done": "done guard finalize",
        "work.handoffs": "handoff block unblock",
        "work.monitors": "monitor",
        "work.wakes": "wake event",
        "work.mcp": "mcp",
    },
    "Check and land": {
        "delivery.repositories": "repo",
        "delivery.checks": "check diff",
        "delivery.landing": "land undo",
    },
    "Look after the workspace": {
        "admin.doctor": "doctor",
        "admin.log": "log",
        "admin.settings": "config",
        "admin.extensions": "extension",
        "admin.backups": "verify export restore",
    },
}
"""Under each heading of `--help`: the modules in this package, and their commands' first words."""

_MODULES = {
    word: module
    for group in _GROUPS.values()
    for module, words in group.items()
    for word in words.split()
}

_HELP = """Give AI agents a list of todos, and land the work that passes your checks.

Start with `loopx demo`, or with `loopx init` in your project. `loopx help COMMAND` explains a
command. One that is "for people only" needs --user NAME, or asks you at a terminal."""


def run(arguments: Sequence[str]) -> int:
    """Run one command line, print its answer, and return its exit code."""
    return output.watching(lambda: _run(arguments))


def _run(arguments: Sequence[str]) -> int:
    flags = arguments[: arguments.index("--")] if "--" in arguments else arguments
    as_json = "--json" in flags
    try:
        return _dispatch(arguments)
    except output.Unprinted:
        raise
    except Exception as error:
        failure = _explained(error)
        with output.printing():
            output.fail(failure, as_json)
        return failure.exit_code


@cache
def load_for_runs() -> Callable[[Sequence[str]], int]:
    """Load all that a confined run may ask for, so that each of its requests costs only a fork."""
    rare = {"propose", "schema", "plan"}  # pydantic takes longer to load than all the others
    for word in {path.split()[0] for path in confined.COMMANDS} - rare:
        next(_offering(word))
    for module in ("landing.changes", "landing.saving", "git.inspection", "sandbox.variables"):
        import_module(f"loopx.{module}")
    return run


def _dispatch(arguments: Sequence[str]) -> int:
    for argument in arguments:
        if any("\ud800" <= letter <= "\udfff" for letter in argument):
            raise BadInput(f"the argument {argument[:80]!a} is not valid UTF-8")
    if list(arguments) == ["--version"]:
        from importlib.metadata import version

        print("loopx", version("loopx"), flush=True)
        return 0
    if len(arguments) == 3 and arguments[0] == "__complete":
        from loopx.cli.start import completing

        return completing.answer(root(), *arguments[1:])
    code = root().main(list(arguments), "loopx", standalone_mode=False)
    return int(code or 0)


def _explained(error: Exception) -> LoopxError:
    if isinstance(error, LoopxError):
        return error
    if isinstance(error, typer.TyperException):
        from loopx.cli.framework import suggestions

        return suggestions.for_usage(error)
    if isinstance(error, StoreError):
        return StoreFailure.of(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        message = f"{error.filename or 'a file'} can't be written: {error.strerror}"
        return StoreFailure(message, "make room on the disk, and try again")
    if os.environ.get("LOOPX_DEBUG"):
        raise error
    return LoopxError(
        f"loopx has a bug: {type(error).__name__}: {error}",
        "run it again with LOOPX_DEBUG=1, and report the traceback",
    )


def root() -> "_Group":
    return _Group("", _HELP)


class _Group(TyperGroup):
    """The commands under one path. None is built until it is asked for."""

    def __init__(self, path: str, help: str, commands: Commands | None = None) -> None:
        super().__init__(
            name=path.rpartition(" ")[2] or "loopx",
            help=_with_examples(help),
            short_help=_summary(help),
            rich_markup_mode=None,
            context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
        )
        self._prefix, self._commands = f"{path} ".lstrip(), commands

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if args[:1] in ([], ["help"]):
            args = [*(word for word in args if word != "help"), "--help"]
        return super().parse_args(ctx, args)

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str | None, Any, list[str]]:
        if command := self.get_command(ctx, args[0]):
            return args[0], command, args[1:]
        from loopx.cli.framework import suggestions

        raise suggestions.for_command(self._prefix, args[0], self.list_commands(ctx), _paths)

    def list_commands(self, ctx: Any) -> list[str]:
        sets = [self._commands] if self._commands else capabilities.installed()
        paths = [path for found in sets for path in found.by_path if path.startswith(self._prefix)]
        words = (path.removeprefix(self._prefix).split()[0] for path in paths)
        return list(dict.fromkeys(words if self._commands else [*_MODULES, *words]))

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        if self._commands:
            return super().format_commands(ctx, formatter)
        by_heading = {name: " ".join(group.values()).split() for name, group in _GROUPS.items()}
        by_heading["Plug-ins"] = [w for w in self.list_commands(ctx) if w not in _MODULES]
        width = max(len(word) for words in by_heading.values() for word in words)
        for heading, words in by_heading.items():
            rows = [(w.ljust(width), self.get_command(ctx, w).short_help) for w in words]
            if rows:
                with formatter.section(heading):
                    formatter.write_dl(rows)
        return None

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        path = self._prefix + cmd_name
        for commands in [self._commands] if self._commands else _offering(cmd_name):
            if path in commands.by_path:
                return _build(path, commands.by_path[path])
            if path in commands.groups:
                return _Group(path, commands.groups[path], commands)
        return None


class _Command(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        """A command's own options stand apart from those that every command takes."""
        shared = "Options of every command"
        rows: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": [], shared: []}
        for param in self.get_params(ctx):
            own = "Arguments" if param.param_type_name == "argument" else "Options"
            if row := param.get_help_record(ctx):
                rows[shared if param.name in (*invocation.GLOBAL_OPTIONS, "help") else own].append(
                    row
                )
        for heading in filter(rows.get, rows):
            with formatter.section(heading):
                formatter.write_dl(rows[heading])


def _with_examples(help: str) -> str:
    """Marks each paragraph that starts with "Example", so that its lines aren't run together."""
    return help.replace("\n\nExample", "\n\n\b\nExample")


def _summary(help: str) -> str:
    """The first sentence. A list of commands wraps it, and would cut a longer text short."""
    first, stop, _ = " ".join(help.partition("\n\n")[0].split()).partition(". ")
    return first + stop.strip()


def _offering(word: str) -> Iterator[Commands]:
    if word in _MODULES:
        yield import_module(f"loopx.cli.{_MODULES[word]}").commands
    else:
        yield from capabilities.installed()


def _paths() -> list[str]:
    """Those of all commands, which takes loading every module."""
    sets = [*(next(_offering(word)) for word in _MODULES), *capabilities.installed()]
    return list(dict.fromkeys(path for commands in sets for path in commands.by_path))


def _build(path: str, command: Command) -> Any:
    _, *declared = inspect.signature(command, eval_str=True).parameters.values()

    def with_values(call: Call, **values: Any) -> Reply:
        return command(call, **options.arguments(declared, values))

    def callback(**values: Any) -> int:
        call = Call(path, Actor(), values["json"])
        call._for_runs = load_for_runs
        return invocation.run(call, with_values, built.params, values)

    parameters = [*options.parameters(declared), *invocation.GLOBAL_OPTIONS.values()]
    vars(callback)["__signature__"] = inspect.Signature(parameters)
    callback.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    help = inspect.getdoc(command) or ""
    name, whole = path.rpartition(" ")[2], _with_examples(help)
    app.command(name, cls=_Command, help=whole, short_help=_summary(help))(callback)
    built = typer.main.get_command(app)
    return built
