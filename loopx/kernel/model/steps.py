"""What recovery and the heartbeat report of their work."""

from typing import NamedTuple


class Step(NamedTuple):
    """Something that recovery did."""

    step: str
    detail: str
    todo_id: str | None = None
    run_id: str | None = None

    @property
    def line(self) -> str:
        return f"{self.todo_id or self.run_id or self.step}: {self.detail}"
