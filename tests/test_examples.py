import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from issue_fix.fixtures import require_schema

ROOT = Path(__file__).parents[1]
EXAMPLES = sorted(filter(Path.is_file, (ROOT / "examples").iterdir()))
LAST_WORDS = {
    "a_night.sh": "$0.",
    "issue_to_merge.py": "complete",
    "plan_build_review.sh": "Closed",
    "team_in_worktrees.sh": "10 parts on main, in 1 worktree",
}
SMALLER = {"team_in_worktrees.sh": ["10"]}


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_an_example_runs_to_its_end_and_leaves_nothing_behind(example, tmp_path):
    if "fake_github" in example.read_text():
        require_schema()
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "TMPDIR": str(tmp_path), "LOOPX_AGENT": "outsider"}
    command = [example, *SMALLER.get(example.name, ())]
    ran = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (0, "")
    assert LAST_WORDS[example.name] in ran.stdout.splitlines()[-1]
    assert not list(tmp_path.iterdir())
    if example.name == "a_night.sh":
        check_the_night(ran.stdout)


def check_the_night(said):
    night, _, digest = said.partition("== The morning.\n")
    assert len(re.findall(r"^name: .* started", night, re.MULTILINE)) == 20
    for news in ("bo takes over the todos of ada", "goal brand has stopped", "asked a question"):
        assert news in night
    page = (ROOT / "docs" / "run-agents.md").read_text()
    shown = re.search(r"\$ loopx digest\n(.*?)```", page, re.DOTALL)[1]
    assert outline(digest) == outline(shown)


def outline(digest):
    """What doesn't depend on the time, or on which agent was quickest."""
    facts = r"\d+ landed.*|^(?!Since|Spent)[A-Z].*|Which .*|bo took over|now landed"
    return re.findall(facts, digest, re.MULTILINE)
