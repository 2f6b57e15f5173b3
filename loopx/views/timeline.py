"""A todo's thread: notes, transitions, products, runs and rewards in one order."""

from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from loopx.kernel.model.actors import Actor, agent_label, party
from loopx.kernel.model.codec import decode
from loopx.kernel.model.records import Delivery, Note, NoteKind, Reward, Run, Stage, Todo
from loopx.kernel.model.state import State
from loopx.views import outcomes
from loopx_state import Fields


class Entry(NamedTuple):
    commit: int
    at: datetime
    kind: str
    actor: str
    summary: str
    """In loopx's words."""
    text: str = ""
    """In the actor's."""
    name: str = ""
    revision: int | None = None
    sha256: str = ""
    run_id: str | None = None
    outcome: str = ""
    """For the end of a run: what came of it."""

    @property
    def words(self) -> str:
        return f"run {self.run_id} is over: {self.outcome}" if self.outcome else self.summary


def entries(state: State, todo_id: str, limit: int) -> tuple[list[Entry], int]:
    """The last `limit` entries, or with 0 all, oldest first; and how many there are."""
    todo = state.require(Todo, todo_id)
    notes = state.find(Note, "todo_id = ?", todo_id, order="+seq DESC", limit=limit)[::-1]
    unread = state.value("SELECT count(*) FROM notes WHERE todo_id = ?", todo_id) - len(notes)
    changes = list(_changes(state, todo))
    # Within a commit: the todo comes to be, things are said, it moves, and its run ends.
    every = [*changes[:1], *map(_noted, notes), *changes[1:], *_around(state, todo)]
    every.sort(key=lambda entry: entry.commit)
    return [_with_outcome(state, entry) for entry in every[-limit:]], len(every) + unread


def _with_outcome(state: State, entry: Entry) -> Entry:
    run = state.get(Run, entry.run_id) if entry.kind == "run" else None
    return entry._replace(outcome=outcomes.of_run(state, run)) if run else entry


def _noted(note: Note) -> Entry:
    verdict = note.name.replace("_", " ")
    summary = {
        NoteKind.COMMENT: "commented",
        NoteKind.DOCUMENT: f"wrote revision {note.revision} of {note.name}",
        NoteKind.ATTACHMENT: f"attached {note.name} ({note.size or 0:,} bytes)",
        NoteKind.EVIDENCE: "gave evidence",
        NoteKind.REVIEW: f"review: {verdict}",
        NoteKind.DECISION: f"{verdict}, revision {note.revision}",
        NoteKind.HANDOFF: "handed off",
        NoteKind.RETURN: f"returned: {note.name}",
        NoteKind.REOPENING: "opened it again",
        NoteKind.SUMMARY: f"run {note.run_id} left it {note.name}",
    }[note.kind]
    text = "" if note.kind is NoteKind.DOCUMENT else note.text
    if note.next_step:
        text += f"\nNext: {note.next_step}"
    return Entry(
        note.commit,
        note.created_at,
        note.kind,
        note.author,
        summary,
        text,
        note.name,
        note.revision,
        note.sha256,
        note.run_id,
    )


def _changes(state: State, todo: Todo) -> Iterator[Entry]:
    versions = state.store.history(Todo.ledger, todo.todo_id)[::-1]
    records: list[Fields] = [{}, *(row.record or {} for row in versions)]
    for row, (before, after) in zip(versions, pairwise(records), strict=True):
        if told := list(_differences(before, after)):
            commit = state.store.commit_numbered(row.commit)
            actor = Actor(**commit.actor)
            for kind, summary, text in told:
                yield Entry(
                    commit.number, commit.at, kind, actor.label, summary, text, run_id=actor.run
                )


def _differences(before: Fields, after: Fields) -> Iterator[tuple[str, str, str]]:
    def changed(*names: str) -> bool:
        return any(before.get(name) != after.get(name) for name in names)

    for product in after.get("products", ()):
        if product not in before.get("products", ()):
            yield "product", "produced", product
    route, owner = after.get("route", {}), after.get("claimed_by") or after.get("assignee_user")
    waits_on = after.get("reviewer") or route.get("owner")
    said = route.get("action") or after.get("reason", "")
    if not before:
        whose = f", for {owner}" if owner else ""
        yield "transition", f"added as {after['status']}{whose}", ""
    elif changed("status"):
        whose = f", for {party(waits_on)}" if waits_on else ""
        yield "transition", f"{before['status']} -> {after['status']}{whose}", said
    elif changed("reviewer", "route") and waits_on:
        yield "transition", f"now for {party(waits_on)}", said
    elif changed("claimed_by", "assignee_user"):
        yield "transition", f"gave it to {owner or 'any agent'}", ""
    elif changed("checkout_run_id") and "checkout_run_id" in after:
        yield "transition", "took it up again", ""
    elif changed("finalize_pending"):
        yield "transition", "its files are saved", ""
    was, now = before.get("delivery", {}), after.get("delivery", {})
    if now.get("stage") not in (was.get("stage"), Stage.RETURNED):
        delivery = decode(Delivery, now)
        results = (f"`{result.command}` {result.verdict}" for result in delivery.checks)
        yield "delivery", delivery.words, delivery.no_change or "\n".join(results)


def _around(state: State, todo: Todo) -> Iterator[Entry]:
    """What is recorded elsewhere about this todo: answers to its gates, its runs, and rewards."""
    for gate in state.todos(todo.gates):
        if gate.decision and gate.moved_at:
            summary = f"{gate.verdict} {gate.todo_id}"
            text = f"{gate.title}\n{gate.reason}".strip()
            yield Entry(
                _last_commit(state, gate),
                gate.moved_at,
                "decision",
                gate.decided_by or "",
                summary,
                text,
            )
    for run in state.find(Run, "todo_id = ?", todo.todo_id):
        if run.ended_at:
            summary, actor = f"run {run.run_id} {run.status}: {run.summary}", agent_label(run.agent)
            yield Entry(
                _last_commit(state, run),
                run.ended_at,
                "run",
                actor,
                summary,
                run.report,
                run_id=run.run_id,
            )
    for reward in state.find(Reward, "todo_id = ?", todo.todo_id):
        summary = f"rated run {reward.run_id} {reward.verdict}"
        yield Entry(
            reward.commit,
            reward.created_at,
            "reward",
            reward.author,
            summary,
            reward.lesson,
            run_id=reward.run_id,
        )


def _last_commit(state: State, record: Todo | Run) -> int:
    return state.store.history(record.ledger, record.key, limit=1)[0].commit
