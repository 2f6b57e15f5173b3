"""What a run is told: why it was started, its todo's context, and how to report back."""

from loopx.kernel.model.records import Run, Todo, Wake, WakeReason
from loopx.kernel.model.state import State
from loopx.views import context, primer
from loopx.views.briefing import Entry
from loopx.views.text import quoted

_HOLDING = (
    "You hold this todo. Exiting doesn't finish it: before you stop, run one of these.\n\n"
    + primer.WAYS_OUT
)
_WORKTREE = "This is its own git worktree. Commit your work: what is unsaved holds others up."
_POLLING = """Its monitor is due. Do the check that the task describes, and no more. Then report:

- `loopx monitor poll {todo} --result changed`, or `--result unchanged`"""
_WOKEN = {
    WakeReason.REVIEW_REQUESTED: "Review it, then run `loopx review approve {todo}` or "
    "`loopx review request-changes {todo} --comment TEXT`.",
    WakeReason.UNBLOCK_REQUESTED: "Do what is asked of you, then run "
    "`loopx unblock {todo} --comment TEXT`.",
    WakeReason.SUBTREE_STOPPED: "Nothing under it has a next step. "
    "Run `loopx why {todo}`, and give it one.",
    WakeReason.MONITOR_EXHAUSTED: "What it waited for hasn't come. Give it another next step.",
}
_ANSWER = "Read what was said. If it needs an answer, run `loopx comment {todo} TEXT`."
_STATUS_ONLY = "This run is status-only: it can't finish a todo or change documents."
_REMOTE = "Pass `--run {run}` to every loopx command, and end with `loopx run finish {run}`."


def of(state: State, run: Run, in_worktree: bool, is_remote: bool, recalled: list[Entry]) -> str:
    todo, wake = state.require(Todo, run.todo_id or ""), state.get(Wake, run.wake_id)
    if todo.checkout_run_id == run.run_id:
        told = [_HOLDING, _WORKTREE] if in_worktree else [_HOLDING]
    elif wake:
        told = [_WOKEN[reason] for reason in wake.reasons if reason in _WOKEN] or [_ANSWER]
    else:
        told = [_POLLING]
    if run.status_only:
        told.append(_STATUS_ONLY)
    if is_remote:
        told.append(_REMOTE)
    lines = [
        f"You are agent {run.agent}, in run {run.run_id}. You were started for: {run.reason}.",
        "",
    ]
    if wake and wake.note:
        lines += [f"In the words of {wake.sender or 'loopx'}:", *quoted(wake.note, ">"), ""]
    lines += [*context.of(state, todo.todo_id, recalled).markdown(), "", "# How to report back", ""]
    return (
        "\n".join(lines) + "\n" + "\n\n".join(told).format(todo=todo.todo_id, run=run.run_id) + "\n"
    )
