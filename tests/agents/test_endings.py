"""The ways in which a real program's run ends."""

import shutil
import time

import pytest

from agents import streams
from agents.model import RESETS_IN, Refuse, Say, Shell, Write
from deadlines import until


@pytest.mark.parametrize("name", streams.CASES)
def test_what_it_reports(night, name):
    case = streams.CASES[name]
    night.hire(name.partition("/")[0], flags=case.flags)
    steps = [
        step._replace(path=step.path.replace(streams.DIRECTORY, str(night.checkout)))
        if isinstance(step, Write)
        else step
        for step in case.steps
    ]
    run = night.run(*steps)
    night.record(name)
    assert run["status"] == ("failed" if case.error else "succeeded")
    assert case.error in run["summary"]
    assert run["summary"].endswith("; it was denied `sh deploy.sh`") is bool(case.denied)
    figures = run.get("refusal"), run.get("tokens"), run.get("cost_usd")
    assert figures == (case.refusal, case.tokens, case.cost_usd)


@pytest.mark.parametrize(
    ("adapter", "tokens"),
    # Codex counts an answer's tokens about when that answer's command starts.
    [("claude-code", {2000}), ("codex", {1050, 2100}), ("gemini", {None})],
)
def test_a_run_that_is_cancelled_ends_with_its_commands_and_keeps_its_tokens(
    night, adapter, tokens
):
    night.hire(adapter, is_confined=True)
    night.model.script = [Shell("ls"), Shell("touch begun; tail -f README")]
    heartbeat = night.team.start()
    until((night.checkout / "begun").exists)
    (run_id,) = night.loopx.rows("runs")
    until(lambda: "$ touch begun; tail -f README\n" in night.loopx.text(f"run logs {run_id}"))
    night.loopx(f"run cancel {run_id} --user kim")
    assert heartbeat.wait() == 0
    run = night.loopx.rows("runs")[run_id]
    assert run["status"] == "cancelled" and run.get("tokens") in tokens


def test_codex_waits_until_its_plans_limit_resets(night):
    night.hire("codex", is_confined=True)
    started = time.time()
    night.run(Refuse(429, "usage_limit_reached", ""))
    wait = night.loopx.should_run()["retry_after_seconds"]
    assert RESETS_IN - (time.time() - started) - 2 <= wait <= RESETS_IN


@pytest.mark.parametrize(
    ("adapter", "sessions"),
    [("claude-code", ".claude/projects"), ("codex", ".codex/sessions"), ("gemini", ".gemini/tmp")],
)
def test_with_its_session_gone_it_starts_afresh(night, adapter, sessions):
    night.hire(adapter)
    first = night.run(Say("Later."))
    shutil.rmtree(night.home / sessions)
    second = night.run(Say("From the start."))
    if adapter == "claude-code":
        night.record("claude-code/lost-session")
    assert (second["status"], second["tokens"]) == ("succeeded", 1050)
    assert second["session"] != first["session"] and "From the start." in night.transcript


def test_a_login_that_codex_renews_inside_the_sandbox_is_the_persons_too(night):
    (login := night.home / ".codex" / "auth.json").write_text('{"OPENAI_API_KEY": "old"}')
    night.hire("codex", is_confined=True)
    night.run(Shell("echo renewed | codex login --with-api-key"))
    assert '"renewed"' in login.read_text() and not login.stat().st_mode & 0o077
    assert not list(night.loopx.home.glob("logins/*/.codex/auth.json"))


def test_doctor_starts_each_and_asks_no_model(night):
    night.hire("gemini", is_confined=True)
    night.loopx("agent set bob --adapter claude-code --sandbox off --user kim")
    said = night.loopx.text("doctor")
    assert f"in the sandbox: gemini-cli {night.version('@google/gemini-cli')}\n" in said
    assert (
        f"outside the sandbox: {night.version('@anthropic-ai/claude-code')} (Claude Code)\n" in said
    )
    assert not night.model.requests
