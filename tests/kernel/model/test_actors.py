import os
import pty

import pytest

PERSON_ONLY = [
    "gate approve {gate}",
    "gate reject {gate} --reason no",
    "authority grant merge --goal g",
    "authority revoke deploy --goal g",
    "quota set --goal g --slots 5",
    "mode set paused --goal g",
    "mode set paused --agent-name ada",
    "config set max_runs 2",
    "release held --force",
    "todo assign mine --assign-agent bob",
    "todo reopen finished",
    "event emit anything",
    "todo edit mine --authority ''",
    "todo edit mine --scope src",
    "todo edit mine --scope ''",
    "todo edit mine --repository other/repo",
    "todo edit mine --goal sub",
    "todo undepend mine --on held",
]


@pytest.fixture
def gate(loopx):
    loopx("goal add Sub --id sub --parent g")
    loopx("authority grant deploy --goal g --user kim")
    for name in ("held", "finished"):
        loopx.add(name, "--goal g")
    loopx.claim("held")
    loopx.finish("finished")
    flags = "--assign-agent ada --scope src/a --authority publish --blocked-by held --user kim"
    return loopx.add("mine", f"--goal g {flags}")["gates"][0]


@pytest.mark.parametrize("command", PERSON_ONLY)
def test_only_a_named_person_may(loopx, gate, monkeypatch, command):
    command = command.format(gate=gate)
    loopx.fails(4, command)
    assert loopx.fails(4, f"{command} --agent ada")["code"] == "person_only"
    for variable, value in [("LOOPX_AGENT", "ada"), ("LOOPX_RUN", "any")]:
        with monkeypatch.context() as patch:
            patch.setenv(variable, value)
            loopx.fails(4, f"{command} --user kim")
            loopx.fails(4, f"{command} --user kim --agent '' --run ''")
    monkeypatch.setenv("LOOPX_USER", "kim")
    assert loopx(command)["changed"]


@pytest.mark.parametrize(("typed", "code"), [(b"y\n", 0), (b"\n", 4)])
def test_a_confirmation_at_a_terminal_makes_a_person(loopx, monkeypatch, typed, code):
    monkeypatch.setenv("LOGNAME", "kim")
    keyboard, terminal = pty.openpty()
    process = loopx.spawn("mode set paused --goal g", stdin=terminal, stderr=terminal)
    os.write(keyboard, typed)
    process.communicate()
    os.close(keyboard)
    os.close(terminal)
    assert process.returncode == code
    assert (loopx("log")["commits"][0]["by"] == "user:kim") is (code == 0)


def test_an_agent_adds_todos_and_sub_goals_but_no_agents_or_missions(loopx):
    assert loopx("todo add Work --agent ada")["changed"]
    assert loopx("goal add Part --parent g --agent ada")["changed"]
    loopx.fails(4, "goal add Mission --agent ada")
    loopx.fails(4, "agent add eve --agent ada")
    loopx.fails(4, "agent add ada --capability root --agent ada")
    loopx.fails(4, "agent retire bob --agent ada")
    loopx.fails(5, "todo add Other --goal g --agent ghost")


@pytest.mark.parametrize("change", ["edit t --title x", "cancel t", "park t", "depend t --on u"])
def test_an_owned_todo_is_changed_by_others_only_with_authority(loopx, change):
    loopx.add("t", "--assign-agent ada")
    loopx.add("u")
    assert loopx.fails(4, f"todo {change} --agent bob")["code"] == "not_yours"
    loopx.fails(4, f"todo {change}")
    loopx("authority grant lifecycle:t --goal g --user kim")
    loopx.fails(4, f"todo {change}")
    assert loopx(f"todo {change} --agent bob")["changed"]


def test_an_owner_may_tighten_its_todo(loopx):
    loopx.add("t", "--assign-agent ada --scope src")
    todo = loopx("todo edit t --agent ada --scope 'src/**/*.py' --authority publish")["todo"]
    assert todo["required_write_scopes"] == ["src/**/*.py"]
    assert todo["gates"] == loopx.gates()


def test_children_and_successors_of_an_agent_inherit_goal_and_authority(loopx):
    loopx.add("t", "--authority publish")
    loopx("gate approve --user kim", *loopx.gates())
    loopx("goal add Other --id other")
    run = loopx.claim("t")
    loopx.fails(4, f"todo add Child --parent t --goal other --run {run}")
    child = loopx(f"todo add Child --parent t --run {run}")["todo"]
    successor = loopx(f"done --run {run} --evidence ok --next More")["successor"]
    for todo in (child, successor):
        assert (todo["goal_id"], todo["decision_scope"]) == ("g", "publish")
    assert loopx.ready() == []  # the approval was for `t` alone


def test_a_run_implies_its_agent_and_no_other(loopx):
    loopx.add("t")
    run = loopx.claim("t")
    assert loopx(f"todo add Note --run {run}")["todo"]["created_by"] == "agent:ada"
    assert loopx.fails(3, f"renew --run {run} --agent bob")["code"] == "not_your_run"
    loopx.fails(5, "todo add Other --run never-started")


@pytest.mark.parametrize("flag", ["--agent", "--agent-id", "--claimed-by"])
def test_the_aliases_of_agent_and_goal(loopx, flag):
    loopx.add("t")
    assert loopx(f"claim {flag} ada --goal-id g")["todo"]["claimed_by"] == "ada"
