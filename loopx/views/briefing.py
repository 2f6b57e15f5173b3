"""All that a fresh agent needs to take up a todo without any chat history."""

from collections.abc import Iterable
from shlex import quote

from loopx.kernel.delivery import merge_queue
from loopx.kernel.model import repositories
from loopx.kernel.model.actors import party
from loopx.kernel.model.records import Agent, Goal, Note, NoteKind, Plan, Reward, Run, Todo
from loopx.kernel.model.state import State, placeholders
from loopx.kernel.planning import plans
from loopx.kernel.team import goals
from loopx.kernel.todos import authority, dependencies, documents, holds, readiness, thread
from loopx.views import comebacks
from loopx.views.entries import Entry, is_imported
from loopx.views.parts import Part
from loopx.views.text import numbered

MOST = 20
"""The entries read for each part."""
_RUNS = 2


def facts(state: State, todo: Todo) -> dict[str, list[str]]:
    lacking = authority.missing(state, todo)
    # A route's action and a hold's reason are someone's words, so they are quoted with the task.
    obstacles = readiness.obstacles(state, todo, state.get(Agent, todo.claimed_by))
    repository = repositories.of(state, todo)
    return {
        "checks": list(merge_queue.commands(repository, [todo])) if repository else [],
        "write_scopes": list(todo.required_write_scopes),
        "capabilities": list(todo.required_capabilities),
        "authority_granted": list(authority.granted(state, todo)),
        "authority_missing": lacking,
        "review_stages": [
            f"{stage} ({'approved' if n < len(todo.approvals) else 'to come'})"
            for n, stage in enumerate(todo.reviewers)
        ],
        "obstacles": [r.summary or r.detail for r in obstacles if r.code != "claimed"],
    }


def parts(state: State, todo: Todo) -> dict[str, Part[Entry]]:
    key, chain = todo.todo_id, goals.chain(state, todo.goal_id)
    children = state.select("SELECT key FROM todos WHERE parent_id = ? ORDER BY seq", key)
    child_ids, awaited = [child for (child,) in children], set(todo.blocked_by)
    blockers = sorted(
        state.todos(todo.blocked_by[: MOST * 10]), key=lambda blocker: blocker.unblocks_dependants
    )
    apart = [child for child in child_ids if child not in awaited]
    sources = [key, todo.source_id, *todo.blocked_by[:MOST], *child_ids[-MOST:]]
    return {
        "comeback": _whole(comebacks.of(state, todo)),
        "description": _whole(_task(state, todo)),
        "ancestry": _ancestry(state, todo, chain),
        "handoff": _whole(
            Entry(f"of {_day(note)}", f"Next: {note.next_step}\n\nSo far: {note.text}", note.author)
            for note in thread.newest(state, key, NoteKind.HANDOFF, 1)
        ),
        "plan": _whole(_plan(state, todo)),
        "blockers": Part([_brief(blocker) for blocker in blockers[:MOST]], len(todo.blocked_by)),
        "children": Part([_brief(child) for child in state.todos(apart[:MOST])], len(apart)),
        "decisions": _whole(
            entry for gate in state.todos(todo.gates[::-1]) for entry in _gate(gate)
        ),
        "reviews": _notes(state, NoteKind.REVIEW, [key]),
        "runs": _runs(state, todo),
        "evidence": _notes(state, NoteKind.EVIDENCE, [source for source in sources if source]),
        "lessons": _lessons(state, todo, chain),
        "documents": _documents(state, todo),
        "comments": _notes(state, NoteKind.COMMENT, [key]),
    }


def _whole(entries: Iterable[Entry]) -> Part[Entry]:
    listed = list(entries)
    return Part(listed, len(listed))


def _author(todo: Todo) -> str:
    return todo.edited_by or todo.created_by


def _day(note: Note) -> str:
    return f"{note.created_at:%Y-%m-%d %H:%M} UTC"


def _brief(todo: Todo) -> Entry:
    return Entry(f"({todo.status})", todo.title, _author(todo), todo.todo_id)


def _task(state: State, todo: Todo) -> Iterable[Entry]:
    if todo.from_outside and todo.issue:
        said = f"{todo.title}\n\n{todo.description}"
        yield Entry(f"Resolve the issue {todo.issue.url}", said, outside=True)
    elif todo.from_outside:
        yield Entry("As written", todo.title, _author(todo))
        yield Entry("The issue that it comes from", todo.description, outside=True)
    else:
        yield Entry("As written", f"{todo.title}\n\n{todo.description}".strip(), _author(todo))
    if todo.route:
        yield Entry(f"Asked of {party(todo.route.owner)}", todo.route.action, todo.route.set_by)
    for hold in holds.covering(state, todo):
        if not hold.lifted_at:
            yield Entry("Put on hold", hold.reason, hold.placed_by, hold.todo_id)


