"""Commands that register a repository, and show its settings."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from loopx.cli.framework import options, output, results
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.kernel.delivery import check_runs, merge_queue
from loopx.kernel.delivery.registration import Settings
from loopx.kernel.model import repositories
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.reasons import format_list
from loopx.kernel.model.records import Land, Repository
from loopx.kernel.model.times import format_duration
from loopx.landing import passes
from loopx.operations import registering
from loopx.views import serializers

commands = Commands({"repo": "Register the repositories in which work is checked and landed."})

Name = Annotated[str, Argument(metavar="REPO", show_default=False)]
Target = Annotated[
    str | None,
    Option(metavar="BRANCH", help="Where work lands. By default, the branch that is checked out."),
]
Landing = Annotated[
    Land | None,
    Option(
        help="merge puts work on the target, and is the default. pr opens a pull request. "
        "none leaves it on its branch."
    ),
]
Remote = Annotated[
    str | None, Option(metavar="NAME", help="Land on this remote. For --land pr: origin.")
]
Forge = Annotated[
    str | None,
    Option(metavar="NAME", help="For --land pr: github, which is the default, or gitea."),
]
PushRemote = Annotated[
    str | None, Option(metavar="NAME", help="For --land pr: push branches to this fork.")
]
AutoMerge = Annotated[
    bool | None,
    Option(
        "--auto-merge/--no-auto-merge",
        help="For --land pr: merge a pull request once it is ready.",
        show_default=False,
    ),
]
Issues = Annotated[
    str | None,
    Option(metavar="LABEL", help="For --land pr: make a todo of each issue with this label."),
]
Copy = Annotated[
    list[str] | None,
    Option(metavar="GLOB", help="Ignored files that each checkout gets, such as .env. Repeatable."),
]
Timeout = Annotated[
    str | None, Option(metavar="DURATION", help="How long one check may take. By default, 30m.")
]
Protect = Annotated[
    list[str] | None,
    Option(
        metavar="GLOB",
        help="More paths whose changes a person must allow. '' drops the defaults. Repeatable.",
    ),
]
Tests = Annotated[
    list[str] | None, Option(metavar="GLOB", help="Which files are tests, for --prove. Repeatable.")
]


@commands.add("repo add")
def add(
    call: Call,
    path: Annotated[str, Argument(metavar="[PATH]", show_default=False)] = ".",
    name: Annotated[
        str | None, Option("--name", metavar="REPO", help="By default, its directory's.")
    ] = None,
    target: Target = None,
    land: Landing = None,
    remote: Remote = None,
    setup: options.Setup = None,
    copy: Copy = None,
    check: options.Checks = None,
    check_timeout: Timeout = None,
    protect: Protect = None,
    tests: Tests = None,
    sandbox: options.Confined = None,
    writable: options.Writable = None,
    readable: options.Readable = None,
    pass_env: options.PassEnv = None,
    no_network: options.NoNetwork = None,
    forge: Forge = None,
    push_remote: PushRemote = None,
    auto_merge: AutoMerge = None,
    issues: Issues = None,
) -> Reply:
    """Register a repository, and try its checks once. For people only.

    From then on, a todo there is done only once loopx has checked its commit and landed it.
    """
    timeout = options.duration(check_timeout)
    confined = options.sandbox(sandbox, writable, readable, pass_env, no_network)
    new = Settings(target, land, remote, setup, copy, check, timeout, protect, tests, confined)
    new = new._replace(
        forge=forge, push_remote=push_remote, auto_merge=auto_merge, issue_label=issues
    )
    repository = registering.add(call, Path(path), name, new)
    tried = registering.try_out(call.workspace, repository)
    verb = output.outcome(call, "Registered", "No change to")
    lines = [f"{verb} {repository.name}. {results.destination(repository)}"]
    fields = {"repository": _shape(call, repository), **results.fields(tried)}
    return Reply(
        fields,
        lines + results.of_first_try(call, repository, tried) + _forge_note(call, repository),
    )


@commands.add("repo set")
def change(
    call: Call,
    name: Name,
    path: Annotated[
        str | None, Option("--path", metavar="PATH", help="Where it has moved to.")
    ] = None,
    target: Target = None,
    land: Landing = None,
    remote: Remote = None,
    setup: options.Setup = None,
    copy: Copy = None,
    check: options.Checks = None,
    check_timeout: Timeout = None,
    protect: Protect = None,
    tests: Tests = None,
    sandbox: options.Confined = None,
    writable: options.Writable = None,
    readable: options.Readable = None,
    pass_env: options.PassEnv = None,
    no_network: options.NoNetwork = None,
    forge: Forge = None,
    push_remote: PushRemote = None,
    auto_merge: AutoMerge = None,
    issues: Issues = None,
) -> Reply:
    """Change a repository's settings. For people only.

    A list replaces the old one, and '' clears a setting.
    """
    timeout = options.duration(check_timeout)
    confined = options.sandbox(sandbox, writable, readable, pass_env, no_network)
    new = Settings(target, land, remote, setup, copy, check, timeout, protect, tests, confined)
    new = new._replace(
        forge=forge, push_remote=push_remote, auto_merge=auto_merge, issue_label=issues
    )
    if path is None and new == Settings():
        raise BadInput("name something to change", "loopx repo set --help")
    repository = registering.change(call, name, new, None if path is None else Path(path))
    verb = output.outcome(call, "Changed", "No change to")
    return Reply(
        {"repository": _shape(call, repository)},
        [
            f"{verb} {repository.name}. {results.destination(repository)}",
            *_forge_note(call, repository),
        ],
    )


@commands.add("repo show")
def show(
    call: Call,
    name: Annotated[str, Argument(metavar="[REPO]", help="By default, the only one.")] = "",
) -> Reply:
    """Show a repository's settings, its queue, and whatever is wrong with it."""
    with call.read() as state:
        repository = repositories.require(state, name)
        queue = merge_queue.in_flight(state, repository)
        problems = [alert.reason for alert in passes.troubles(state, repository)]
        last, flaky = (
            check_runs.of_target(state, repository),
            Counter(check_runs.flaky(state, repository)),
        )
    shape = _shape(call, repository)
    facts = {key: shape[key] for key in ("path", "target", "land", "remote", "setup", "copy")}
    facts |= {
        k.replace("_", " "): shape.get(k) for k in ("forge", "push_remote", "auto_merge", "issues")
    }
    facts |= serializers.sandbox(repository.sandbox)
    facts |= {"check timeout": format_duration(repository.check_timeout)}
    facts |= {key: format_list(shape[key], 5) for key in ("protect", "tests")}
    lines = [f"{repository.name}: {results.destination(repository)}", *output.details(facts)]
    for heading, entries in [
        (
            "Checks",
            [
                f"  {check}" + (f" (flaky {flaky[check]}x)" if flaky[check] else "")
                for check in repository.checks
            ],
        ),
        (
            "On its way",
            [
                f"  {t.todo_id}  {t.delivery.words} {t.pull.url if t.pull else ''}".rstrip()
                for t in queue
                if t.delivery
            ],
        ),
        ("Wrong", [f"  {problem}" for problem in problems]),
        (f"The last results on {repository.target}", results.lines(last)),
    ]:
        lines += [heading, *entries] if entries else []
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
    shapes = [_shape(call, repository) for repository in every]
    rows = [(s["name"], s["target"], s["land"], len(s["checks"]), s["path"]) for s in shapes]
    none = "No repository is registered: loopx repo add --check COMMAND"
    lines = output.table(("NAME", "TARGET", "LAND", "CHECKS", "PATH"), rows, len(rows), none)
    return Reply({"repositories": shapes, "total": len(shapes)}, lines)


@commands.add("repo remove")
def remove(call: Call, name: Name) -> Reply:
    """Stop checking and landing work in a repository. For people only."""
    repository = registering.remove(call, name)
    return Reply(
        {"repository": _shape(call, repository)},
        [f"Removed {repository.name}. Work there goes unchecked from now on"],
    )


def _forge_note(call: Call, repository: Repository) -> list[str]:
    problem = registering.forge_problem(call.workspace, repository)
    return [f"Note: {problem}. Nothing is published until that is mended"] if problem else []


def _shape(call: Call, repository: Repository) -> serializers.Shape:
    with call.read() as state:
        return serializers.repository(repository, repositories.directory(state, repository))
