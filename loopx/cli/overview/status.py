"""The command that shows a person where things stand, or stood."""

from typing import Annotated

from typer import Exit, Option

from loopx.cli.framework import moments, options, output
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.kernel.model.errors import BadInput, NotFound
from loopx.kernel.model.records import Goal
from loopx.kernel.model.times import relative
from loopx.operations import unconfined
from loopx.views import status
from loopx.views.status import Report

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
        return _past(call, goal, at)
    with call.read() as state:
        report = status.report(state, goal)
    if not (lack := unconfined.find(call.workspace)):
        return Reply(report.fields(), lambda: _draw(report))

    def draw() -> None:
        _draw(report)
        print(
            "",
            *output.wrapped("Note: ", output.styled(f"{lack.warning}. To fix it: {lack.mend}")),
            sep="\n",
        )

    return Reply(
        report.fields() | {"unconfined": {"detail": lack.warning, "hint": lack.mend}}, draw
    )


def _draw(report: Report) -> None:
    from loopx.cli.overview import status_page  # Rich takes as long to load as everything else

    print(status_page.page(report), end="")


def _past(call: Call, goal_id: str | None, typed: str) -> Reply:
    with call.read() as present:
        then, goal = moments.past(typed, present.now), present.get(Goal, goal_id)
    when = f"{output.local(then)}, {relative(then, present.now)}"
    with call.workspace.read(call.actor, at=then) as state:
        if goal and not state.get(Goal, goal_id):
            hint = f"loopx goal show {goal_id}"
            raise NotFound(f"there was no goal {goal_id} yet at {when}", hint, "goal_not_found")
        # The commands of that time would act on the present.
        report = status.report(state, goal_id).with_items(
            lambda items: [item._replace(command="") for item in items]
        )

    def draw() -> None:
        print(output.styled(f"As of {when}", "yellow", bold=True))
        if report.is_empty:
            print("There were no goals and no todos")
        else:
            _draw(report)

    return Reply({"at": then, **report.fields()}, draw)
