"""The command that a person runs in the morning."""

from typing import Annotated

from typer import Option

from loopx.cli.framework import moments, options, output
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.views import digest

commands = Commands()


@commands.add("digest")
def show(
    call: Call,
    since: Annotated[
        str, Option(metavar="TIME", help="Where to start: 12h (ago), 18:00 or 2030-01-31T18:00.")
    ] = "12h",
    goal: options.OnlyGoal = None,
    markdown: Annotated[bool, Option("--markdown", help="Print it as Markdown.")] = False,
    limit: Annotated[
        int | None,
        Option(
            min=0,
            max=10**9,
            metavar="N",
            help="How many rows each part shows, uncut; 0 shows all. By default, what fits a "
            "screen.",
        ),
    ] = None,
) -> Reply:
    """Sum up a night: what landed, what was returned, what waits for you, and the cost."""
    is_whole = limit is not None
    with call.read() as state:
        start = moments.past(since, state.now)
        night = digest.of(state, start, goal, digest.SHOWN if limit is None else limit)

    def draw() -> None:
        from loopx.views import digest_text

        if markdown:
            print(*digest_text.markdown(night, is_whole), sep="\n")
            return
        for line in digest_text.screen(night, is_whole):
            print(output.styled(line, bold=not line.startswith(" ")))

    return Reply(night.fields(), draw)
