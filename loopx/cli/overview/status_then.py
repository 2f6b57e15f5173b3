"""`status --at`: how things stood at an earlier time."""

from loopx.cli.framework import moments, output
from loopx.cli.framework.calls import Call, Reply
from loopx.kernel.model.errors import NotFound
from loopx.kernel.model.records import Goal
from loopx.kernel.model.times import relative
from loopx.views import status


def reply(call: Call, goal_id: str | None, typed: str) -> Reply:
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
            from loopx.cli.overview import status_page  # it loads Rich

            print(status_page.page(report), end="")

    return Reply({"at": then, **report.fields()}, draw)
