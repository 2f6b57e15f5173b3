"""The options that describe a todo, for `todo add`, `todo edit` and `routine add`."""

from typing import Annotated, NamedTuple

from typer import Option

from loopx.cli.framework import options
from loopx.kernel.todos.creation import NewTodo
from loopx.kernel.work.edits import Edit


class OwnerOptions(NamedTuple):
    to_agent: Annotated[
        str | None, Option("--assign-agent", metavar="NAME", help="Give the todo to this agent.")
    ] = None
    to_user: Annotated[
        str | None, Option("--assign-user", metavar="NAME", help="Give the todo to this person.")
    ] = None


class TodoOptions(NamedTuple):
    goal: options.HomeGoal = None
    priority: Annotated[
        int | None, Option(metavar="0-4", help="How urgent the todo is. 0 is taken first.")
    ] = None
    description: options.Description = None
    file: options.File = None
    label: Annotated[
        list[str] | None, Option(metavar="LABEL", help="A label for the todo. Repeatable.")
    ] = None
    repository: Annotated[
        str | None,
        Option(
            metavar="REPO",
            help="The repository that the todo changes: a registered one's name, a path, "
            "OWNER/NAME or a remote's URL.",
        ),
    ] = None
    scope: Annotated[
        list[str] | None,
        Option(metavar="GLOB", help="The write scope: paths that the todo may change. Repeatable."),
    ] = None
    needs: options.Needs = None
    authority: Annotated[
        list[str] | None,
        Option(
            metavar="PERMISSION",
            help="A permission that a person has to give first, such as publish. Repeatable.",
        ),
    ] = None
    reviewer: Annotated[
        list[str] | None,
        Option(
            metavar="WHO",
            help="Who reviews the work: agent:NAME or user:NAME. Repeat it for several, in order.",
        ),
    ] = None

    def new(self, title: str, todo_id: str | None, owner: OwnerOptions) -> NewTodo:
        return NewTodo(
            title,
            todo_id=todo_id,
            goal_id=self.goal,
            priority=self.priority,
            description=options.long_text(self.description, self.file) or "",
            labels=self.label or (),
            repository=self.repository,
            write_scopes=self.scope or (),
            capabilities=self.needs or (),
            authority=self.authority or (),
            reviewers=self.reviewer or (),
            agent=owner.to_agent,
            user=owner.to_user,
        )

    def edit(self) -> Edit:
        return Edit(
            goal_id=self.goal,
            priority=self.priority,
            description=options.long_text(self.description, self.file),
            labels=options.listed(self.label),
            task_repository=self.repository,
            required_write_scopes=options.listed(self.scope),
            required_capabilities=options.listed(self.needs),
            authority=options.listed(self.authority),
            reviewers=options.listed(self.reviewer),
        )
