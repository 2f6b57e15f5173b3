"""What programs rely on stays as it is. contract.txt lists it, one fact a line.

Additions pass. `UPDATE_CONTRACT=1 pytest tests/compatibility` adds them to the file, and never
takes a line out of it.
"""

import inspect
import os
import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path

import pytest

from compatibility import scenario, surface
from issue_fix.fixtures import github, offline, pauses  # noqa: F401
from loopx.cli import app
from loopx.cli.decisions import holds
from loopx.kernel.model import errors
from loopx.views import serializers

CONTRACT = Path(__file__).with_name("contract.txt")
HEADING = "# The public surface. Lines are only ever added: see test_contract.py.\n"


def read(file):
    facts, subject = set(), None
    for line in file.read_text().splitlines():
        if line.startswith("  "):
            facts.add((subject, line.strip()))
        else:
            subject = line
    return facts


def written(facts):
    by_subject = defaultdict(str)
    for subject, fact in sorted(facts):
        by_subject[subject] += f"  {fact}\n"
    return "".join(f"\n{subject}\n{lines}" for subject, lines in by_subject.items())


def hold(file, offered, update=False):
    promised = read(file)
    if broken := promised - offered:
        pytest.fail(f"These were promised, and are no longer true:\n{written(broken)}", False)
    if update:
        file.write_text(HEADING + written(promised | offered))
    elif added := offered - promised:
        warnings.warn(f"UPDATE_CONTRACT=1 would promise these too:\n{written(added)}", stacklevel=1)


@pytest.fixture
def play(tmp_path_factory):
    paths = dict(surface.commands()).keys()

    def facts(scene):
        with pytest.MonkeyPatch.context() as monkeypatch:
            monkeypatch.setattr(os, "fsync", lambda _: None)
            loopx = scenario.Recorder(tmp_path_factory.mktemp("scene"), monkeypatch, paths)
            scene(loopx)
            return loopx.facts

    return facts


def test_all_that_was_promised_is_still_true(play, github):  # noqa: F811
    offered = {
        *surface.command_line(),
        *surface.error_codes(),
        *surface.mcp_tools(),
        *surface.dashboard_routes(),
        *surface.python_names(),
    }
    on_github = (partial(s, github=github) for s in (scenario.an_issue, scenario.a_pull_request))
    for scene in (*scenario.SCENES, *on_github):
        offered |= play(scene)
    hold(CONTRACT, offered, update=os.environ.get("UPDATE_CONTRACT") == "1")


def test_the_scenario_runs_every_command_in_the_contract():
    promised = read(CONTRACT)
    commands = {subject for subject, _ in promised if subject.startswith("loopx ")}
    assert len(commands) > 100
    assert [command for command in commands if (command, "exits 0") not in promised] == []


def remove_a_flag(monkeypatch):
    monkeypatch.setattr(app, "_build", app._build.__wrapped__)  # without the tests' cache
    signature = inspect.signature(holds.hold, eval_str=True)
    kept = [param for param in signature.parameters.values() if param.name != "limit"]
    monkeypatch.setattr(holds.hold, "__signature__", inspect.Signature(kept), raising=False)


def remove_a_key(monkeypatch):
    whole = serializers.goal
    monkeypatch.setattr(
        serializers, "goal", lambda goal: {k: v for k, v in whole(goal).items() if k != "mode"}
    )


def change_an_exit_code(monkeypatch):
    monkeypatch.setattr(errors.NeedsPerson, "exit_code", 3)


@pytest.mark.parametrize(
    ("change", "look", "lost"),
    [
        (remove_a_flag, lambda play: surface.command_line(), "loopx hold\n  takes --limit"),
        (remove_a_key, lambda play: play(lambda loopx: None), "goal add\n  prints goal.mode"),
        (change_an_exit_code, lambda play: surface.error_codes(), "person_only exits 4"),
    ],
    ids=["flag", "key", "exit code"],
)
def test_a_loss_fails_and_no_update_hides_it(play, tmp_path, monkeypatch, change, look, lost):
    part = tmp_path / "contract.txt"
    part.write_text(before := written(read(CONTRACT) & set(look(play))))
    change(monkeypatch)
    with pytest.raises(pytest.fail.Exception, match=lost):
        hold(part, set(look(play)), update=True)
    assert part.read_text() == before


def test_an_addition_passes_and_an_update_records_it(tmp_path):
    old, new = ("loopx hold", "takes --reason: str"), ("loopx hold", "takes --until: str")
    (file := tmp_path / "contract.txt").write_text(written({old}))
    with pytest.warns(UserWarning, match="--until"):
        hold(file, {old, new})
    assert read(file) == {old}
    hold(file, {old, new}, update=True)
    assert read(file) == {old, new}
