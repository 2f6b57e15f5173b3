import os
import re
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from loopx.cli.framework import capabilities

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
README = (ROOT / "README.md").read_text()
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
MADE_UP = re.compile(r"\b(?:(?:gate|r|t)-[0-9a-f]{6}|[0-9a-f]{10})\b")

CLAUDE = """\
#!/bin/sh
set -e
echo "def test_it(): pass" > "test_$$.py"
git add . && git commit -qm work
loopx done --evidence "added a test" >&2
echo '{"type": "result", "subtype": "success", "result": "done"}'
"""


@pytest.fixture
def shell(tmp_path):
    """Runs a line as a reader would, in an empty directory, with a scripted `claude` on PATH."""
    project, programs = tmp_path / "project", tmp_path / "bin"
    project.mkdir()
    programs.mkdir()
    (programs / "claude").write_text(CLAUDE)
    (programs / "claude").chmod(0o755)
    (tmp_path / "gitconfig").write_text("[user]\nname = Kim\nemail = kim@example.com\n")
    path = os.pathsep.join([str(programs), str(Path(sys.executable).parent), os.environ["PATH"]])
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}

    def run(line):
        environment = os.environ | {"PATH": path, "GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig")}
        return subprocess.run(line, shell=True, cwd=project, env=environment, text=True, **pipes)

    return run


def test_the_readmes_three_commands_land_a_backlog(shell):
    shell("echo 'def test_it(): pass' > test_start.py")
    shell("printf '%s\\n' '- [ ] Write the parser' '- [ ] Write the docs' > TODO.md")
    shell("git init && git add . && git commit -m Start")
    ran = [shell(line) for line in re.findall(r"^loopx .+$", README, re.MULTILINE)]
    assert [one.returncode for one in ran] == [0, 0, 0], [one.stdout for one in ran]
    assert shell("loopx status").stdout.startswith("2 done\nDone: 2 checked and landed")
    history = shell("git log --first-parent --format=%s").stdout.splitlines()
    assert history == ["Write the docs", "Write the parser", "Start"]


def test_the_quickstart_prints_what_it_shows(shell):
    blocks = re.findall(r"```console\n(.*?)```", (DOCS / "quickstart.md").read_text(), re.DOTALL)
    ids = {}
    for step in re.split(r"^\$ ", "".join(blocks), flags=re.MULTILINE)[1:]:
        line, _, shown = step.partition("\n")
        ran = shell(MADE_UP.sub(lambda found: ids[found[0]], line))
        assert bool(ran.returncode) == shown.startswith(("error:", "no,")), ran.stdout
        assert MADE_UP.sub("ID", shown) in MADE_UP.sub("ID", ran.stdout)
        ids.update(zip(MADE_UP.findall(shown), MADE_UP.findall(ran.stdout), strict=False))
    assert ids


def test_the_readme_names_every_extra():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    line = re.search(r"^pip install .+$", README, re.MULTILINE)[0]
    assert set(extras) - set(re.findall(r"\w+", line)) == {"dev"}


def test_the_architecture_names_every_make_target():
    targets = re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    named = re.findall(r"^\| `make ([a-z-]+)`", (DOCS / "architecture.md").read_text(), re.M)
    assert sorted(named) == sorted(targets)


def test_the_reference_is_current():
    script = runpy.run_path(str(DOCS / "write_reference.py"))
    is_current = script["PAGE"].read_text() == script["page"]()
    assert is_current, "docs/reference.md is stale. Run: .venv/bin/python docs/write_reference.py"


def test_each_guarantee_names_tests_that_exist():
    page = (DOCS / "guarantees.md").read_text()
    named = re.findall(r"\[`(test_\w+)`\]\((.+?)\)", page)
    assert len(named) == page.count("`test_")
    for name, file in named:
        assert f"\ndef {name}(" in (DOCS / file).read_text()
    for row in re.findall(r"^\| (?!Promise).+$", page, re.MULTILINE):
        assert "`test_" in row


def test_the_index_lists_every_page():
    listed = re.findall(r"\]\((.+?)\)", (DOCS / "README.md").read_text())
    assert {*listed, "README.md"} == {page.name for page in DOCS.glob("*.md")}


def test_the_example_capability_runs(loopx, monkeypatch):
    page, module = (DOCS / "capabilities.md").read_text(), {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], module)
    monkeypatch.setattr(capabilities, "installed", lambda: [module["commands"]])
    assert loopx("job-failed j1 --agent ada")["result"] == "accepted"
    assert loopx.rows("jobs/results") == {"j1": {"state": "failed"}}
    file = loopx.file("proposals.json", re.search(r"```json\n(.*?)```", page, re.DOTALL)[1])
    assert {p["result"] for p in loopx(f"propose {file} --agent ada")["proposals"]} == {"accepted"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)$", target.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
