"""Against small fakes that speak the programs' formats. tests/agents runs the real programs."""

import json
import os
import shlex
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from loopx.runner.adapters.claude_code import ClaudeCodeTranscript

MODELS = {
    "large": {"inputTokens": 10, "outputTokens": 20, "cacheReadInputTokens": 300, "costUSD": 0.4},
    "small": {
        "inputTokens": 1,
        "outputTokens": 2,
        "cacheCreationInputTokens": 4,
        "maxOutputTokens": 9,
    },
}
RESULT = {"type": "result", "subtype": "success", "result": "All green", "total_cost_usd": 0.42}
RESULT |= {
    "is_error": False,
    "usage": {"input_tokens": 10, "output_tokens": 20},
    "modelUsage": MODELS,
}
SAID = {"type": "item.completed", "item": {"type": "agent_message", "text": "All green"}}
TURN = {
    "type": "turn.completed",
    "usage": {"input_tokens": 100, "cached_input_tokens": 60, "output_tokens": 7},
}


def limit(status, resets_at):
    return {
        "type": "rate_limit_event",
        "rate_limit_info": {"status": status, "resetsAt": resets_at},
    }


@pytest.fixture
def fake(team, monkeypatch):
    """Puts a fake first on the PATH, and returns the run that a beat then makes of it."""
    (team.loopx.directory / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{team.loopx.directory / 'bin'}{os.pathsep}{os.environ['PATH']}")
    team.loopx.add("t")

    def run(adapter, events, flags="", does=""):
        lines = "\n".join(f"printf '%s\\n' {shlex.quote(json.dumps(event))}" for event in events)
        body = f"printf '%s\\n' \"$@\" > arguments; cat > prompt; echo not json\n{does}\n{lines}"
        team.script(f"bin/{adapter.removesuffix('-code')}", body)
        team.loopx(f"agent set ada --adapter {adapter} --user kim {flags}")
        return team.beat()["runs"][0]

    return run


def arguments(team):
    return " ".join((team.loopx.directory / "arguments").read_text().splitlines())


def test_claude_code(team, fake):
    events = [limit("allowed_warning", 1), RESULT]
    run = fake(
        "claude-code",
        events,
        "--run-cap-usd 0.5 --model big --cheap-model small",
        "loopx done --evidence ok",
    )
    assert (run["status"], run["cost_usd"], run["tokens"]) == ("succeeded", 0.42, 337)
    assert arguments(team).endswith(
        "-p --output-format stream-json --verbose --max-budget-usd 0.500000 --model big"
    )
    assert "work on the todo t" in (team.loopx.directory / "prompt").read_text()
    assert "All green" in team.loopx.text("thread t")


def test_codex(team, fake):
    run = fake("codex", [{"type": "error", "message": "Reconnecting... 1/5"}, SAID, TURN])
    assert (run["status"], run.get("cost_usd"), run["tokens"]) == ("succeeded", None, 107)
    assert arguments(team).endswith(f"--sandbox workspace-write --add-dir {team.loopx.home} -")


def test_a_persons_own_options_for_codex_are_not_overruled(team, fake):
    own = "-s read-only --config=allow_login_shell=true --ask-for-approval on-request"
    fake("codex", [TURN], f"--command 'codex {own}'")
    before, _, after = arguments(team).partition(" exec ")
    assert before == f"{own} -c sandbox_workspace_write.network_access=true"
    assert "--sandbox" not in after


def test_a_failed_turn_of_codex_has_the_tokens_in_its_record(team, fake, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(team.loopx.directory))
    (day := team.loopx.directory / "sessions/2030/01/01").mkdir(parents=True)
    counted = {"type": "token_count", "info": {"total_token_usage": TURN["usage"]}}
    (day / "rollout-2030-01-01T00-00-00-abc.jsonl").write_text(json.dumps({"payload": counted}))
    events = [{"type": "thread.started", "thread_id": "abc"}, {"type": "turn.failed"}]
    assert fake("codex", events)["tokens"] == 107


def test_a_session_that_cannot_be_resumed_costs_no_attempt(team, fake):
    events = [{"type": "system", "subtype": "init", "session_id": "abc"}, RESULT]
    fake("claude-code", events, does='case "$*" in *"--resume abc") echo gone >&2; exit 1;; esac')
    (run,) = team.beat()["runs"]
    assert run["status"] == "succeeded" and "gone" in team.log(run)


def test_a_plain_command_that_exits_75_is_rate_limited(team):
    team.hire("exit 75")
    team.loopx.add("t")
    assert team.beat("--until-idle")["started"] == 1
    assert [run["refusal"] for run in team.loopx.rows("runs").values()] == ["rate_limit"]
    assert team.loopx.should_run()["decision"] == "wait"


@pytest.mark.parametrize(
    ("adapter", "events", "cause"),
    [
        (
            "claude-code",
            [RESULT | {"is_error": True, "result": "Prompt is too long"}],
            "Prompt is too long",
        ),
        ("claude-code", [RESULT | {"subtype": "error_max_budget_usd"}], "error_max_budget_usd"),
        ("claude-code", [], "without a result"),
        (
            "codex",
            [{"type": "turn.failed", "error": {"message": "no such model"}}],
            "no such model",
        ),
    ],
)
def test_an_error_in_the_stream_fails_the_run_though_it_exits_zero(
    team, fake, adapter, events, cause
):
    run = fake(adapter, events)
    assert run["status"] == "failed" and cause in run["summary"]
    assert team.loopx.should_run()["decision"] == "advance"


@pytest.mark.parametrize(
    ("adapter", "unit", "wait"),
    [("claude-code", 1, 7200), ("claude-code", 1000, 7200), ("codex", 0, 1800)],
)
def test_a_rate_limit_pauses_the_agent_until_its_reset_and_is_no_loss(
    team, fake, adapter, unit, wait
):
    loopx = team.loopx
    events = [limit("rejected", int(time.time() + wait) * unit), RESULT | {"is_error": True}]
    fake(
        adapter, events if unit else [{"type": "error", "message": "You've hit your usage limit."}]
    )
    answer = loopx.should_run()
    assert answer["decision"] == "wait" and wait - 120 < answer["retry_after_seconds"] <= wait
    assert (team.beat()["started"], loopx("why t")["live"]) == (0, True)
    loopx.now = loopx.clock()
    loopx.wait(f"{wait}s")
    assert loopx(f"run finish {loopx.claim('t')}")["steps"][0]["step"] == "continuation"


def test_odd_events_are_only_log():
    transcript = ClaudeCodeTranscript(Path())
    odd = [[], 3, {}, limit(None, "soon"), RESULT | {"total_cost_usd": -1, "modelUsage": None}]
    stream = b"\xff\n" + b"[" * 100_000 + b"\n" + "\n".join(map(json.dumps, odd)).encode()
    for start in range(0, len(stream) + 7, 7):
        transcript.feed(stream[start : start + 7])
    assert (transcript.error, transcript.cost_usd, transcript.tokens) == ("", None, 30)


def test_the_cheap_profile_serves_status_only_recovery_alone(team):
    loopx = team.loopx
    cheap = team.script("cheap", 'echo cheap >> "$MARKS"; loopx todo cancel top')
    team.hire("loopx block top --on child", f"--cheap-command {cheap}")
    loopx.add("top")
    loopx.add("child", "--parent top --backlog")
    loopx("watch top")
    runs = team.beat("--until-idle")["runs"]
    assert team.ran() == ["top", "cheap", "cheap", "cheap"]
    assert [run.get("status_only") for run in runs] == [None, True, True, True]
    assert "status-only" in team.log(runs[1]) and loopx.todo("top")["status"] == "blocked"


@pytest.fixture
def hook(team, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.calls.append(body | {"authorization": self.headers["Authorization"]})
            self.send_response(server.answer)
            self.end_headers()

        def log_message(self, *_):
            pass

    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.answer = [], 202
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        team.loopx(f"agent set ada --url http://127.0.0.1:{server.server_port}/run --user kim")
        team.loopx.add("t")
        yield server
        server.shutdown()


def test_a_hooks_run_lives_on_and_reports_back_by_the_command_line(team, hook, monkeypatch):
    monkeypatch.setenv("LOOPX_HOOK_TOKEN", "hunter2")
    team.beat("--until-idle")
    (call,) = hook.calls
    assert (call["todo_id"], call["authorization"]) == ("t", "Bearer hunter2")
    assert f"loopx run finish {call['run_id']}" in call["prompt"]
    assert team.beat()["started"] == 0
    team.loopx(f"done --run {call['run_id']} --evidence ok")
    assert team.loopx(f"run finish {call['run_id']} --cost-usd 1")["run"]["status"] == "succeeded"


def test_a_hook_that_refuses_is_a_lost_run(team, hook):
    hook.answer = 500
    assert [run["summary"] for run in team.beat("--until-idle")["runs"]] == [
        "its hook answered 500"
    ] * 2
    assert "t" in team.loopx.section("needs_you")


def test_a_run_that_is_cut_short_still_counts_its_tokens(team, fake):
    said = [
        {"type": "assistant", "message": {"id": key, "usage": {"input_tokens": 400}}}
        for key in "aab"
    ]
    assert fake("claude-code", said)["tokens"] == 800


def test_the_streams_cost_outranks_the_agents_word(team, fake):
    assert (
        fake("claude-code", [RESULT], does="loopx run finish $LOOPX_RUN --cost-usd 0")["cost_usd"]
        == 0.42
    )


def test_a_limit_that_codex_got_past_excuses_no_later_failure(team, fake):
    failure = {"type": "turn.failed", "error": {"message": "context window exceeded"}}
    fake("codex", [{"type": "error", "message": "Reconnecting 1/5: 429"}, failure])
    assert team.loopx.wakes() == {"t": ["continuation"]}
