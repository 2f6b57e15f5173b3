"""Commands that register a repository, and show its settings."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from loopx.cli.delivery.repository_options import RepositoryOptions
from loopx.cli.framework import output, results
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.kernel.delivery import check_runs, merge_queue
from loopx.kernel.delivery.registration import Settings
from loopx.kernel.model import repositories
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.reasons import format_list
from loopx.kernel.model.records import Repository
from loopx.kernel.model.times import format_duration
from loopx.landing import passes
from loopx.operations import registering
from loopx.views import serializers
from loopx.views.text import NO_REPOSITORY

commands = Commands({"repo": "Register the repositories in which work is checked and landed."})

Name = Annotated[str, Argument(metavar="REPO", help="The repository's name, from repo list.")]


@commands.add("repo add")
def add(
    call: Call,
    path: Annotated[
        str, Argument(metavar="[PATH]", help="A git checkout. By default, the current directory.")
    ] = ".",
    name: Annotated[
        str | None,
        Option("--name", metavar="REPO", help="What to call it. By default, its directory's name."),
    ] = None,
    *,
    given: RepositoryOptions,
) -> Reply:
    """Register a repository, and try its checks once. For people only.

    From then on, a todo there is done only once loopx has run the checks on its commit and landed
    it, which means merged it into the target branch.

    Example:
      loopx repo add --setup 'npm ci' --check 'npm test' --user kim
    """
    repository = registering.add(call, Path(path), name, given.settings())
    fields, tried = results.first_try(call, repository)
    return _reply(call, repository, "Registered", fields, tried)


@commands.add("repo set")
def change(
    call: Call,
    name: Name,
    path: Annotated[
        str | None,
        Option("--path", metavar="PATH", help="The repository's new place, if it has moved."),
    ] = None,
    *,
    given: RepositoryOptions,
) -> Reply:
    """Change a repository's settings. For people only.

    A list replaces the old one, and '' clears a setting. A new --check or --setup is tried once, as
    by `repo add`.
    """
    new = given.settings()
    if path is None and new == Settings():
        raise BadInput("name something to change", "loopx repo set --help")
    repository = registering.change(call, name, new, None if path is None else Path(path))
    has_new_command = call.changed and (any(new.checks or ()) or new.setup)
    fields, tried = results.first_try(call, repository) if has_new_command else ({}, [])
    return _reply(call, repository, "Changed", fields, tried)


def _reply(
    call: Call, repository: Repository, verb: str, fields: serializers.Shape, more: list[str]
) -> Reply:
    verb = output.outcome(call, verb, "No change to")
    lines = [f"{verb} {repository.name}. {results.destination(repository)}", *more]
    works, said = registering.try_forge(call.workspace, repository)
    if said:
        note = f"Note: {said}. Nothing is published until that is fixed"
        lines.append(f"{repository.forge}: {said}" if works else note)
    return Reply({"repository": results.shape(call, repository), **fields}, lines)


@commands.add("repo show")
def show(
    call: Call,
    name: Annotated[
        str, Argument(metavar="[REPO]", help="The repository's name. By default, the only one.")
    ] = "",
) -> Reply:
    """Show a repository's settings, the work that waits to land, and any problems."""
    with call.read() as state:
        repository = repositories.require(state, name)
        queue = merge_queue.in_flight(state, repository)
        problems = [alert.reason for alert in passes.troubles(state, repository)]
        last = check_runs.of_target(state, repository)
        flaky = Counter(check_runs.flaky(state, repository))
    shape = results.shape(call, repository)
    facts = {key: shape[key] for key in ("path", "target", "land", "remote", "setup", "copy")}
    facts |= {
        k.replace("_", " "): shape.get(k) for k in ("forge", "push_remote", "auto_merge", "issues")
    }
    facts |= serializers.sandbox(repository.sandbox)
    facts |= {"check timeout": format_duration(repository.check_timeout)}
    facts |= {key: format_list(shape[key], 5) for key in ("protect", "tests")}
    lines = [f"{repository.name}: {results.destination(repository)}", *output.details(facts)]
    checks = [c + (f" (flaky {flaky[c]}x)" if flaky[c] else "") for c in repository.checks]
    coming = [
        f"{t.todo_id}  {t.delivery.words} {t.pull.url if t.pull else ''}".rstrip()
        for t in queue
        if t.delivery
    ]
    for heading, entries in [
        ("Checks", checks),
        ("Waiting to land", coming),
        ("Problems", problems),
    ]:
        lines += [heading, *(f"  {entry}" for entry in entries)] if entries else []
    lines += [f"The last results on {repository.target}", *results.lines(last)] if last else []
    fields = {
        "repository": shape,
        "queue": [todo.todo_id for todo in queue],
        "problems": problems,
        "last_checks": [serializers.check(result) for result in last],
        "flaky": [{"command": command, "times": times} for command, times in flaky.items()],
    }
    return Reply(fields, lines)


@commands.add("repo list")
def list_(call: Call) -> Reply:
    """List the registered repositories."""
    with call.read() as state:
        every = state.every(Repository)
    shapes = [results.shape(call, repository) for repository in every]
    rows = [(s["name"], s["target"], s["land"], len(s["checks"]), s["path"]) for s in shapes]
    lines = output.table(
        ("NAME", "TARGET", "LAND", "CHECKS", "PATH"), rows, len(rows), NO_REPOSITORY
    )
    return Reply({"repositories": shapes, "total": len(shapes)}, lines)


@commands.add("repo remove")
def remove(call: Call, name: Name) -> Reply:
    """Stop checking and landing work in a repository. For people only."""
    repository = registering.remove(call, name)
    return Reply(
        {"repository": results.shape(call, repository)},
        [f"Removed {repository.name}. Work there goes unchecked from now on"],
    )
