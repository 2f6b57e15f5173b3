"""`quota should-run`. A cron line asks it every minute, so its plain forms don't load Typer."""

from collections.abc import Sequence
from contextlib import closing, suppress

from loopx.cli.framework import output, progress
from loopx.cli.framework.calls import Call, Reply
from loopx.kernel.model.actors import named
from loopx.kernel.work.should_run import should_run
from loopx.views import serializers


def reply(call: Call, goal_id: str | None) -> Reply:
    with call.read() as state:
        answer = should_run(state, goal_id)
    fields = serializers.answer(answer)
    lines = [f"{'yes' if answer.should_run else 'no'}, {answer.decision}: {fields['reason']}"]
    retry = "" if answer.should_run else f"in {answer.retry_after_seconds} seconds"
    title = answer.todo and fields["todo"]["title"]
    lines += output.details({"todo": title, "next": fields["next_command"], "ask again": retry})
    return Reply(fields, lines, exit_code=int(not answer.should_run))


def shortcut(arguments: Sequence[str]) -> int | None:
    """The exit code, or None to have the line run in full. That is safe, since it only reads."""
    words = iter(arguments)
    given = {word: "" if word == "--json" else next(words, None) for word in words}
    if None in given.values() or not given.keys() <= {"--agent", "--goal", "--json"}:
        return None
    call = Call("quota should-run", named(given.get("--agent"), None), "--json" in given)
    found = None
    with suppress(Exception), closing(call), progress.shown(not call.as_json):
        found = None if call.actor.run else reply(call, given.get("--goal"))
    if found is None:
        return None

    def tell() -> int:
        with output.printing():
            output.answer(call, found)
        return found.exit_code

    return output.watching(tell)
