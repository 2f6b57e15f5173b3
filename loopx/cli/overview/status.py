"""The command that shows a person where things stand, or stood."""

from typing import Annotated

from typer import Exit, Option

from loopx.cli.framework import options, output
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.kernel.model.errors import BadInput
from loopx.operations import unconfined
from loopx.views import status

commands = Commands()


@commands.add("status")
def show(
    call: Call,
    goal: options.OnlyGoal = None,
    watch: Annotated[bool, Option("--watch", help="Keep it up to date, until Ctrl-C.")] = False,
    at: Annotated[
        str | None,
        Option(
            metavar="TIME", help="Show how things stood then: 2h (ago), 09:30 or 2030-01-31T09:30."
        ),
    ] = None,
) -> Reply:
    """Show what needs you, what is running and what is waiting."""
    if watch and at is not None:
        raise BadInput("give --watch or --at, not both")
    if watch:
        from loopx.cli.overview import watching

        raise Exit(watching.watch(call, goal))
    if at is not None:
        from loopx.cli.overview import status_then

        return status_then.reply(call, goal, at)
    with call.read() as state:
        report = status.report(state, goal)
    fields, lack = report.fields(), unconfined.find(call.workspace)
    if lack:
        fields["unconfined"] = {"detail": lack.warning, "hint": lack.mend}

    def draw() -> None:
        from loopx.cli.overview import status_page  # Rich takes as long to load as everything else

        print(status_page.page(report), end="")
        if lack:
            note = output.styled(f"{lack.warning}. To fix it: {lack.mend}")
            print("", *output.wrapped("Note: ", note), sep="\n")

    return Reply(fields, draw)
