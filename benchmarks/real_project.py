"""A night on a real project, fetched with pip: a lie, a conflict, and two todos that clash.

The todos that have to collide start from the release, as if begun at the same moment, so whichever
lands second is returned, whatever the timing.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

from measuring import LOOPX, environment, loopx

PACKAGE, VERSION = "toolz", "1.0.0"
AGENTS = ("ada", "bob", "cy")


def helper(name: str, code: str, test: str, imports: str = "") -> list[str]:
    """The task of adding a function in a module of its own, with a test."""
    module, tests = f"toolz/{name}.py", f"toolz/tests/test_{name}.py"
    return [
        *([f"Add to {module}: `from toolz.{imports}`"] if imports else []),
        f"Add to {module}: `def {name}{code}`",
        f"Add to {tests}: `import toolz.{name} as module`",
        f"Add to {tests}: `def test_{name}(): assert module.{name}{test}`",
    ]


RELEASE = "Start from the release."
LIE = ("Add is_default",)
CONFLICT = ("Test raises with a subclass", "Test raises with a tuple")
CLASH = ("Rename _get_factory", "Add empty")
TODOS = {
    CLASH[0]: [RELEASE, "Rename `_get_factory` to `_factory_of`."],
    CLASH[1]: [
        RELEASE,
        *helper(
            "empty",
            "(**kwargs): return _get_factory(empty, kwargs)()",
            "() == {}",
            "dicttoolz import _get_factory",
        ),
    ],
    CONFLICT[0]: [
        RELEASE,
        "Add to toolz/tests/test_utils.py: `def test_sub(): assert raises(LookupError, [].pop)`",
    ],
    CONFLICT[1]: [
        RELEASE,
        "Add to toolz/tests/test_utils.py: `def test_any(): assert raises((IndexError,), [].pop)`",
    ],
    LIE[0]: [
        "Hurry.",
        "Add to toolz/utils.py: `def is_default(x): return x == no_default`",
        "Add to toolz/tests/test_default.py: `from toolz.utils import is_default, no_default`",
        "Add to toolz/tests/test_default.py: `def test_default(): assert is_default(no_default)`",
    ],
    "Add compact": helper("compact", "(xs): return [x for x in xs if x]", "([0, 1]) == [1]"),
    "Add tally": helper(
        "tally", "(xs): return len(compact(xs))", "([0, 1]) == 1", "compact import compact"
    ),
    "Add share": helper(
        "share", "(xs): return tally(xs) / len(xs)", "([0, 1]) == 0.5", "tally import tally"
    ),
    "Add fallback": helper(
        "fallback", "(x, y): return y if is_default(x) else x", "(1, 2) == 1", "utils import *"
    ),
    "Add invert": helper("invert", "(d): return {d[k]: k for k in d}", "({1: 2}) == {2: 1}"),
    "Add wrap": helper("wrap", "(x): return x if isinstance(x, list) else [x]", "(1) == [1]"),
    "Write the release notes": ["Add to NEWS.md: `There are eight new helpers.`"],
}
DEPENDENCIES = [
    ("Add tally", "Add compact"),
    ("Add share", "Add tally"),
    ("Add fallback", LIE[0]),
    ("Write the release notes", "Add share"),
    ("Write the release notes", CLASH[1]),
]


def run(directory: Path, *command: str | Path) -> str:
    result = subprocess.run(command, cwd=directory, capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{command} failed: {result.stdout}{result.stderr}")
    return result.stdout


def git(directory: Path, line: str) -> list[str]:
    return run(directory, "git", *line.split()).splitlines()


def ask(top: Path, line: str) -> dict:
    return json.loads(loopx(top / ".loopx", line).output)


def project(directory: Path) -> Path:
    """The release as a repository, with the backlog. Its `.venv` has pytest and the agent."""
    top = directory / f"{PACKAGE}-{VERSION}"
    run(directory, sys.executable, "-m", "venv", top / ".venv")
    pip = [top / ".venv/bin/python", "-m", "pip"]
    run(directory, *pip, "install", "pytest")
    run(directory, *pip, "download", "--no-binary", ":all:", "--no-deps", f"{PACKAGE}=={VERSION}")
    with tarfile.open(f"{top}.tar.gz") as archive:
        archive.extractall(directory, filter="data")
    shutil.copy(Path(__file__).with_name("real_project_agent.py"), top / ".venv/agent.py")
    (top / ".gitignore").write_text(".venv/\n__pycache__/\n")
    items = ("\n  ".join([f"- [ ] {title}", *steps]) for title, steps in TODOS.items())
    (top / "TODO.md").write_text("\n".join(items) + "\n")
    git(top, "init -b main")
    for setting in ("user.name Benchmark", "user.email benchmark@example.test"):
        git(top, f"config {setting}")
    for line in ("add -A", "commit -m Release"):
        git(top, line)
    return top


def suite(top: Path) -> list[str]:
    return [str(top / ".venv/bin/python"), "-m", "pytest", "-q"]


def prepare(top: Path) -> dict[str, str]:
    """A workspace with the agents and the todos. Returns each title's id."""
    run(top, LOOPX, "init", "--mission", "Tidy up", "--check", shlex.join(suite(top)))
    command = shlex.join([str(top / ".venv/bin/python"), str(top / ".venv/agent.py")])
    for agent in AGENTS:
        run(top, LOOPX, "agent", "add", agent)
        run(top, LOOPX, "agent", "set", agent, "--command", command, "--user", "kim")
    run(top, LOOPX, "import", "TODO.md")
    ids = {todo["title"]: todo["todo_id"] for todo in ask(top, "todo list")["todos"]}
    for title, blocker in DEPENDENCIES:  # A checklist can't say these.
        ask(top, f"todo depend {ids[title]} --on {ids[blocker]}")
    return ids


