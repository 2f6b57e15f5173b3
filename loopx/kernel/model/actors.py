"""Who acts. Missing identity never means a person."""

import os
from typing import NamedTuple

from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput, NeedsPerson, Refused

BOARD = "board"
"""Whichever person looks first."""
IMPORTER = "import"
"""The creator of a todo that a person has imported."""


class Actor(NamedTuple):
    """An agent or a run outranks `user`: an agent can't become a person by naming one."""

    agent: str | None = None
    run: str | None = None
    user: str | None = None

    @property
    def is_agent(self) -> bool:
        return bool(self.agent or self.run)

    @property
    def is_person(self) -> bool:
        return bool(self.user) and not self.is_agent

    @property
    def label(self) -> str:
        """`agent:A`, `user:U`, or empty for nobody."""
        if self.is_agent:
            return agent_label(f"{self.agent}")
        return user_label(self.user) if self.user else ""

    def fields(self) -> dict[str, str]:
        named = self._replace(user=None) if self.is_agent else self
        return {role: name for role, name in named._asdict().items() if name}

    def checked(self) -> "Actor":
        return Actor(
            self.agent and limits.identifier(self.agent, "the agent's name"),
            self.run and limits.identifier(self.run, "the run id"),
            self.user and user_name(self.user),
        )

    def require_person(self, action: str) -> None:
        if self.is_agent:
            raise NeedsPerson(
                f"only a person may {action}, and this call comes from an agent",
                "leave it to a person: they see what waits for them in their inbox",
            )
        if not self.user:
            raise NeedsPerson(
                f"only a person may {action}", "repeat the command with --user YOUR_NAME"
            )

    def refuse_agent(self, action: str) -> None:
        if self.is_agent:
            raise Refused(f"an agent may not {action}", "ask a person to do it", "not_for_agents")


def named(agent: str | None, run: str | None, user: str | None = None) -> Actor:
    """What a caller doesn't say about itself, its environment does."""
    return Actor(
        agent or os.environ.get("LOOPX_AGENT") or None,
        run or os.environ.get("LOOPX_RUN") or None,
        user or os.environ.get("LOOPX_USER") or None,
    )


def user_name(name: str) -> str:
    name = limits.token(name, "the user's name")
    limits.no_longer_than(limits.ID_LENGTH, name, "the user's name")
    return filled_in(name)


def filled_in(name: str) -> str:
    """Hints show a command with a gap for a name, and get copied as they are."""
    if name in ("NAME", "YOUR_NAME"):
        raise BadInput(f"{name} only marks a gap in that command", "put a real name in its place")
    return name


def party(label: str) -> str:
    """Whom something waits for, in a sentence."""
    return "a person" if label == BOARD else label


def agent_label(name: str) -> str:
    return f"agent:{name}"


def user_label(name: str) -> str:
    return f"user:{name}"


def agent_in(label: str) -> str | None:
    """The agent that a label such as `agent:ada` names, if it names one."""
    return label.removeprefix("agent:") if label.startswith("agent:") else None


def user_in(label: str) -> str | None:
    return label.removeprefix("user:") if label.startswith("user:") else None
