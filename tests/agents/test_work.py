"""Each real program does a todo's work."""

import pytest

from agents.model import INPUT, OUTPUT, Say, Shell, Write
from agents.programs import KEY, MODELS
from projects import COMMIT

each_program = pytest.mark.parametrize("adapter", MODELS)


@pytest.mark.parametrize("is_confined", [True, False], ids=["confined", "unconfined"])
@each_program
def test_its_work_is_returned_and_resumed_and_lands(night, adapter, is_confined):
    night.hire(adapter, is_confined)
    first = night.run(
        Write(f"{night.checkout}/work.txt", "broken"),
        Shell("sh check.sh"),
        Say(f"I have to stop here. My key is {KEY}."),
    )
    assert (first["status"], first["summary"]) == ("succeeded", "exit 0")
    assert first.get("confined", False) is is_confined
    assert MODELS[adapter].rpartition("/")[2] in night.model.requests[0][:300]
    assert " work.txt\n$ sh check.sh\n" in night.transcript
    assert "  | work.txt is broken\n" in night.transcript
    assert "I have to stop here. My key is [secret].\n" in night.transcript
    assert KEY not in night.stream

    second = night.run(
        Shell("git rm -qf work.txt --ignore-unmatch && git clean -qf"),
        Write(f"{night.checkout}/mended.txt", "fine"),
        Shell(COMMIT),
        Shell("loopx check"),
        Shell("loopx done --evidence 'the check passes'"),
        Say("Done."),
    )
    assert (second["status"], second["summary"]) == ("succeeded", "exit 0")
    assert second["session"] == first["session"]
    assert night.model.requests[0].count("You are ada. Please work on") == 2
    assert "I have to stop here" not in night.transcript
    night.loopx("land")
    assert (night.project.landings(), night.project.files()) == (["t"], {"mended.txt"})

    # Each run is charged for its own answers, though its program reports the session's total.
    answers = [1, 1] if adapter == "opencode" else [3, 6]  # it counts only its last
    assert [first["tokens"], second["tokens"]] == [n * (INPUT + OUTPUT) for n in answers]
    if adapter in ("claude-code", "opencode"):
        assert [first["cost_usd"], second["cost_usd"]] == pytest.approx([3 * 0.00375, 6 * 0.00375])
