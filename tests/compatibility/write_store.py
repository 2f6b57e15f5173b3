"""Adds a sample of the current format to stores/. After raising FORMAT, give pytest its path.

A sample is never written again: it stands for the workspaces that users already have.
"""

import json
import os
import shutil

from compatibility.test_old_stores import NOW, STORES, ledgers_in
from extensions.fake_services import Slack, enable
from fuzz import busy
from harness import Loopx
from issue_fix.fixtures import github, offline, pauses  # noqa: F401
from issue_fix.pulls import URL, gh
from loopx.kernel.model.records import Allowance, Button, Clone, Question, Record
from loopx.kernel.workspace import NOBODY, Workspace
from loopx_packs import issue_fix
from loopx_state.rows import FORMAT
from projects import Project

_ACT = "--execute-transition --goal g --agent bob"
_MORE = f"""
plan accept free --user u
plan decompose free --children children.json --user u
watch free --user u
run start --agent cy --id r7 --pid {os.getpid()}
run finish r7 --status succeeded --agent cy
todo add Fragile --id fragile --goal g
claim fragile --agent cy --run r8
run finish r8 --status failed --agent cy
claim fragile --agent cy --run r9
run finish r9 --status failed --agent cy
todo add Announce --goal g --resume-when pr_merged:acme/shop#13
pr-lifecycle --metadata-json closed.json {_ACT}
issue-fix feasibility --repo acme/shop --issue-ref 7 --reproduction confirmed --scope bounded --validation tests {_ACT}
issue-fix snapshot --repo acme/shop --agent bob --goal g
heartbeat
"""  # noqa: E501
_READING = [
    *(f"{noun} list --limit 0" for noun in ("todo", "run", "goal", "agent", "gate", "monitor")),
    *(f"{noun} list" for noun in ("authority", "routine", "recovery")),
    *("todo list --ready", "wake list --agent ada", "budget show", "quota show", "verify"),
    *("thread working", "doc get working notes", "plan show working", "config get max_runs"),
    *("issue-fix outcomes", "extension outbox", "thread landed", "thread returned"),
]


def deliver(loopx):
    """Work in each stage. The sample's other todos belong to no repository."""
    for todo in loopx("todo list --class advancement_task --limit 0")["todos"]:
        if todo["status"] not in ("done", "cancelled") and "task_repository" not in todo:
            loopx(f"todo edit {todo['todo_id']} --no-repository --user u")
    app = Project(loopx)
    app.register("--setup true --copy .env")
    for todo_id, files in {
        "landed": None,
        "returned": {"r.txt": "broken"},
        "asks": {"AGENTS.md": ""},
    }.items():
        app.submit(todo_id, files, "--goal g", "cy")
    app.land()
    loopx("agent set cy --sandbox on --pass-env TZ --max-memory 8G --max-processes 99 --user u")
    loopx("undo landed --reason Wrong --user u")
    with Workspace(loopx.home, loopx.clock).transaction(NOBODY, "repository names") as tx:
        tx.put(Clone("/srv/shop", ("acme/shop",)))  # a real one would name this machine's paths
        tx.put(Allowance("g", without_progress=2, self_directed=1, counted_in=tx.number))
        tx.put(Button("0" * 64, "ntfy", "u", Question("asks", "gate", "0123456789"), "approve"))
    loopx("comment free Once --idempotency-key once --user u")


def test_write_a_sample(tmp_path, monkeypatch, github):  # noqa: F811
    loopx = Loopx(tmp_path, monkeypatch)
    monkeypatch.setenv("LOOPX_HOST", "example")
    busy.build(loopx, "Words, étoiles and 星")
    github.repo().issue(7)
    loopx.file("closed.json", gh(url=URL.replace("12", "13"), state="CLOSED"))
    with Slack() as slack:
        enable(loopx, monkeypatch, slack)
        for line in _MORE.strip().splitlines():
            loopx(line)
    deliver(loopx)
    every = {kind.ledger for kind in Record.__subclasses__()} | {"blobs", "commits"}
    every |= {issue_fix.FEASIBILITY, issue_fix.PR_LIFECYCLE, issue_fix.SNAPSHOTS}
    assert ledgers_in(loopx.home) == every

    loopx.now, sample = NOW, STORES / f"format-{FORMAT}"
    sample.mkdir(parents=True)
    for part in ("ledgers", "blobs"):
        shutil.copytree(loopx.home / part, sample / part)
    with (sample / "answers.jsonl").open("w") as file:
        file.writelines(json.dumps([line, loopx(line)]) + "\n" for line in _READING)
