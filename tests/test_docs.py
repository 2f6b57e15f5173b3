import os
import re
import runpy
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

import pytest

import transcripts
from loopx.cli.framework import capabilities
from sandbox.boxes import require_bubblewrap

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
README = (ROOT / "README.md").read_text()
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md")), *ROOT.glob("examples/*/README.md")]

SHOP = """\
echo 'def test_it(): pass' > test_start.py
printf '%s\\n' '- [ ] Add a basket' '- [ ] List the teas' '- [ ] Show prices' > TODO.md
git init -b main && git add . && git commit -m Start
"""

# Its first basket is wrong, and it asks about prices. Its second basket waits for the teas to
# land, so that the history has the same order every time.
CLAUDE = """\
#!/bin/sh
set -e
prompt=$(cat)
hand_in() {
    echo "def test_it(): $2" > "test_$1.py"
    git add . && git commit -qm Work && loopx done --evidence "the tests pass"
}
case $(loopx todo show "$LOOPX_TODO" | head -n 1) in
*basket*)
    if [ ! -e test_basket.py ]; then hand_in basket "assert False"; else
        while loopx todo list --status in_review | grep -q teas; do sleep 0.1; done
        hand_in basket pass
    fi ;;
*teas*) hand_in teas pass ;;
*prices*)
    case $prompt in
    *EUR*) hand_in prices pass ;;
    *) loopx gate open "Which currency do we charge in?" --for "$LOOPX_TODO" \\
        --option EUR --option USD ;;
    esac ;;
esac >&2
echo '{"type": "result", "subtype": "success", "result": "done", "total_cost_usd": 0.4}'
"""

# This environment's plug-ins would take most of a check's time.
PYTEST = f"""\
#!/bin/sh
PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 exec {sys.executable} -m pytest "$@"
"""


@pytest.fixture
def shell(tmp_path):
    """Runs a line as a reader would, in the repository `shop`, with a scripted `claude` on PATH."""
    project, programs = tmp_path / "shop", tmp_path / "bin"
    project.mkdir()
    programs.mkdir()
    for name, script in {"claude": CLAUDE, "pytest": PYTEST}.items():
        (programs / name).write_text(script)
        (programs / name).chmod(0o755)
    (tmp_path / "gitconfig").write_text("[user]\nname = Kim\nemail = kim@example.com\n")
    path = os.pathsep.join([str(programs), str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig")}
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}

    def run(line):
        ran = subprocess.run(line, shell=True, cwd=project, env=environment, text=True, **pipes)
        assert ran.returncode == 0, f"{line}\n{ran.stdout}"
        return ran.stdout

    run(SHOP)
    return run


def follow(page, shell):
    """Runs each command of a page's transcripts, and compares what it prints."""
    reader, steps = transcripts.Reader(), transcripts.steps(page)
    assert steps
    for line, shown in steps:
        compare = reader.compare_in_any_order if "--until-idle" in line else reader.compare
        compare(shown, shell(reader.typed(line)))


def commands(page):
    """Those in its `sh` blocks, which show no output."""
    blocks = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    return [line.partition("#")[0].strip() for line in blocks.splitlines()]


def test_the_readmes_three_commands_lead_to_its_digest(shell):
    for line in commands(README)[:3]:
        shell(line)
    follow(README, shell)


def test_ci_runs_the_readmes_other_commands():
    script = (ROOT / ".ci" / "run").read_text()
    for line in commands(README)[3:]:
        assert re.search(r"(?m)^[^#\n]*" + ".*".join(map(re.escape, line.split())), script), line


def test_the_quickstart_prints_what_it_shows(shell):
    require_bubblewrap()
    page = (DOCS / "quickstart.md").read_text()
    assert set(re.findall(r"^```(.+)$", page, re.MULTILINE)) == {"console"}
    follow(page, shell)


@pytest.mark.parametrize("name", ["plan-work.md", "stay-in-charge.md"])
def test_a_how_to_prints_what_it_shows(shell, name):
    shell("loopx init --mission 'Open the shop' --agent-name ada")
    follow((DOCS / name).read_text(), shell)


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
    promises = page.partition("\n## What was tested against what\n")[0]
    for row in re.findall(r"^\| (?!Promise).+$", promises, re.MULTILINE):
        assert "`test_" in row


def test_the_index_lists_every_page():
    listed = re.findall(r"\]\((.+?)\)", (DOCS / "README.md").read_text())
    assert {*listed, "README.md"} == {page.name for page in DOCS.glob("*.md")}


def test_the_example_plug_in_runs(loopx, monkeypatch):
    page, module = (DOCS / "python.md").read_text().partition("\n## Plug-ins\n")[2], {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], module)
    monkeypatch.setattr(capabilities, "installed", lambda: [module["commands"]])
    assert loopx("job-failed j1 --agent ada")["result"] == "accepted"
    assert loopx.rows("jobs/results") == {"j1": {"state": "failed"}}
    file = loopx.file("proposals.json", re.search(r"```json\n(.*?)```", page, re.DOTALL)[1])
    assert {p["result"] for p in loopx(f"propose {file} --agent ada")["proposals"]} == {"accepted"}


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """As GitHub makes them: without punctuation, and numbered when a heading comes again."""
    seen = Counter()
    for heading in re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE):
        words = re.sub(r"\]\(.*?\)", "", heading).lower()
        anchor = re.sub(r"[^\w -]", "", words).replace(" ", "-")
        yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1


def test_anchors_are_made_as_on_github(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# `a_b`, isn't [it](x.md)?\n```sh\n# comment\n```\n## Limits\n### Limits\n")
    assert list(anchors(page)) == ["a_b-isnt-it", "limits", "limits-1"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    links = re.findall(r'(?:\]\(|<img src=")(?!https?:)([^)"#]*)#?([^)"]*)', prose(page))
    broken = [
        f"{file}#{anchor}"
        for file, anchor in links
        if not (target := page.parent / file if file else page).exists()
        or (anchor and anchor not in anchors(target))
    ]
    assert not broken
