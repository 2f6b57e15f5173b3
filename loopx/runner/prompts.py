"""What a run is told. It reads like a colleague's ticket, and holds nothing that it can't use."""

from collections.abc import Sequence

from loopx.extensions import memories
from loopx.kernel.delivery import merge_queue, pull_requests
from loopx.kernel.model import limits, repositories
from loopx.kernel.model.actors import Actor, agent_label
from loopx.kernel.model.errors import LoopxError
from loopx.kernel.model.records import (
    Agent,
    Land,
    NoteKind,
    Repository,
    Run,
    RunStatus,
    Todo,
    Wake,
    WakeReason,
)
from loopx.kernel.model.state import State
from loopx.kernel.todos import thread
from loopx.kernel.workspace import Workspace
from loopx.landing.checks import tail
from loopx.operations import delivering
from loopx.operations.caller import Caller
from loopx.runner import logs
from loopx.runner.places import Place
from loopx.views import comebacks, context
from loopx.views.context import Context
from loopx.views.entries import OUTSIDE, Entry, fenced
from loopx.views.text import encodable, visible

_ROOM = 24_000
"""Bytes for all that is known of the todo, beside its diff."""

_DIFF = 40_000
_FILES = 30

_BACKGROUND = ("handoff", "plan", "blockers", "children", "decisions", "reviews")
_ADVICE = ("lessons", "memory", "documents", "comments")

_FINISH = """\
Exiting doesn't finish the task. End with one of these:

- `loopx done {todo} --evidence TEXT` when it is done. Say what you did, and what shows it.
- `loopx handoff {todo} --summary TEXT --next TEXT` to go on in a fresh run.
- `loopx gate open QUESTION --for {todo}` and then `loopx block {todo}`, if a person has to decide.
  Add `--option TEXT` for each answer that they could choose.

`loopx prime` shows how to wait for another todo or for something outside."""

_VERDICT = """\
End with one of these:

- `loopx review approve {todo}` if it does what the task asks.
- `loopx review request-changes {todo} --comment TEXT` if not. Say what has to change."""

_POLLING = """\
Its monitor is due. Do the check that the task describes, and no more. Then report:

- `loopx monitor poll {todo} --result changed`, or `--result unchanged`"""

_WOKEN = {
    WakeReason.UNBLOCK_REQUESTED: "Do what is asked of you, then run "
    "`loopx unblock {todo} --comment TEXT`.",
    WakeReason.SUBTREE_STOPPED: "Nothing under it has a next step. "
    "Run `loopx why {todo}`, and give it one.",
    WakeReason.MONITOR_EXHAUSTED: "What it waited for hasn't come. Give it another next step.",
}
_MANAGING = """\
Find out why it is stuck. Don't do the work yourself. End with one of these:
- `loopx unblock {todo} --comment TEXT` to have its agent try again, with your advice.
- `loopx todo assign {todo} --assign-agent NAME` to give it to another agent.
- `loopx block {todo} --owner board --action TEXT` if a person has to act."""
_ANSWER = "Read what was said. If it needs an answer, run `loopx comment {todo} TEXT`."
_FATES = {
    Land.MERGE: "lands it on {target}",
    Land.PR: "pushes it to a pull request for {target}",
    Land.NONE: "leaves it on its branch",
}

_JUDGING = """\
Try to reproduce it, and record what you found. The answer says what to do next.
- `loopx issue-fix feasibility --issue-ref '{issue}' --execute-transition \
--reproduction confirmed|planned|missing|blocked --scope bounded|uncertain|oversized \
--validation NAME_OF_TEST`
- `loopx issue-fix comment TEXT` asks its author for more. Then stop: a reply brings it back."""

_STATUS_ONLY = "This run is status-only: it can't finish a todo or change documents."
_REMOTE = "Pass `--run {run}` to every loopx command, and end with `loopx run finish {run}`."


