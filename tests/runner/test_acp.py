"""The Agent Client Protocol, against a small agent. tests/agents has the real programs."""

import sys
from pathlib import Path

import pytest

from loopx.kernel.model.records import Adapter, Agent, Run
from loopx.runner.adapters import permissions
from loopx.runner.adapters.protocol import Launch
from loopx.runner.adapters.registry import adapter_for

AGENT = Path(__file__).with_name("acp_agent.py")


@pytest.fixture
def hire(team):
    team.loopx.add("t")
    return lambda how, flags="": team.loopx(
        f"agent set ada --acp '{sys.executable} {AGENT} {how}' --user kim {flags}"
    )


def test_requests_are_answered_by_the_rule_and_the_log_reads_as_a_transcript(
    team, hire, monkeypatch
):
    monkeypatch.setenv("KEY", "made-up-key")
    hire("works", "--model large --requires-env KEY")
    (run,) = team.beat()["runs"]
    assert run["summary"] == "exit 0; it was denied `make deploy`, `Edit above`"
    assert {*team.loopx.text(f"run logs {run['run_id']}").splitlines()} == {
        "A banner, which is no message",
        "$ git commit -m 'a; b'",
        "It uses large",
        "allow_once reject_once allow_once reject_once [secret]",
    }
    assert '"method": "session/prompt"' in team.loopx.text(f"run logs {run['run_id']} --raw")
    assert "reject_once [secret]" in team.loopx.text("thread t")


def test_it_is_cancelled_at_the_cap_and_a_resumed_run_pays_only_for_itself(team, hire):
    hire("spends", "--run-cap-usd 1")
    runs = team.beat("--until-idle")["runs"]
    assert [(r["summary"], r["cost_usd"], r.get("tokens")) for r in runs] == [
        ("exit 1: it reached its cap of $1", 1.25, None)
    ] * 2
    logs = team.loopx(f"run logs {runs[1]['run_id']}")
    assert "long ago" in logs["log"] and "long ago" not in logs["transcript"]
    assert "! it reached its cap of $1" in logs["log"]  # in its prompt


@pytest.mark.parametrize(
    ("flags", "cause"),
    [("", "it ended without an answer, with exit code 3"), ("--model m", "no choice of model")],
)
def test_what_keeps_it_from_its_turn_is_the_runs_summary(team, hire, flags, cause):
    hire("crashes", flags)
    assert cause in team.beat()["runs"][0]["summary"]


@pytest.mark.parametrize(
    ("adapter", "own", "command", "variables"),
    [
        ("gemini", "", "gemini --acp --model m", {}),
        ("gemini", "npx gemini --acp --debug", "npx gemini --acp --debug --model m", {}),
        ("opencode", "", "opencode acp", {}),
        ("goose", "", "goose acp", {"GOOSE_MODEL": "m"}),
        ("copilot", "", "copilot --acp --model m", {}),
        ("qwen", "", "qwen --acp --model m", {}),
        ("acp", "/opt/qwen --experimental-acp", "/opt/qwen --experimental-acp --model m", {}),
    ],
)
def test_each_preset_names_the_model_in_its_own_way(adapter, own, command, variables):
    agent = Agent("ada", None, command=tuple(own.split()), adapter=Adapter(adapter), model="m")
    run = Run("r", "ada", None, None, None, None)
    invocation = adapter_for(agent)._invocation(Launch(run, Path(), None, (), Path(), None))
    assert " ".join(invocation.command) == command
    assert variables.items() <= invocation.variables.items()
    assert ('"model": "m"' in invocation.through[-1]) is (adapter == "opencode")


CHECKS = ["make lint && CI=1 pytest -q", "test $(wc -l < list) = 3"]


@pytest.mark.parametrize(
    "line",
    [
        "git add -A && git commit -m 'Run `make`; $(it) > works'",
        'loopx done --evidence "3 passed (of 3), in $PWD"',
        "cd src; CI=1 pytest -q -k parser 2>&1 | tail -5",
        "make lint >/dev/null\nloopx check",
        *CHECKS,
    ],
)
def test_an_unconfined_run_may_use_git_loopx_and_the_checks(line):
    assert permissions.may_run(line, CHECKS)


@pytest.mark.parametrize(
    "line",
    [
        "",
        "make",
        "make linty",
        "gitk",
        *(f"git status{mark}make deploy" for mark in (";", " && ", " | ", " & ", "\n")),
        'git commit -m "$(make deploy)"',
        "git commit -m `make deploy`",
        "git log > notes",
        "git log >/dev/null.txt",
        "git status # it's\nmake deploy # it's",
        "git commit -m 'unclosed",
    ],
)
def test_and_nothing_else(line):
    assert not permissions.may_run(line, CHECKS)
