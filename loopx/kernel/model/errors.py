"""The ways in which the kernel says no. Each has its own exit code."""

from loopx_state import StoreError


class LoopxError(Exception):
    """`code` is for programs, the message is for people, and `hint` is the next thing to try."""

    code = "bug"
    exit_code = 70

    def __init__(self, message: str, hint: str = "", code: str = "") -> None:
        super().__init__(message)
        self.hint = hint
        self.code = code or self.code
        self.details: dict[str, object] = {}
        """More for programs, printed beside the code."""


class BadInput(LoopxError):
    code = "bad_input"
    exit_code = 2


def missing_extra(what: str, extra: str) -> BadInput:
    hint = f"install loopx again with it, as in: pip install '.[{extra}]'"
    return BadInput(f"{what} needs the extra '{extra}'", hint, "missing_extra")


class Conflict(LoopxError):
    code = "conflict"
    exit_code = 3


class Refused(LoopxError):
    code = "refused"
    exit_code = 4


class NeedsPerson(Refused):
    code = "person_only"


class NotFound(LoopxError):
    code = "not_found"
    exit_code = 5
    missing: tuple[str, str] | None = None
    """The ledger and the key, if it is a record that was looked for."""


class StoreFailure(LoopxError, StoreError):
    code = "store_error"
    exit_code = 6

    @classmethod
    def of(cls, error: StoreError) -> "StoreFailure":
        return cls(str(error), error.hint, error.code)


class OutsideFailure(LoopxError):
    code = "outside_failure"
    exit_code = 7