def of(workspace: Workspace, run: Run, place: Place, remarks: Sequence[Entry] = ()) -> str:
    todo_id = run.todo_id or ""
    recalled, _ = memories.for_context(workspace, todo_id, place.directory)
    with workspace.read() as state:
        reviews = state.require(Todo, todo_id).reviewer == agent_label(run.agent)
    diff = _diff(workspace, todo_id) if reviews else []
    with workspace.read() as state:
        todo = state.require(Todo, todo_id)
        told = context.of(state, todo_id, recalled, _ROOM * (2 if remarks else 1), remarks)
        if todo.checkout_run_id == run.run_id:
            verb, body, last = "work on", _to_work(state, todo, told, place), [_FINISH]
        elif reviews:
            verb, body, last = "review", _to_review(todo, told, place, diff), [_VERDICT]
        else:
            route = todo.route
            manages = bool(route and route.for_manager and route.owner == agent_label(run.agent))
            verb, (body, last) = "look at", _to_answer(told, state.get(Wake, run.wake_id), manages)
        if run.status_only:
            last.append(_STATUS_ONLY)
        if state.require(Agent, run.agent).url:
            last.append(_REMOTE)
    lines = [f"You are {run.agent}. Please {verb} the todo {todo_id}.", *body, *told.left_out()]
    ending = "\n\n".join(last).format(todo=todo_id, run=run.run_id)
    lines += ["", "## When you stop", "", *ending.split("\n"), "", context.HOW_TO_READ]
    return "\n".join(context.one_line_each(lines)) + "\n"


def _to_work(state: State, todo: Todo, told: Context, place: Place) -> list[str]:
    back = told.parts["comeback"] + _last_run(state, todo)
    evidence = [entry for entry in told.parts["evidence"] if entry.id not in ("", todo.todo_id)]
    told = told._replace(parts=told.parts | {"comeback": back, "evidence": evidence})
    repository = repositories.of(state, todo)
    to_merge = place.prepared.behind.in_words() if place.prepared else []
    return [
        *told.sections(["comeback"]),
        *_section("First, finish a merge", to_merge),
        *told.sections(("description", "forge", "ancestry", *_BACKGROUND, "evidence", *_ADVICE)),
        *_section("First, judge the issue", _judging(repository, todo)),
        *_section("Where you work", _where(place) + _bounds(told)),
        *_section("What done means", _done_means(repository, todo, place)),
    ]


def _last_run(state: State, todo: Todo) -> list[Entry]:
    """If it stopped without a word, the next needn't end in the same way."""
    run = comebacks.last_run(state, todo)
    if not (run and run.left_unfinished):
        return []
    ended = "ended without reporting back" if run.status is RunStatus.SUCCEEDED else run.status
    log = tail(logs.transcript(state.home, run)[-limits.TAIL_BYTES :])
    lead = f"The last run {ended.replace('_', ' ')} ({run.summary})"
    entries = [Entry(f"{lead}. This is the end of its log" if log else lead, log, outside=True)]
    notes = thread.newest(state, todo.todo_id, NoteKind.SUMMARY, 1)
    words = [run.report, *(note.text for note in notes if note.run_id == run.run_id)]
    return entries + [
        Entry("Its last words", text, agent_label(run.agent)) for text in words if text
    ]


def _judging(repository: Repository | None, todo: Todo) -> list[str]:
    if not (repository and todo.issue and todo.issue.label) or todo.delivery:
        return []
    return _JUDGING.format(issue=pull_requests.name(repository, todo.issue.number)).split("\n")


def _where(place: Place) -> list[str]:
    if not (prepared := place.prepared):
        return [f"- Directory: {encodable(str(place.directory))}"]
    is_current = prepared.base and not prepared.behind.names
    base = f", on top of {prepared.base} as it is now" if is_current else ""
    return [
        f"- Directory: {encodable(str(place.directory))}. It is this todo's own checkout.",
        f"- Branch: {prepared.branch}{base}. Commit there. Don't push.",
    ]


