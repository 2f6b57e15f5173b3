import asyncio
import json
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from anyio.from_thread import start_blocking_portal
from jsonschema import Draft202012Validator
from mcp import Client, MCPError, StdioServerParameters

from loopx.cli.work import mcp as command
from loopx.kernel.model.actors import Actor
from loopx.mcp import server, tools

PAGE = (Path(__file__).parents[2] / "docs" / "run-agents.md").read_text()


class Session:
    """The SDK's client, called from an ordinary test."""

    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def result(self, tool, **arguments):
        return self.portal.call(self.client.call_tool, tool, arguments)

    def __call__(self, tool, **arguments):
        result = self.result(tool, **arguments)
        assert not result.is_error, result
        return json.loads(result.content[0].text)

    def fails(self, tool, **arguments):
        result = self.result(tool, **arguments)
        assert result.is_error
        return json.loads(result.content[0].text)["error"]


@pytest.fixture
def connect(loopx):
    with start_blocking_portal() as portal, ExitStack() as stack:

        def session(agent=None, **actor):
            client = Client(server.build(tools.Tools(Actor(agent, **actor), ".")))
            return Session(portal, stack.enter_context(portal.wrap_async_context_manager(client)))

        yield session


@pytest.fixture
def ada(connect):
    return connect("ada")


def test_a_real_server_does_the_loop_and_its_claims_end_with_it(loopx):
    loopx.use_real_clock()
    loopx.add("first", "--priority 0")
    loopx.add("second")

    async def session():
        arguments = ["-m", "loopx", "mcp", "--agent", "ada", "--dir", str(loopx.directory)]
        program = StdioServerParameters(command=sys.executable, args=arguments, cwd="/")
        async with Client(program) as client:
            steps = [
                ("should_run", {}),
                ("claim", {}),
                ("done", {"todo_id": "first", "evidence": "ok"}),
                ("claim", {}),
            ]
            return [json.loads((await client.call_tool(*step)).content[0].text) for step in steps]

    assert [(a["todo"]["todo_id"], a["todo"]["status"]) for a in asyncio.run(session())] == [
        ("first", "todo"),
        ("first", "in_progress"),
        ("first", "done"),
        ("second", "in_progress"),
    ]
    assert "second" in loopx.section("stranded")


def test_the_tools_are_few_small_and_documented(ada):
    listed = ada.portal.call(ada.client.list_tools).tools
    sent = [tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in listed]
    assert len(listed) <= 12
    assert len(json.dumps(sent, separators=(",", ":")).encode()) <= 6000
    for tool in listed:
        Draft202012Validator.check_schema(tool.input_schema)
        assert not {"agent", "user", "force"} & tool.input_schema["properties"].keys()
        assert f"`{tool.name}`" in PAGE


def test_tools_marked_read_only_write_nothing(loopx, ada):
    loopx.add("t")
    before = loopx.ledgers()
    listed = ada.portal.call(ada.client.list_tools).tools
    reading = [tool for tool in listed if tool.annotations.read_only_hint]
    assert len(reading) == 3
    for tool in reading:
        arguments = dict.fromkeys(tool.input_schema.get("required", ()), "t")
        assert not ada.result(tool.name, **arguments).is_error
    assert loopx.ledgers() == before


def test_a_session_is_never_a_person(loopx, connect):
    assert "no agent" in connect(user="kim").fails("should_run")["message"]
    ada = connect("ada", user="kim")
    loopx.add("reviewed", "--reviewer user:kim")
    loopx.finish("reviewed", "bob")
    loopx.add("t")
    ada("claim", todo_id="t")
    assert ada("block", todo_id="t", question="May I?")["todo"]["status"] == "blocked"
    (gate,) = loopx.gates()
    before = loopx.ledgers()
    for todo_id in (gate, "reviewed", "t"):
        ada.fails("respond", todo_id=todo_id, outcome="approve")
        ada.fails("claim", todo_id=todo_id)
    ada.fails("respond", todo_id="t", outcome="unblocked")
    assert ada("respond", todo_id=gate, outcome="unblocked")["todo"]["status"] == "todo"
    assert loopx.ledgers() == before
    assert ada("should_run")["decision"] == "ask_user"