def _ancestry(state: State, todo: Todo, chain: list[Goal]) -> Part[Entry]:
    parent_ids = dependencies.ancestors(state, todo.todo_id)[1:]
    entries = [
        Entry(
            "(parent)",
            f"{parent.title}\n\n{parent.description}".strip(),
            _author(parent),
            parent.key,
            parent.from_outside,
        )
        for parent in state.todos(parent_ids[:MOST])
    ]
    for goal in chain if len(chain) <= MOST else [*chain[:MOST], chain[-1]]:
        about = "(goal)" if goal.parent_id else "(mission)"
        entries.append(
            Entry(about, f"{goal.title}\n\n{goal.description}".strip(), goal.created_by, goal.key)
        )
    return Part(entries, len(parent_ids) + len(chain))


def _plan(state: State, todo: Todo) -> Iterable[Entry]:
    plan = state.get(Plan, todo.todo_id)
    if plan is None:
        return
    if plan.accepted:
        split = plans.decomposition(state, todo.todo_id, plan.accepted)
        progress = "decomposed" if split else "not decomposed yet"
        if split and not split.completed:
            progress = f"in flight, with the keys {', '.join(split.children)}"
        yield _revision(state, plan, plan.accepted, f"accepted, {progress}")
    if plan.revision != plan.accepted:
        yield _revision(
            state, plan, plan.revision, "waits for a person" if plan.pending else "not accepted"
        )
        for note in thread.newest(state, todo.todo_id, NoteKind.DECISION, 1):
            if note.text:
                yield Entry(f"Revision {note.revision} was rejected", note.text, note.author)


def _revision(state: State, plan: Plan, revision: int, standing: str) -> Entry:
    note = documents.get(state, plan.todo_id, NoteKind.DOCUMENT, plans.DOCUMENT, revision)
    return Entry(f"Revision {revision} ({standing})", note.text, note.author)


def _gate(gate: Todo) -> Iterable[Entry]:
    undecided = "open" if gate.is_open else gate.status
    decided = f"{gate.verdict} by {gate.decided_by}" if gate.decision else undecided
    if gate.decision and gate.reason:
        yield Entry(f"({gate.verdict}), the answer", gate.reason, gate.decided_by or "", gate.key)
    yield Entry(
        f"({decided}), asked",
        "\n".join([gate.title, *numbered(gate.options)]),
        gate.created_by,
        gate.key,
    )


def _notes(state: State, kind: NoteKind, todo_ids: list[str]) -> Part[Entry]:
    where = (f"todo_id IN ({placeholders(todo_ids)}) AND kind = ?", *todo_ids, kind)
    notes = state.find(Note, *where, order="+seq DESC", limit=MOST)
    entries = [
        Entry(
            f"{note.name} {_day(note)}".strip(),
            note.text,
            note.author,
            note.todo_id if len(todo_ids) > 1 else "",
            is_imported(note),
        )
        for note in notes
    ]
    return Part(entries, state.value(f"SELECT count(*) FROM notes WHERE {where[0]}", *where[1:]))


def _runs(state: State, todo: Todo) -> Part[Entry]:
    """How the last runs that the heartbeat started ended, so that a retry needn't end the same."""
    entries = []
    for note in thread.newest(state, todo.todo_id, NoteKind.SUMMARY, _RUNS):
        run = state.require(Run, note.run_id or "")
        said = "\n".join(filter(None, (run.summary, run.report, note.text)))
        entries.append(Entry(f"({run.status}), left it {note.name}", said, note.author, run.run_id))
    return _whole(entries)


def _lessons(state: State, todo: Todo, chain: list[Goal]) -> Part[Entry]:
    """Those of runs in its goal or a goal above it, this todo's own first."""
    goal_ids = ["", *(goal.goal_id for goal in chain)]
    where = (
        f"(lesson_for IN ({placeholders(goal_ids)}) OR (todo_id = ? AND lesson_for IS NOT NULL))"
    )
    params = (*goal_ids, todo.todo_id)
    found = state.find(
        Reward, where, *params, todo.todo_id, order="todo_id = ? DESC, seq DESC", limit=MOST
    )
    entries = [Entry(f"({r.verdict})", r.lesson, r.author, r.run_id) for r in found]
    return Part(entries, state.value(f"SELECT count(*) FROM rewards WHERE {where}", *params))


def _documents(state: State, todo: Todo) -> Part[Entry]:
    newest = state.select(
        "SELECT kind, name, max(revision) FROM notes WHERE todo_id = ? "
        "AND kind IN ('document', 'attachment') GROUP BY kind, name ORDER BY max(seq) DESC",
        todo.todo_id,
    )
    commands = {NoteKind.DOCUMENT: "doc get", NoteKind.ATTACHMENT: "attachment"}
    return _whole(
        Entry(f"Revision {revision}: `loopx {commands[kind]} {todo.todo_id} {quote(name)}`")
        for kind, name, revision in newest
    )
