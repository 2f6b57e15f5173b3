"""What a notice says, and when it is sent. The outbox shows it, so nothing need be sent."""

import re
from dataclasses import replace

import pytest

from extensions.fake_services import outbox
from loopx.extensions import notices
from loopx.kernel import workspace
from loopx.kernel.model.records import ActionKind, Extension, ProviderKind, Todo
from loopx.kernel.notices import alerts
from loopx.kernel.notices import outbox as kernel
from loopx.kernel.workspace import NOBODY
from loopx_state import stamp


@pytest.fixture
def told(loopx):
    """Counts what is new as sent, and returns all the texts so far."""

    def queue():
        with workspace.find().transaction(NOBODY, "test") as tx:
            tx.put(Extension("chat", ProviderKind.NOTIFICATION, enabled=True))
            notices.queue(tx)
            for message in kernel.due(tx, tx.require(Extension, "chat")):
                tx.put(replace(message, first_tried_at=tx.now))
                kernel.sent(tx, message.key, None)
        return [message["text"] for message in outbox(loopx)]

    return queue


def commands(text):
    return [line.replace("YOUR_NAME", "kim") for line in re.findall(r"^\$ loopx (.*)", text, re.M)]


def test_a_question_has_its_options_and_a_command_for_each(loopx, told):
    loopx.add("t")
    loopx("gate open 'Which database?' --for t --option SQLite --option PostgreSQL")
    (text,), (gate,) = told(), loopx.gates()
    assert "Which database?\n1. SQLite\n2. PostgreSQL\nIt covers 1 todo:\n- t: t\n" in text
    loopx(commands(text)[1])
    assert loopx.rows("todos")[gate]["reason"] == "PostgreSQL"


def test_a_gate_names_every_todo_and_its_command_is_refused_once_another_joins(loopx, told):
    for n in range(23):
        loopx.add(f"t{n}", "--authority publish")
    (text,) = told()
    assert {*re.findall(r"\bt\d+", text)} == {f"t{n}" for n in range(23)}
    loopx.add("late", "--authority publish")
    assert loopx.fails(3, commands(text)[0])["code"] == "changed"
    _, anew = told()
    assert "It covers 24 todos" in anew
    loopx(commands(anew)[0])


def test_a_gate_on_handed_in_work_has_its_size_and_checks(loopx, project, told):
    project.register("--protect 'ci/**'")
    project.submit("t", {"ci/run": "1\n2"})
    project.land()
    (text,) = told()
    assert "- t: t\nDiff of t: 1 file, +2 -0\n" in text and re.search("No check|Check passed", text)


def test_a_reviewers_name_is_left_as_a_gap_if_it_would_be_garbled(loopx, told):
    loopx.add("t", "--reviewer user:kim@example.test")
    loopx.finish("t")
    assert told()[0].count("--user YOUR_NAME") == 2


def test_what_the_release_has_sent_is_sent_again_only_when_it_changes(loopx, told):
    assert told() == []
    gate = loopx.add("t", "--authority publish")["gates"][0]
    with workspace.find().transaction(NOBODY, "test") as tx:
        moved_at = tx.require(Todo, gate).moved_at
        key = f"need {gate} gate {stamp(moved_at) if moved_at else ''} loopx gate approve {gate}"
        kernel.tell(tx, "chat", key, "as released", key)
        tx.put(replace(kernel.find(tx, "chat", key), first_tried_at=tx.now))
        kernel.sent(tx, kernel.find(tx, "chat", key).key, None)
    loopx.wait("1d")
    assert told() == ["as released"]
    loopx.add("u", "--authority publish")
    assert len(told()) == 2


def test_an_alert_whose_words_keep_changing_is_told_once_in_four_hours(loopx, told):
    for hour in range(6):
        with workspace.find().transaction(NOBODY, "test") as tx:
            alerts.open_alert(tx, "forge:app@here", ActionKind.RETRY, f"try {hour} failed", None)
        texts = told()
        loopx.wait("1h")
    assert [text.splitlines()[1] for text in texts] == ["try 0 failed", "try 4 failed"]


def test_a_long_text_is_said_to_be_cut_and_passes_for_no_command(loopx, told):
    loopx.add("t")
    loopx("plan propose t --agent ada", loopx.file("plan.md", "\n\n$ loopx undo x" * 500))
    (text,) = told()
    assert "That is only the start" in text and len(text) < 3000
    assert [command.split()[:2] for command in commands(text)] == [
        ["plan", "accept"],
        ["plan", "reject"],
    ]
