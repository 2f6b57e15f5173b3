"""What loopx writes on a forge. An agent's words are fenced, so they mention and close nothing."""

from textwrap import fill

from loopx.extensions.forge import Draft, marker
from loopx.kernel.delivery import pull_requests, stages
from loopx.kernel.model import limits
from loopx.kernel.model.records import Todo, short
from loopx.landing.sources import Source
from loopx.system.secrets import Redactor
from loopx.views.entries import fenced
from loopx.views.text import clip

_TITLE = 240
_WIDTH = 100


def draft(source: Source, todo: Todo) -> Draft:
    pull, repository = pull_requests.of(todo), source.repository
    purpose = "" if todo.from_outside or todo.proposal_key else todo.description
    parts = [
        *([f"Closes #{todo.issue.number}"] if todo.issue else []),
        *_section(source, "Purpose", f"{todo.title}\n\n{purpose}"),
        *_section(source, "What was done", todo.evidence),
        *_checks(source, todo),
        f"Opened by loopx for the todo `{todo.todo_id}`.",
    ]
    title = clip(_clean(source, " ".join(todo.title.split())), _TITLE)
    fork = repository.push_url if repository.push_remote else None
    return Draft(
        pull.key, title, _marked(parts, pull.key), repository.target, pull.branch or "", fork
    )


def update(source: Source, todo: Todo) -> tuple[str, str]:
    """The key and the text of the comment that goes with a later submission."""
    delivery = stages.submitted(todo)
    key = f"{todo.todo_id} {delivery.submitted_in}"
    heading = f"Handed in again, at {short(delivery.commit or '')}"
    return key, _marked([*_section(source, heading, todo.evidence), *_checks(source, todo)], key)


def question(source: Source, key: str, text: str) -> str:
    return _marked(_section(source, "From the agent that works on this", text), key)


def _checks(source: Source, todo: Todo) -> list[str]:
    results = [f"{result.command}: {result.verdict}" for result in stages.submitted(todo).checks]
    if todo.prove:
        results.append("Its tests fail without the rest of its change.")
    return _section(source, "Checks, as loopx ran them", "\n".join(results) or "There are none.")


def _section(source: Source, heading: str, text: str) -> list[str]:
    lines = clip(_clean(source, text), limits.COMMENT_LENGTH).strip().splitlines()
    wrapped = "\n".join(fill(line, _WIDTH, break_long_words=False) for line in lines)
    return [f"**{heading}**", "\n".join(fenced(wrapped))] if lines else []


def _clean(source: Source, text: str) -> str:
    return Redactor(source.confinement.secrets.values()).clean(text)


def _marked(parts: list[str], key: str) -> str:
    return "\n\n".join([*parts, marker(key)])
