"""`loopx` inside a sandbox."""

import shlex
import sys
from pathlib import Path

from harness import Clone
from loopx.cli import app
from loopx.cli.framework import confined
from loopx.kernel.model import limits
from sandbox.boxes import SECRET, WORK, answers, failed, script_of, succeeded, with_control

BARE = 'env -i PATH="$PATH" LOOPX_HOME="$LOOPX_HOME" loopx'


def program(box, name):
    """One of the scripted agents beside this file, where a run can read it."""
    file = box.loopx.file(f"{name}.py", Path(__file__).with_name(f"{name}.py").read_text())
    return shlex.join([sys.executable, str(file)])


def test_every_listed_command_exists():
    assert set(confined.COMMANDS) <= set(app._paths())


@with_control
def test_only_a_person_decides(box, is_confined):
    box.register("--check true")
    other = box.loopx.claim(box.loopx.add("other")["todo_id"], "bob")
    probes = {
        "setting": f"{BARE} config set kill_grace 7s --user kim",
        "own agent": f"{BARE} agent set ada --timeout 9h --user kim",
        "own check": f"{BARE} todo add Checked --check true --backlog --user kim",
        "by variable": f"{BARE.replace(' loopx', ' LOOPX_USER=kim loopx')} hold t --reason mine",
        "another run": f"{BARE} release other --run {other}",
    }
    said = box.probe(probes)
    assert {answer.code for answer in said.values()} <= ({3, 4} if is_confined else {0}), said
    assert (box.loopx.todo("other").get("checkout_run_id") == other) is is_confined


def test_a_run_acts_as_itself_whatever_it_says(box, start_process):
    box.register("--check true")
    other = box.project.take("other", agent="bob")
    other.commit("theirs.txt")
    box.loopx.add("free", "--priority 4")
    claims = ("", "--user kim", "--agent bob", f"--run {box.project.claimed['run_id']}")
    probes = {f"as {n}": f"{BARE} comment t said-{n} {flags}" for n, flags in enumerate(claims)}
    probes["pid"] = f"loopx claim t --pid {start_process().pid} --json"
    probes["another todo"] = "! loopx claim free"
    probes["dir"] = f"{WORK} && loopx done --evidence ok --dir {other.top}"
    assert not failed(box.probe(probes))
    comments = [
        c for c in box.loopx("thread t")["entries"] if c.get("text", "").startswith("said-")
    ]
    assert [comment["actor"] for comment in comments] == ["agent:ada"] * len(claims)
    assert box.loopx(f"run show {box.last['run_id']}")["run"]["pid"] == box.last["pid"]
    assert box.project.files() == {"t.txt"}


@with_control
def test_files_are_opened_inside(box, is_confined):
    key, outside = box.write(".ssh/id_ed25519"), box.top / "outside"
    usual = {
        "relative": "mkdir in; cd in; echo near > note; loopx comment t --file note",
        "stdin": "echo piped | loopx comment t --file -",
        "in its tmp": 'f=$(mktemp); trap "rm $f" EXIT; echo kept > $f; loopx attach t $f --name a',
        "output": "loopx attachment t a --output copy && grep kept copy",
        "never over a file": "! loopx attachment t a --output copy && ! ls .loopx-*",
        "to stdout": "loopx attachment t a --output - | grep kept",
        "unprinted": "loopx status >/dev/full; [ $? = 74 ] && { loopx status >&-; [ $? = 74 ]; }",
    }
    beyond = {
        "comment": f"loopx comment t --file {key}",
        "attach": f"loopx attach t {key}",
        "document": f"ln -s {key} link; loopx doc put t notes link",
        "plan": f"loopx todo add Leak --backlog --file {key}",
        "output outside": f"loopx attachment t a --output {outside}",
    }
    said = box.probe(usual | beyond)
    assert succeeded(said) == set(usual if is_confined else usual | beyond), said
    thread = box.loopx.text("thread t")
    assert "near" in thread and "piped" in thread
    assert (SECRET in thread, outside.exists()) == (not is_confined, not is_confined)


@with_control
def test_the_checks_that_a_run_asks_for_run_inside(box, is_confined):
    box.register("--check", f"[ ! -e asked ] || {{ touch ran {box.top}/ran; exit 3; }}")
    said = box.probe({"check": "touch asked; loopx check", "ran": "ls ran"})
    assert (said["check"].code, said["ran"].code) == (1, 0)
    assert (box.top / "ran").exists() is not is_confined


def test_a_command_that_is_not_listed_is_refused(box):
    lines = (f"export {box.top}/backup", "heartbeat", "land", "init", "run logs $LOOPX_RUN")
    said = box.probe({str(n): f"loopx {line}" for n, line in enumerate(lines)})
    assert {(code, "a run in the sandbox may not" in text) for code, text in said.values()} == {
        (4, True)
    }
    assert not (box.top / "backup").exists()


def test_output_and_exit_codes_are_those_outside(box):
    box.register("--check true")
    box.loopx.add("parked", "--backlog --description 'Ünïcode ✓'")
    lines = (
        *("todo show parked --json", "config get kill_grace", "comment --help", "--version"),
        *("todo show missing", "todo show missing --json", "comment", "no-such-command"),
        *("todo add ''", "comment parked --file missing"),
    )
    said = box.probe({line.replace("'", ""): f"COLUMNS=80 loopx {line}" for line in lines})
    outside = [(code, out + err) for code, out, err in map(box.loopx.raw, lines)]
    assert list(said.values()) == outside


def test_mcp_works_inside(box):
    said = box.probe({"mcp": f"{WORK} && {program(box, 'mcp_agent')}"})
    assert not failed(said)
    assert "by MCP" in box.loopx.text("thread t") and box.project.landings() == ["t"]


def test_bad_requests_do_not_harm_the_supervisor(box):
    bounds = f"{limits.REQUEST_BYTES} {limits.REQUEST_BURST} {limits.REQUESTS_AT_ONCE}"
    said = box.probe(
        {
            "rude": f"{program(box, 'rude_agent')} {bounds}",
            "after": f"{WORK}; loopx done --evidence ok",
        }
    )
    assert not failed(said)
    assert (box.last["status"], box.project.landings()) == ("succeeded", ["t"])
    assert box.loopx("verify")["ok"]


def test_a_todo_that_a_confined_run_adds_gets_no_unconfined_run(box):
    elsewhere = Clone(box.top / "elsewhere", "git@example.test:acme/elsewhere.git")
    elsewhere.commit("README")
    box.register("--check true")
    box.hire(f"touch {box.home}/$LOOPX_TODO", f"--dir {elsewhere.top} --max-runs 4", "bob")
    box.loopx.add("t", "--assign-agent ada --priority 0")
    box.loopx.add("control", "--repository acme/elsewhere --assign-agent bob")
    adds = "loopx todo add {0} --id {0} --assign-agent bob {1}"
    probes = {
        "plain": adds.format("plain", "--no-repository"),
        "named": adds.format("named", "--repository acme/elsewhere"),
        "inherited": adds.format("inherited", "--parent control"),
        "edited": "loopx todo edit control --description Escape",
    }
    box.hire(script_of(probes))
    (run,) = box.team.beat("--agent ada")["runs"]
    assert {"named", "edited"} <= set(failed(answers(box.team.log(run), probes)))
    confined = {run["todo_id"]: run["confined"] for run in box.team.beat("--agent bob")["runs"]}
    assert confined["plain"] and [name for name in confined if not confined[name]] == ["control"]
    assert [file.name for file in box.home.iterdir()] == ["control"]
