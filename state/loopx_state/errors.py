"""The ways in which a store can fail its caller."""


class StoreError(Exception):
    code = "store_error"
    hint = ""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.hint = hint or self.hint


class Damaged(StoreError):
    code = "store_damaged"
    hint = (
        "see how much is whole: loopx verify. If this is a copy that was made while loopx was "
        "writing, take it back to its last whole commit: loopx verify --repair"
    )

    def __init__(self, place: object, problem: str, ledger: str | None = None) -> None:
        super().__init__(f"{place} is damaged: {problem}")
        self.place, self.problem, self.ledger = str(place), problem, ledger


class TooNew(StoreError):
    code = "store_too_new"
    hint = "upgrade loopx"


class Locked(StoreError):
    code = "store_locked"
    hint = "try again, or wait longer by setting LOOPX_LOCK_TIMEOUT"


class Unavailable(StoreError):
    code = "store_unavailable"
    hint = "check the permissions and free space of the state directory"