def _bounds(told: Context) -> list[str]:
    names = {
        "write_scopes": "Change only these paths",
        "authority_granted": "A person has allowed",
        "authority_missing": "Nobody has allowed yet",
    }
    return [
        f"- {words}: {', '.join(told.facts[key])}"
        for key, words in names.items()
        if told.facts[key]
    ]


def _done_means(repository: Repository | None, todo: Todo, place: Place) -> list[str]:
    lines = []
    if place.prepared:
        lines.append("- All your work is committed.")
    if repository and (commands := merge_queue.commands(repository, [todo])):
        lines.append("- These checks pass. `loopx check` runs them for you:")
        lines += [f"  - `{command}`" for command in commands]
    if repository and todo.prove:
        lines.append("- You add or change a test that fails without the rest of your change.")
    if waiting := todo.reviewers[0 if repository else len(todo.approvals) :]:
        lines.append(f"- It is approved in review, by {' and then '.join(waiting)}.")
    if repository:
        fate = _FATES[repository.land].format(target=repository.target)
        lines += [
            "",
            f"Then loopx runs the checks itself, and {fate} or sends it back to you.",
            f"If the task needs no change, run `loopx done {todo.todo_id} --no-change REASON`.",
        ]
    if repository and repository.land is Land.PR:
        lines.append("Your evidence is posted on the pull request, so answer its reviewers in it.")
    return lines


def _to_review(todo: Todo, told: Context, place: Place, diff: list[str]) -> list[str]:
    own = [entry for entry in told.parts["evidence"] if entry.id in ("", todo.todo_id)][:1]
    summary = [
        line for entry in own for line in entry._replace(id="", about="In its own words").markdown()
    ]
    summary += [f"- It produced {product}" for product in todo.products[:_FILES]]
    results = todo.delivery.checks if todo.delivery and todo.is_in_flight else ()
    checks = [f"- `{result.command}` {result.verdict}" for result in results]
    where = f"It is checked out in {encodable(str(place.directory))}. Change nothing there."
    return [
        *told.sections(("description", "forge", "ancestry", "plan")),
        *_section("The author's summary", summary),
        *_section("The checks, as loopx ran them", checks),
        *_section("The change", [where, "", *diff] if place.checkout else diff),
        *told.sections(("decisions", "reviews", *_ADVICE)),
    ]


def _diff(workspace: Workspace, todo_id: str) -> list[str]:
    caller = Caller("diff", Actor(), workspace)
    try:
        whole = delivering.diff(caller, todo_id, as_stat=False)
        if len(whole) <= _DIFF:
            return [OUTSIDE, *fenced(whole, "diff")] if whole else ["It changes no file."]
        stat = delivering.diff(caller, todo_id, as_stat=True).splitlines()
    except LoopxError:
        return []
    lead = f"It is too long to show here: read it with `loopx diff {todo_id}`. Its files:"
    return [lead, *fenced("\n".join([*stat[:-1][: _FILES * 3], *stat[-1:]]))]


def _to_answer(told: Context, wake: Wake | None, is_managing: bool) -> tuple[list[str], list[str]]:
    said = [Entry("Said to you", wake.note, wake.sender)] if wake and wake.note else []
    told = told._replace(parts=told.parts | {"comeback": said})  # so that it isn't said twice
    body = _section("Why you are called", [line for entry in said for line in entry.markdown()])
    body += told.sections(("description", "ancestry", *_BACKGROUND, "runs", "evidence", *_ADVICE))
    body += _section("What holds it up", [f"- {words}" for words in told.facts["obstacles"]])
    if not wake:
        return body, [_POLLING]
    if is_managing:
        return body, [_MANAGING]
    return body, [_WOKEN[reason] for reason in wake.reasons if reason in _WOKEN] or [_ANSWER]


def _section(heading: str, lines: list[str]) -> list[str]:
    shown = ["\t".join(map(visible, line.split("\t"))) for line in lines]
    return ["", f"## {heading}", "", *shown] if shown else []