def test_a_repeated_claim_takes_nothing_more(loopx, ada):
    loopx.add("a")
    loopx.add("b")
    first = ada("claim")
    assert ada("claim") == ada("claim", todo_id="a") == first
    assert ada("held")["total"] == 1
    assert ada("should_run")["next"] == "go on with a, which you hold"
    assert ada.result("context", todo_id="a").content[0].text == loopx.text("context a")


def test_two_sessions_of_one_agent_are_rivals(loopx, connect):
    loopx.add("t")
    first, second = connect("ada"), connect("ada")
    run = first("claim")["run_id"]
    assert second.fails("claim", todo_id="t")["code"] == "claimed"
    assert second.fails("done", todo_id="t", evidence="ok")["code"] == "not_holder"
    assert connect("bob").fails("release", todo_id="t", run_id=run)["code"] == "not_your_run"
    assert second("release", todo_id="t", run_id=run)["todo"]["status"] == "todo"


def test_a_session_that_is_given_a_run_holds_its_todo(loopx, connect):
    loopx.add("t")
    session = connect(run=loopx.claim("t"))
    session("handoff", todo_id="t", summary="half", next_step="the rest", to="bob")
    assert loopx.todo("t")["claimed_by"] == "bob"


def test_following_next_answers_a_request_a_mention_and_a_review(loopx, ada, connect):
    bob = connect("bob")
    loopx.add("t", "--reviewer agent:bob")
    ada("claim")
    ada("block", todo_id="t", owner="agent:bob", action="send the key")

    def answer(outcome):
        assert outcome in bob("should_run")["next"]
        todo = bob("respond", todo_id="t", outcome=outcome)["todo"]
        assert bob("should_run")["next"] == "stop"
        return todo["status"]

    assert answer("unblocked") == "todo"
    ada("comment", todo_id="t", text="thanks, @bob")
    answer("seen")
    ada("claim")
    ada("done", todo_id="t", evidence="ok")
    assert answer("approve") == "done"


def test_a_check_in_waits_and_comes_back(loopx, ada):
    todo_id = ada("add_todo", title="Deploy", priority=None)["todo"]["todo_id"]
    ada("claim")
    ada("block", todo_id=todo_id, check_in="20m")
    assert ada("should_run")["retry_after_seconds"] == 20 * 60
    loopx.wait("20m")
    assert ada("should_run")["next"] == "claim"


def test_a_stranded_todo_calls_for_recover(loopx, ada):
    loopx.add("t")
    loopx.claim("t")
    loopx.wait("1h")
    assert ada("should_run")["next"] == "recover"
    assert ada("recover")["total"]
    assert ada("claim")["todo"]["todo_id"] == "t"


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("claim", {"todo": "t"}, "todo: Extra inputs"),
        ("done", {"todo_id": "t"}, "evidence: Field required"),
        ("add_todo", {"title": "x", "priority": 9}, "priority"),
        ("block", {"todo_id": "t"}, "give one of"),
        ("block", {"todo_id": "t", "on": ["u"], "question": "May I?"}, "give one of"),
        ("respond", {"todo_id": "t", "outcome": "yes"}, "request_changes"),
        ("context", {"todo_id": "missing"}, "missing"),
    ],
)
def test_bad_arguments_name_their_cause_and_write_nothing(loopx, ada, tool, arguments, cause):
    loopx.add("t")
    before = loopx.ledgers()
    assert cause in ada.fails(tool, **arguments)["message"]
    assert loopx.ledgers() == before


def test_an_unknown_tool_is_a_protocol_error(ada):
    with pytest.raises(MCPError, match="no tool"):
        ada.result("gate_approve")


def test_without_the_sdk_it_names_the_extra(loopx, monkeypatch):
    monkeypatch.setattr(command, "find_spec", lambda name: None)
    assert loopx.fails(2, "mcp --agent ada")["code"] == "missing_extra"
