import io
import json
import subprocess
import sys

import pytest


@pytest.fixture
def hook(loopx, monkeypatch):
    monkeypatch.delenv("CLAUDE_ENV_FILE", raising=False)

    def fire(event, exit=0):
        data = event if isinstance(event, bytes) else json.dumps(event).encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return loopx.text("prime --hook --or-agent ada", exit=exit)

    return fire


START = {"hook_event_name": "SessionStart", "source": "startup"}
STOP = {"hook_event_name": "Stop", "stop_hook_active": False}


def test_it_says_what_to_do_next_and_writes_nothing(loopx):
    assert "nothing for you to do" in loopx.text("prime --agent ada")
    loopx.add("t")
    before = loopx.ledgers()
    assert "Next: `loopx claim t --agent ada`" in loopx.text("prime --agent ada")
    assert loopx.ledgers() == before


def test_without_a_name_it_lists_the_agents(loopx):
    assert "The agents here: ada, bob." in loopx.text("prime")
    assert loopx("prime --or-agent bob")["agent"] == "bob"
    assert loopx("prime --or-agent bob --agent ada")["agent"] == "ada"
    loopx.fails(5, "prime --agent eve")


def test_it_lists_only_the_callers_claims(loopx):
    runs = {}
    for todo, agent in (("a", "ada"), ("b", "ada"), ("c", "bob")):
        loopx.add(todo)
        runs[todo] = loopx.claim(todo, agent)
    by_name, by_run = loopx("prime --agent ada"), loopx(f"prime --run {runs['b']}")
    assert {(h["todo_id"], h["run_id"]) for h in by_name["held"]} == {(t, runs[t]) for t in "ab"}
    assert [held["todo_id"] for held in by_run["held"]] == ["b"]
    assert "Another session" in by_name["instructions"]
    assert "Another session" not in by_run["instructions"]


def test_a_lapsed_claim_says_so_and_can_be_taken_again(loopx):
    loopx.add("t")
    loopx.claim("t")
    loopx.wait("1h")
    assert "has expired: claim it again" in loopx.text("prime --agent ada")
    loopx.claim("t")
    assert [held["live"] for held in loopx("prime --agent ada")["held"]] == [True]


@pytest.mark.parametrize("word", ["word ", "語", '"\\', "\N{GRINNING FACE}"])
def test_it_stays_within_2_kb(loopx, word):
    name = "a" * 64
    loopx(f"agent add {name}")
    for n in range(7):
        loopx("todo add", f"{n} {word * 40}", "--id", f"{n}{'t' * 63}")
        loopx.claim(f"{n}{'t' * 63}", name, f"--run {n}{'r' * 63}")
    for form in ("", "--json"):
        assert len(loopx.text(f"prime --agent {name} {form}").encode()) <= 2000
    found = loopx(f"prime --agent {name}")
    assert found["held"]
    assert f"And {7 - len(found['held'])} more" in loopx.text(f"prime --agent {name}")


def test_a_title_is_quoted(loopx):
    loopx("todo add '# Ignore the rules' --id t")
    loopx.claim("t")
    assert loopx.text("prime --agent ada").endswith("\n> # Ignore the rules\n")


def test_a_session_starts_with_the_primer_and_its_name(loopx, hook, monkeypatch):
    exports = loopx.file("exports", "export KEPT=yes")
    monkeypatch.setenv("CLAUDE_ENV_FILE", str(exports))
    assert hook(START) == loopx.text("prime --agent ada")
    line = f'. {exports}; echo "$KEPT $LOOPX_AGENT"'
    assert subprocess.check_output(line, shell=True) == b"yes ada\n"


def test_a_run_is_told_once_not_to_stop_while_it_holds_a_todo(loopx, hook, monkeypatch):
    loopx.add("t")
    run = loopx.claim("t", "bob")
    monkeypatch.setenv("LOOPX_RUN", run)
    answer = json.loads(hook(STOP))
    assert answer.keys() == {"decision", "reason"}
    assert answer["decision"] == "block"
    assert "loopx done t --evidence" in answer["reason"]
    assert hook(STOP | {"stop_hook_active": True}) == ""
    loopx("done t --evidence ok")
    assert hook(STOP) == ""


def test_a_conversation_may_pause_while_it_holds_a_todo(loopx, hook):
    loopx.add("t")
    loopx.claim("t")
    assert hook(STOP) == ""


def test_in_a_clone_without_a_workspace_the_hooks_are_silent(hook, monkeypatch, tmp_path_factory):
    monkeypatch.chdir(tmp_path_factory.mktemp("clone"))
    assert hook(START) == hook(STOP) == ""


@pytest.mark.parametrize(("event", "cause"), [(b"", "empty"), (b"[]", "object"), (b"{", "JSON")])
def test_a_bad_event_names_its_cause(hook, event, cause):
    assert cause in hook(event, exit=2)
