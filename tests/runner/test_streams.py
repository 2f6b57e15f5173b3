"""Streams that the real programs printed, read again."""

import json
from pathlib import Path

import pytest

from agents import streams
from agents.model import Shell
from loopx.runner.adapters import refusals
from loopx.runner.adapters.acp import AcpTranscript
from loopx.runner.adapters.claude_code import ClaudeCodeTranscript
from loopx.runner.adapters.codex import CodexTranscript
from loopx.runner.adapters.entries import Entry, Kind
from loopx.runner.adapters.sessions import Session
from loopx.system.secrets import Redactor

DIRECTORY = Path(streams.DIRECTORY)


def reader(name, resumed=None):
    adapter = name.partition("/")[0]
    if adapter == "codex":
        return CodexTranscript(DIRECTORY, resumed, streams.RECORDED / "none")
    return (ClaudeCodeTranscript if adapter == "claude-code" else AcpTranscript)(DIRECTORY, resumed)


def read(transcript, stream):
    chunks = (stream[start : start + 97] for start in range(0, len(stream) + 97, 97))
    return "".join(entry.written(str) for chunk in chunks for entry in transcript.feed(chunk))


def events(name):
    return [json.loads(line) for line in streams.read(name).splitlines()]


def stream_of(events):
    return "\n".join(map(json.dumps, events)).encode()


@pytest.mark.parametrize("name", streams.CASES)
def test_what_it_reports(name):
    case, transcript = streams.CASES[name], reader(name)
    read(transcript, streams.read(name))
    assert case.error in transcript.error and bool(transcript.error) is bool(case.error)
    assert (transcript.refusal(1), transcript.denied) == (case.refusal, case.denied)
    assert transcript.cost_usd == case.cost_usd and transcript.session
    # A failed turn's tokens are only in Codex's own record.
    assert transcript.tokens == (None if name.startswith("codex") and case.error else case.tokens)


@pytest.mark.parametrize("adapter", ["claude-code", "codex", "gemini", "opencode"])
def test_each_reads_as_what_it_changed_ran_and_said(adapter):
    transcript = reader(adapter)
    lines = read(transcript, streams.read(f"{adapter}/work")).splitlines()
    assert [line for line in lines if not line.startswith(("  | ", "! Model metadata"))] == [
        f"* {'added' if adapter == 'codex' else 'changed'} work.txt",
        *(f"$ {step.command}" for step in streams.WORK if isinstance(step, Shell)),
        "It is broken.",
    ]
    assert "  | work.txt is broken" in lines and transcript.answer == "It is broken."


@pytest.mark.parametrize(("had_result", "figures"), [(True, (4200, 0.015)), (False, (4000, None))])
def test_a_zeroed_result_keeps_what_was_seen_and_gives_its_errors(had_result, figures):
    work, zeroed = events("claude-code/work"), events("claude-code/lost-session")[0]
    transcript = reader("claude-code")
    read(transcript, stream_of([*(work if had_result else work[:-1]), zeroed]))
    assert (transcript.tokens, transcript.cost_usd) == figures
    assert transcript.error.startswith("error_during_execution: No conversation found")


@pytest.mark.parametrize(("own_tokens", "figures"), [(1200, (1200, 0.005)), (4200, (4200, 0.015))])
def test_without_a_figure_for_the_run_a_resumed_total_is_told_by_its_size(own_tokens, figures):
    *before, result = events("claude-code/work")
    del result["model_usage_since_last_result"]
    result["usage"] = {"input_tokens": own_tokens}
    transcript = reader("claude-code", Session(result["session_id"], 0.01, 3000))
    read(transcript, stream_of([before[0], result]))
    assert (transcript.tokens, transcript.cost_usd) == figures


def test_an_outage_does_not_wait_for_the_reset_of_a_limit_that_was_not_reached():
    allowed = {
        "type": "rate_limit_event",
        "rate_limit_info": {"status": "allowed", "resetsAt": 9e9},
    }
    transcript = reader("claude-code")
    read(transcript, stream_of([allowed, *events("claude-code/529")]))
    assert (transcript.refusal(1), transcript.resets_at) == ("outage", None)


@pytest.mark.parametrize(
    ("message", "refusal"),
    [
        ("You've hit your usage limit. Visit the site to purchase more credits", "rate_limit"),
        ("Your workspace is out of credits. Add credits to continue.", "billing"),
        ("Your refresh token has expired. Please log out and sign in again.", "login"),
        ("unexpected status 502 Bad Gateway", "outage"),
        ("stream disconnected before completion: error sending request", "outage"),
        ("the patch fails at line 429, and 500 tests fail", None),
        ("Prompt is too long", None),
    ],
)
def test_other_words_for_a_refusal(message, refusal):
    assert refusals.named_by(message) == refusal


@pytest.mark.parametrize("name", ["--help", "../x", "a b", "*", "x" * 300, 7])
def test_a_session_with_a_name_that_is_unfit_for_a_command_is_not_kept(name):
    transcript = reader("codex")
    read(transcript, stream_of([{"type": "thread.started", "thread_id": name}]))
    assert transcript.session is None


def test_long_output_is_cut_to_its_end_and_leaves_no_half_of_a_secret():
    text = "".join(f"{n}\n" for n in range(2000)) + "x" * 295 + "made-up-key" + "x" * 100
    lines = Entry(Kind.OUTPUT, text).written(Redactor(["made-up-key"]).clean).splitlines()
    assert lines[:2] == ["  | [1,991 lines before these]", "  | 1991"]
    assert lines[10:] == [f"  | {'x' * 295}[secr..."]
