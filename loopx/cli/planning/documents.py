"""Commands about documents and attachments."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from loopx.cli.framework import options, saving
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.kernel.model import limits
from loopx.kernel.model.records import Note, NoteKind
from loopx.kernel.planning import plans
from loopx.kernel.todos import documents
from loopx.system import inputs
from loopx.views import serializers
from loopx.views.text import visible

commands = Commands({"doc": "Keep named texts with a todo, such as a design, and their revisions."})

File = Annotated[str, Argument(help="A file, or - for stdin.")]


@commands.add("doc put")
def put(
    call: Call,
    todo_id: options.TodoId,
    name: Annotated[str, Argument(help="The document's name.")],
    file: File,
) -> Reply:
    """Store a document, or its next revision.

    A document named plan is proposed as the todo's plan.

    Example:
      loopx doc put api design design.md
    """
    text = inputs.read_text(file)
    with call.transaction() as tx:
        note = plans.put_document(tx, todo_id, name, text)
    return Reply(_described(note), [f"{name} of {todo_id} is at revision {note.revision}"])


@commands.add("doc get")
def get(
    call: Call,
    todo_id: options.TodoId,
    name: Annotated[str, Argument(help="The document's name.")],
    revision: options.Revision = None,
) -> Reply:
    """Print a document. Through a pipe it comes exactly as stored."""
    with call.read() as state:
        note = documents.get(state, todo_id, NoteKind.DOCUMENT, name, revision)

    def write() -> None:
        if sys.stdout.isatty():
            print(*map(visible, note.text.expandtabs(4).splitlines()), sep="\n")
        else:
            sys.stdout.buffer.write(note.text.encode())

    return Reply(serializers.note(note), write)


@commands.add("attach")
def attach(
    call: Call,
    todo_id: options.TodoId,
    file: File,
    name: Annotated[
        str | None,
        Option("--name", help="What to call the attachment. By default, the file's name."),
    ] = None,
) -> Reply:
    """Keep a file with a todo, such as a screenshot or a log."""
    content = inputs.read_bytes(file, limits.PAYLOAD_BYTES)
    name = name or ("stdin" if file == inputs.STDIN else Path(file).name)
    with call.transaction() as tx:
        note = documents.attach(tx, todo_id, name, content)
    return Reply(_described(note), [f"Attached {note.name} to {todo_id} ({len(content):,} bytes)"])


@commands.add("attachment")
def attachment(
    call: Call,
    todo_id: options.TodoId,
    name: Annotated[str, Argument(help="The attachment's name.")],
    output: Annotated[str, Option(metavar="FILE", help="The new file to write, or - for stdout.")],
    revision: options.Revision = None,
) -> Reply:
    """Save a todo's attachment to a file.

    Example:
      loopx attachment api trace.log --output -
    """
    with call.read() as state:
        note = documents.get(state, todo_id, NoteKind.ATTACHMENT, name, revision)
        content = state.store.blob(note.sha256)
    reply = Reply(_described(note), [f"Saved {name} as {output}"])
    return saving.saved(call, output, content, reply, replace=False)


def _described(note: Note) -> serializers.Shape:
    return {name: value for name, value in serializers.note(note).items() if name != "text"}
