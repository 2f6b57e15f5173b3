"""What the page shows of runs that a real heartbeat starts. Their programs are fakes."""

import json
import os

from dashboard.serving import words
from deadlines import until

SAID = {"type": "assistant", "message": {"content": [{"type": "text", "text": "All <green>"}]}}
RESULT = {"type": "result", "subtype": "success", "is_error": False, "total_cost_usd": 0.004}
RESULT |= {"result": "Done", "usage": {"input_tokens": 1000, "output_tokens": 200}}
TURN = {"type": "turn.completed", "usage": {"input_tokens": 100, "output_tokens": 7}}


def test_costs_reach_the_page_as_each_adapter_reports_them(team, serve, monkeypatch):
    loopx = team.loopx
    (loopx.directory / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{loopx.directory / 'bin'}{os.pathsep}{os.environ['PATH']}")
    for agent, adapter, flags, events in [
        ("ada", "claude-code", "--run-cap-usd 0.5", [SAID, RESULT]),
        ("bob", "codex", "", [TURN]),
    ]:
        lines = "".join(f"echo '{json.dumps(event)}'\n" for event in events)
        team.script(f"bin/{adapter.removesuffix('-code')}", f"loopx done --evidence ok\n{lines}")
        loopx(f"agent set {agent} --adapter {adapter} --user kim {flags}")
        loopx.add(f"for-{agent}", f"--assign-agent {agent}")
    loopx("budget set --usd 2 --per month --user kim")
    runs, served = {run["agent"]: run["run_id"] for run in team.beat()["runs"]}, serve()
    page = served.get("/")
    assert words(page, f"ran/{runs['ada']}").endswith("s $0.004 $0.50 1,200")
    assert words(page, f"ran/{runs['bob']}").endswith("107")
    assert "$0.004 of $2.00" in words(page, "spend")
    assert "ada $0.004 1 0 1,200" in words(served.get("/digest"), "spent")
    assert "All &lt;green&gt;" in served.get(f"/run?id={runs['ada']}")


def test_a_transcript_grows_while_its_run_goes_on_and_the_run_can_be_stopped(team, serve):
    team.loopx.add("t")
    os.mkfifo(pipe := team.loopx.directory / "pipe")
    team.hire(f"echo first; cat {pipe}; exec sleep 600")
    team.start()
    run_id, served = team.running()["run_id"], serve("kim")
    until(lambda: "first" in served.get(f"/run?id={run_id}"))
    pipe.write_text("second\n")
    until(lambda: "first\nsecond" in served.get(f"/run?id={run_id}"))
    served.act("hold", id="t", words="Or it would be tried again")
    served.act("stop", id=run_id)
    panel = words(served.get(f"/run?id={run_id}"))
    assert "cancelled by user:kim" in panel and "Stop the run" not in panel
