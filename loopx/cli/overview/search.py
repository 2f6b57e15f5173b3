"""The command that finds text."""

from collections.abc import Iterator
from typing import Annotated

from typer import Argument

from loopx.cli.framework import options, output
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.cli.framework.output import COLUMN, styled, wrapped
from loopx.views import search
from loopx.views.search import Match, Results

commands = Commands()


@commands.add("search")
def find(
    call: Call,
    texts: Annotated[
        list[str],
        Argument(metavar="TEXT...", help="Words or quoted phrases. A result contains them all."),
    ],
    goal: options.OnlyGoal = None,
    limit: options.Limit = options.LIMIT,
) -> Reply:
    """Find text in titles, descriptions and comments. Upper and lower case count as the same.

    Example:
      loopx search 'rate limit' retry
    """
    with call.read() as state:
        results = search.search(state, texts, goal, limit)
    return Reply(results.fields(), lambda: print(*_lines(results), sep="\n"))


def _lines(results: Results) -> Iterator[str]:
    rows = [(goal.key, "goal", goal.title, matches) for goal, matches in results.goals]
    rows += [(todo.key, todo.status, todo.title, matches) for todo, matches in results.todos]
    if not rows:
        yield "Nothing found"
        return
    width = min(max(len(key) for key, *_ in rows), COLUMN)
    status_width = max(len(status) for _, status, *_ in rows)
    for key, status, title, matches in rows:
        heading = _marked(matches[0]) if matches[0].field == "title" else styled(title)
        head = f"{styled(key.ljust(width), 'cyan')}  {status:{status_width}}  "
        yield from wrapped(head, heading)
        for match in matches[matches[0].field == "title" :]:
            by = f" by {match.comment.author}" if match.comment and match.comment.author else ""
            place = styled(f"{match.field}{by}:", dim=True)
            yield from wrapped(" " * (width + status_width + 4), f"{place} {_marked(match)}")
    if results.total > len(results.todos):
        yield output.shortened(len(results.todos), results.total)


def _marked(match: Match) -> str:
    return styled(match.before) + styled(match.text, "red", bold=True) + styled(match.after)
