import dataclasses
import inspect
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest

import loopx as package
from harness import Clone, Loopx
from loopx import (
    Answer,
    BadInput,
    Claim,
    Conflict,
    Loop,
    NotFound,
    Refused,
    Todo,
    capability,
    provider,
)

MANUAL = (Path(__file__).parents[1] / "docs" / "python.md").read_text()
PAGE, _, FOR_PACKAGES = MANUAL.partition("\n## Plug-ins\n")


@pytest.fixture
def ada(loopx):
    with Loop("ada") as loop:
        yield loop


@pytest.fixture
def bob(loopx):
    with Loop("bob") as loop:
        yield loop


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_the_examples_print_what_the_page_says(tmp_path, monkeypatch, capsys):
    loopx = Loopx(tmp_path, monkeypatch)
    for line in blocks("sh")[0].splitlines():
        loopx(line.removeprefix("loopx "))
    assert blocks("python")
    for example, printed in zip(blocks("python"), blocks("text"), strict=True):
        exec(example, {})
        assert capsys.readouterr().out == printed


def test_the_page_names_everything_public():
    words = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", PAGE))))
    assert {getattr(package, name).__name__ for name in package.__all__} <= words
    assert {f.name for kind in (Todo, Answer, Claim) for f in dataclasses.fields(kind)} <= words
    for name, method in (*vars(Loop).items(), *vars(Claim).items()):
        if inspect.isfunction(method) and not name.startswith("_"):
            listed = re.search(rf"`{name}\(([^`]*)\)`", PAGE)[1]
            parameters = list(inspect.signature(method).parameters)[1:]
            assert re.findall(r"(?:^|, )(\w+)", listed) == parameters


def test_the_page_names_all_that_plug_ins_and_extensions_import():
    words = set(re.findall(r"\w+", FOR_PACKAGES))
    assert {*capability.__all__, *provider.__all__} <= words


def test_importing_the_package_loads_nothing():
    code = "import sys, loopx; print([name for name in sys.modules if 'loopx' in name])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "['loopx']\n"


def test_it_sees_what_commands_write_and_they_see_it(loopx, ada):
    assert not ada.should_run()
    assert ada.claim() is None
    loopx.add("t", "--label x")
    answer = ada.should_run()
    assert (answer.decision, answer.should_claim, answer.todo.labels) == ("advance", True, ("x",))
    claim = ada.claim()
    assert loopx.todo("t")["checkout_run_id"] == claim.run_id
    assert ada.held() == [claim]
    assert ada.context("t") == loopx.text("context t --agent ada")
    assert claim.renew(timedelta(hours=2)) == loopx.now + timedelta(hours=2)
    assert Claim(ada, "t", claim.run_id).done("ok", next_title="More").status == "done"
    assert ada.should_run().todo.title == "More"


@pytest.mark.parametrize(
    ("way", "status"),
    [
        (lambda claim: claim.done("ok", products="https://example.test/1"), "done"),
        (lambda claim: claim.handoff("half", "the rest", to="bob"), "in_progress"),
        (lambda claim: claim.block(on=["other"]), "blocked"),
        (lambda claim: claim.block(owner="board", action="pay"), "blocked"),
        (lambda claim: claim.ask("May I?"), "blocked"),
        (lambda claim: claim.wait("20m"), "in_progress"),
        (lambda claim: claim.release(), "todo"),
    ],
)
def test_each_way_out_lets_go_and_can_be_repeated(loopx, ada, way, status):
    loopx.add("t")
    loopx.add("other")
    claim = ada.claim("t")
    assert way(claim).status == status
    assert ada.held() == []
    before = loopx.ledgers()
    assert way(claim).status == status
    assert loopx.ledgers() == before
    with pytest.raises(Conflict):
        claim.renew()


def test_a_question_that_was_approved_is_not_asked_again(loopx, ada):
    loopx.add("t")
    ada.claim().ask("May I?")
    assert ada.should_run().decision == "ask_user"
    loopx(f"gate approve {loopx.gates()[0]} --user kim")
    assert ada.claim("t").ask("May I?").status == "in_progress"
    assert loopx.gates() == []


def test_reviews(loopx, ada, bob):
    loopx.add("t", "--reviewer agent:bob")
    ada.claim().done("ok")
    assert bob.should_run().wake_reasons == ("review_requested",)
    with pytest.raises(Refused):
        ada.approve("t")
    bob.request_changes("t", "add a test")
    ada.claim("t").done("with a test")
    assert bob.approve("t").status == "done"
    assert not bob.should_run()


def test_wakes_end_when_they_are_answered(loopx, ada, bob):
    loopx.add("t")
    ada.claim().block(owner="agent:bob", action="send the key")
    assert bob.should_run().wake_reasons == ("unblock_requested",)
    assert bob.unblock("t", "sent").status == "todo"
    ada.comment("t", "thanks, @bob")
    assert bob.should_run().decision == "wake"
    bob.acknowledge("t")
    assert not bob.should_run()


def test_a_lost_run_is_recovered_and_fenced(loopx, ada, bob):
    loopx.add("t")
    lost = ada.claim(ttl="1m")
    with pytest.raises(Conflict):
        bob.claim("t")
    loopx.wait("2m")
    assert any(step.startswith("t: ") for step in bob.recover())
    with pytest.raises(Conflict):
        lost.done("too late")


def test_the_guard_looks_at_the_loops_directory(loopx, ada):
    clone = Clone(loopx.directory / "clone", "git@example.test:a/b")
    clone.commit("README")
    ada.add_todo("t", repository="a/b", scopes=["src"])
    with Loop("ada", directory="clone") as inside:
        claim = inside.claim()
        clone.commit("elsewhere")
        with pytest.raises(Refused, match="elsewhere"):
            claim.done("ok")


def test_the_environment_names_the_caller_but_never_a_person(loopx, monkeypatch):
    monkeypatch.setenv("LOOPX_USER", "kim")
    with pytest.raises(BadInput):
        Loop()
    with pytest.raises(NotFound):
        Loop("eve")
    loopx.add("t")
    monkeypatch.setenv("LOOPX_RUN", loopx.claim("t"))
    with Loop() as loop:
        assert [claim.todo.claimed_by for claim in loop.held()] == ["ada"]


@pytest.mark.parametrize(
    "call",
    [
        lambda loop: loop.add_todo(""),
        lambda loop: loop.add_todo("x", priority=9),
        lambda loop: loop.add_todo("x", priority="1"),
        lambda loop: loop.add_todo("x", priority=1.5),
        lambda loop: loop.claim(ttl="soon"),
        lambda loop: loop.claim(ttl=timedelta(0)),
        lambda loop: loop.claim(ttl=timedelta(hours=-1)),
        lambda loop: loop.claim(ttl=timedelta.max),
        lambda loop: loop.claim(ttl=60),
        lambda loop: loop.comment("t", ""),
    ],
)
def test_bad_input_writes_nothing(loopx, ada, call):
    loopx.add("t")
    before = loopx.ledgers()
    with pytest.raises(BadInput):
        call(ada)
    assert loopx.ledgers() == before


def test_threads_that_share_a_loop_do_each_todo_once(loopx, ada):
    added = [ada.add_todo(f"Todo {n}").todo_id for n in range(12)]

    def work(_):
        with ada:
            return [claim.done("ok").todo_id for claim in iter(ada.claim, None)]

    with ThreadPoolExecutor(3) as pool:
        finished = [todo_id for ids in pool.map(work, range(3)) for todo_id in ids]
    assert sorted(finished) == sorted(added)
