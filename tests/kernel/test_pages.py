import re
from pathlib import Path

from loopx.kernel.todos.statuses import MOVES

DOCS = Path(__file__).parents[2] / "docs"


def test_the_status_diagram_is_the_transition_table():
    drawn = re.findall(r"^ +(\w+) --> (\w+)", (DOCS / "rules.md").read_text(), re.M)
    assert sorted(drawn) == sorted((start, end) for start, ends in MOVES.items() for end in ends)


def test_the_children_file_on_the_page_decomposes(loopx):
    section = (DOCS / "plan-work.md").read_text().partition("## Have an agent split large work")[2]
    example = re.search(r"```json\n(.*?)```", section, re.DOTALL)[1]
    loopx.add("t")
    loopx("plan propose t", loopx.file("plan.md", "Split"))
    loopx("plan accept t --user kim")
    children = loopx("plan decompose t --children", loopx.file("c.json", example))["children"]
    assert loopx.ready() == [children["api"]]
