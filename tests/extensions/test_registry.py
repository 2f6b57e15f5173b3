import json
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from extensions.fake_services import OpenViking, Slack, enable, states
from harness import PROGRAM

PAGE = (Path(__file__).parents[2] / "docs" / "extend.md").read_text()
JOURNAL = re.search(r"```python\n(.*?)```", PAGE.partition("## Write an ext")[2], re.DOTALL)[1]
FAULTS = {
    "extension API 2": JOURNAL.replace("api_version=1", "api_version=2"),
    "ZeroDivisionError": "print('noise'); 1 / 0",
    "SystemExit": "raise SystemExit(3)",
    "crashed": "import os; os._exit(1)",
    "took longer": "import time; time.sleep(600)",
}


@pytest.fixture
def install(loopx, monkeypatch):
    """Makes `source` the module of the provider `journal`, found by a real entry point."""
    site = loopx.directory / "site"
    (site / "journal-1.dist-info").mkdir(parents=True)
    (site / "journal-1.dist-info/METADATA").write_text("Name: journal\nVersion: 1\n")
    (site / "journal-1.dist-info/entry_points.txt").write_text(
        "[loopx.providers]\njournal = journal:provider\n"
    )
    monkeypatch.syspath_prepend(site)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    return (site / "journal.py").write_text


def listed(loopx):
    return {found["name"]: found for found in loopx("extension list")["extensions"]}


def test_the_manuals_provider_is_found_enabled_used_and_disabled(loopx, install):
    install(JOURNAL)
    found = listed(loopx)
    assert {"slack", "lark", "ntfy", "apprise", "openviking", "github-comment"} < found.keys()
    assert not any("problem" in provider or provider["enabled"] for provider in found.values())
    loopx.fails(4, "extension enable journal --set file=told --agent ada")
    loopx("extension enable journal --set file=told --user kim")
    loopx.add("t", "--authority publish")
    loopx("heartbeat")
    assert states(loopx) == ["delivered"] and "Allow publish?" in Path("told").read_text()
    loopx.fails(4, "extension disable journal")
    loopx("extension disable journal --user kim")
    loopx.add("u", "--authority merge")
    assert not loopx("heartbeat")["changed"]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_provider_is_reported_and_skipped(loopx, install, fault):
    install(JOURNAL)
    loopx("extension enable journal --set file=told --user kim")
    install(FAULTS[fault])
    loopx.add("t", "--authority publish")
    if fault == "took longer":
        loopx("config set provider_timeout 1s --user kim")
    assert fault in listed(loopx)["journal"]["problem"]
    assert fault in loopx("heartbeat")["steps"][0]["detail"] and states(loopx) == ["queued"]
    assert fault in loopx.fails(7, "extension enable journal --user kim")["message"]
    assert fault in loopx.text("doctor", exit=1)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("", "channel"),
        ("--set channel", "KEY=VALUE"),
        ("--set channel=#general", "channel"),
        ("--set channel=C1 --set token=xoxb", "no setting 'token'"),
        ("--set channel=C1 --set base_url=https://a:b@example.test", "base_url"),
        ("--set channel=XOXB1", "secret"),
    ],
)
def test_bad_settings(loopx, monkeypatch, flags, cause):
    monkeypatch.setenv("SLACK_BOT_TOKEN", "XOXB1")
    assert cause in loopx.fails(2, f"extension enable slack {flags} --user kim")["message"]
    loopx.fails(5, "extension enable pigeon --user kim")


def test_hot_commands_do_not_touch_providers(loopx, monkeypatch):
    with Slack() as slack, OpenViking() as memory:
        enable(loopx, monkeypatch, slack)
        enable(loopx, monkeypatch, memory)
        loopx.add("t")
        loopx.add("gated", "--authority publish")
        for line in (
            "quota should-run --agent ada",
            "claim --agent ada --run r",
            "status",
            "done --run r --evidence ok",
        ):
            traced = [sys.executable, "-X", "importtime", *PROGRAM[1:], *line.split(), "--json"]
            trace = subprocess.run(traced, capture_output=True, text=True, check=True).stderr
            assert "loopx.kernel" in trace and "loopx.extensions" not in trace
        assert slack.calls == memory.calls == []


def test_doctor_says_how_to_mend_each_finding(loopx):
    assert loopx("doctor")["healthy"]
    loopx("agent set ada --command no-such-program --user kim")
    loopx.add("a", "--backlog")
    loopx.add("b", "--blocked-by a")
    failed = {f["check"]: f["hint"] for f in loopx("doctor", exit=1)["findings"] if not f["ok"]}
    assert failed.keys() == {"agent ada", "work"} and "no-such-program" in failed["agent ada"]
    with (loopx.home / "ledgers" / "agents.jsonl").open("r+b") as ledger:
        ledger.write(b"[")
    assert "agents.jsonl is damaged" in loopx.text("doctor", exit=1)


def test_doctor_without_a_workspace(loopx, monkeypatch):
    monkeypatch.setenv("LOOPX_HOME", str(loopx.directory / "nowhere"))
    assert "to fix it: loopx init" in loopx.text("doctor", exit=1)


def test_the_schemas_describe_what_propose_takes_and_prints(loopx):
    schemas = loopx("schema")["schemas"]
    assert json.loads(loopx.text("schema proposals")) == schemas["proposals"]
    good = {
        "proposals": [
            {"key": "k", "kind": "advancement_task", "title": "T", "authority": ["publish"]}
        ]
    }
    jsonschema.validate(good, schemas["proposals"])
    jsonschema.validate(loopx("propose --agent ada", loopx.file("good", good)), schemas["outcomes"])
    jsonschema.validate({"todos": [{"key": "a", "title": "A"}]}, schemas["children"])
    good["proposals"][0]["approved"] = ["publish"]
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(good, schemas["proposals"])