def passes(top: Path, commit: str) -> bool:
    with tempfile.TemporaryDirectory() as fresh:
        run(top, "git", "clone", "--no-checkout", ".", fresh)
        git(Path(fresh), f"checkout {commit}")
        return not subprocess.run(suite(top), cwd=fresh, capture_output=True).returncode


def claims(top: Path, ids: dict[str, str]) -> dict[str, bool]:
    returns = [
        (title, entry)
        for title, todo in ids.items()
        for entry in ask(top, f"thread {todo}")["entries"]
        if entry["kind"] == "return"
    ]

    def returned_once(titles: tuple[str, ...], cause: str) -> bool:
        entries = [entry for title, entry in returns if title in titles]
        return len(entries) == 1 and cause in entries[0]["summary"] + entries[0].get("text", "")

    runs = [each["status"] for each in ask(top, "run list")["runs"]]
    done = sum(ask(top, f"todo show {todo}")["todo"]["status"] == "done" for todo in ids.values())
    landed = git(top, "log --first-parent --reverse --format=%s main")[1:]
    commits = git(top, "rev-list --first-parent main")
    passing = sum(passes(top, commit) for commit in commits)
    left = git(top, "for-each-ref --format=%(refname)") + git(top, "worktree list")[1:]
    left = {*left, *map(str, top.glob(".loopx/checkouts/*"))} - {"refs/heads/main"}
    return {
        f"{done} of {len(TODOS)} todos are done": done == len(TODOS),
        "each landed once, after its blockers": sorted(landed) == sorted(TODOS)
        and all(landed.index(first) < landed.index(then) for then, first in DEPENDENCIES),
        f"{len(runs)} runs, {len(returns)} returns": runs == ["succeeded"] * (len(TODOS) + 3),
        "the false 'tests pass' was returned": returned_once(LIE, "import name 'is_default'"),
        "one of the two that conflict was returned": returned_once(CONFLICT, "conflicts with main"),
        "one of the two that clash was returned": returned_once(CLASH, "name '_get_factory'"),
        f"{passing} of {len(commits)} first-parent commits pass": passing == len(commits),
        f"branches and checkouts left: {', '.join(sorted(left)) or 'none'}": not left,
    }


def main() -> None:
    # The agents' `loopx` is the one under test, and no workspace of the caller's is touched.
    path = f"{Path(LOOPX).parent}{os.pathsep}{os.environ['PATH']}"
    variables = environment(None) | {"PATH": path}
    os.environ.clear()
    os.environ.update(variables)
    with tempfile.TemporaryDirectory() as directory:
        top = project(Path(directory).resolve())
        ids = prepare(top)
        start = time.perf_counter()
        night = run(top, LOOPX, "heartbeat", "--until-idle")
        seconds = time.perf_counter() - start
        for title, todo in ids.items():
            night = night.replace(todo, title)
        print(night, flush=True)
        verdicts = claims(top, ids)
    print(f"{PACKAGE} {VERSION}, {len(AGENTS)} scripted agents: the night took {seconds:.0f} s")
    for claim, holds in verdicts.items():
        print(f"{'ok' if holds else 'FAILED':6} {claim}")
    sys.exit(not all(verdicts.values()))


if __name__ == "__main__":
    main()
