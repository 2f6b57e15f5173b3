"""An agent that speaks the Agent Client Protocol. Its argument says how it behaves."""

import json
import os
import sys
from pathlib import Path

HOW = sys.argv[1]
SPENT = Path("spent")


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(kind, /, **fields):
    send(
        method="session/update",
        params={"sessionId": "s", "update": {"sessionUpdate": kind, **fields}},
    )


def say(*pieces):
    for piece in pieces:
        update("agent_message_chunk", content={"type": "text", "text": piece})


def ask(**call):
    """As the protocol allows, the request names the call and no more."""
    update("tool_call", toolCallId=call["title"], **call)
    kinds = ("allow_always", "allow_once", "reject_always", "reject_once")
    options = [{"optionId": kind, "name": kind, "kind": kind} for kind in kinds]
    params = {"sessionId": "s", "toolCall": {"toolCallId": call["title"]}, "options": options}
    send(id="asked", method="session/request_permission", params=params)
    return json.loads(input())["result"]["outcome"]["optionId"]


def work():
    answers = [
        ask(kind="execute", title="Commit", rawInput={"command": "git commit -m 'a; b'"}),
        ask(kind="execute", title="make deploy"),
        ask(kind="edit", title="Edit here", locations=[{"path": str(Path("a").resolve())}]),
        ask(kind="edit", title="Edit above", locations=[{"path": "../a"}]),
    ]
    key = os.environ["KEY"]
    update("a_kind_of_the_future")
    say(" ".join(answers), f" {key[:4]}", key[4:])


def spend(dollars):
    SPENT.write_text(str(total := dollars + (float(SPENT.read_text()) if SPENT.exists() else 0)))
    update("usage_update", used=70_000, size=200_000, cost={"amount": total, "currency": "USD"})


print("A banner, which is no message", flush=True)
MODEL = {"id": "m", "name": "M", "category": "model", "type": "select", "currentValue": "small"}
opened = {"configOptions": [MODEL | {"options": []}]} if HOW == "works" else {}
for request in map(json.loads, sys.stdin):
    result = opened
    match request["method"]:
        case "initialize":
            result = {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}
        case "session/new":
            result = opened | {"sessionId": "s"}
        case "session/load":
            say("Said long ago.")
            spend(0)
        case "session/set_config_option":
            print(f"It uses {request['params']['value']}", file=sys.stderr)
        case "session/prompt" if HOW == "crashes":
            sys.exit(3)
        case "session/prompt" if HOW == "works":
            work()
            result = {"stopReason": "end_turn"}
        case "session/prompt":
            spend(0.5)
            spend(0.75)
            result = {"stopReason": "cancelled"}
            assert json.loads(input())["method"] == "session/cancel"
    send(id=request["id"], result=result)
