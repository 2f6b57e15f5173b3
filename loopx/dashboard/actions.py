"""What a person can do on the page. Each is what its command does, and returns what to tell."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from loopx.kernel.model.errors import BadInput, Conflict
from loopx.kernel.model.records import Question, Todo
from loopx.kernel.model.state import State
from loopx.kernel.team import goals
from loopx.kernel.todos import closing, creation, deferrals, holds, thread
from loopx.kernel.work import edits
from loopx.operations import answers, run_endings
from loopx.operations.caller import Caller
from loopx.views import versions
from loopx_state import digest


def version(state: State, todo: Todo) -> str:
    """Of all that the page's forms show of a todo."""
    return digest([versions.of(state, todo.key), todo.priority, list(todo.labels)])[:10]


class _Form(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _Change(_Form):
    id: str
    seen: str

    def require_unchanged(self, state: State) -> None:
        if version(state, state.require(Todo, self.id)) != self.seen:
            raise Conflict(f"{self.id} has changed since it was shown", code="changed")


class Answer(_Form):
    action: Literal["answer"]
    id: str
    kind: str
    seen: str
    choice: str
    words: str = ""

    def take(self, caller: Caller) -> str:
        question = Question(self.id, self.kind, self.seen)
        choice = answers.give(caller, question, self.choice, self.words)
        return f"{choice.label}. {choice.effect}"


class Add(_Form):
    action: Literal["add"]
    title: str
    description: str = ""
    goal: str = ""
    new_goal: str | None = None
    """The title of a goal to add for it."""
    priority: int | None = None
    labels: str = ""
    agent: str = ""
    repository: str = ""

    def take(self, caller: Caller) -> str:
        with caller.transaction() as tx:
            goal_id = self.goal if self.new_goal is None else goals.add(tx, self.new_goal).key
            new = creation.NewTodo(
                self.title,
                goal_id=goal_id or None,
                priority=self.priority,
                description=self.description,
                labels=_labels(self.labels),
                agent=self.agent or None,
                repository=self.repository or None,
            )
            todo = creation.add(tx, new)
            if not (tx.writes or creation.describes(tx, new, todo)):
                raise Conflict(f"{todo.key} has this title already", "edit it, or take another")
        return f"{'Added' if caller.changed else 'There is already'} {todo.key}."


class Edit(_Change):
    """What is left out stays as it is."""

    action: Literal["edit"]
    title: str | None = None
    description: str | None = None
    priority: int | None = None
    labels: str | None = None

    def take(self, caller: Caller) -> str:
        labels = None if self.labels is None else _labels(self.labels)
        with caller.transaction() as tx:
            self.require_unchanged(tx)
            edits.edit(tx, self.id, edits.Edit(self.title, self.description, self.priority, labels))
        return f"Changed {self.id}." if caller.changed else "Nothing was changed."


class Cancel(_Change):
    action: Literal["cancel"]
    reason: str = ""

    def take(self, caller: Caller) -> str:
        with caller.transaction() as tx:
            self.require_unchanged(tx)
            closing.cancel(tx, self.id, self.reason)
        return f"Cancelled {self.id}."


class Remark(_Form):
    """What is said or done about a todo, however it stands by now."""

    action: Literal["comment", "hold", "unhold", "unpark"]
    id: str
    words: str = ""

    def take(self, caller: Caller) -> str:
        with caller.transaction() as tx:
            match self.action:
                case "comment":
                    thread.comment(tx, self.id, self.words)
                    return f"Commented on {self.id}."
                case "hold":
                    holds.place(tx, self.id, self.words)
                    return f"{self.id} is on hold."
                case "unhold":
                    holds.lift(tx, self.id)
                    return f"Lifted the hold on {self.id}."
                case "unpark":
                    deferrals.unpark(tx, self.id)
                    return f"Unparked {self.id}."


class Stop(_Form):
    action: Literal["stop"]
    id: str

    def take(self, caller: Caller) -> str:
        run_endings.cancel(caller, self.id)
        return f"Stopped run {self.id}."


Action = Answer | Add | Edit | Cancel | Remark | Stop
_READER: TypeAdapter[Action] = TypeAdapter(Annotated[Action, Field(discriminator="action")])


def parse(body: bytes) -> Action:
    try:
        return _READER.validate_json(body)
    except ValidationError as error:
        first = error.errors()[0]
        where = " ".join(map(str, first["loc"])) or "the request"
        raise BadInput(f"{where[:80]}: {first['msg'][:200]}") from None


def _labels(typed: str) -> list[str]:
    return [label for label in typed.split(",") if label.strip()]
