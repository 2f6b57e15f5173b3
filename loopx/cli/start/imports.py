"""The command that brings in an existing backlog."""

from typing import Annotated

from typer import Argument, Option

from loopx.cli.framework import options
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.importers import formats, merging, sources
from loopx.importers.formats import Format
from loopx.system import inputs

commands = Commands()


@commands.add("import")
def import_(
    call: Call,
    file: Annotated[
        str, Argument(help="A table, a checklist, a tracker's file or folder, or - for stdin.")
    ],
    format_: Annotated[
        Format | None, Option("--format", help="The file's format. By default, loopx works it out.")
    ] = None,
    goal: options.HomeGoal = None,
    source: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="A name by which to recognize this backlog next time, if its path may change.",
        ),
    ] = None,
    column: Annotated[
        list[str] | None,
        Option(
            metavar="HEADING=FIELD",
            help="Which field of a todo a table's column holds. Repeatable.",
        ),
    ] = None,
    status: Annotated[
        list[str] | None,
        Option(
            metavar="WORD=STATUS",
            help="Which status a word or a checkbox in the file stands for. Repeatable.",
        ),
    ] = None,
    tag: Annotated[
        str | None, Option(metavar="NAME", help="Of a Task Master file, read only this tag.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would happen.")] = False,
) -> Reply:
    """Import todos from a checklist, a table or another tracker.

    Importing the file again brings in what is new, and undoes nothing done since.

    Examples:
      loopx import TODO.md --dry-run
      loopx import issues.csv --column Summary=title --status Shipped=done
    """
    backlog = formats.read(file, format_, column or (), status or (), tag)
    origin = sources.Origin(file if file == inputs.STDIN else backlog.file, call.project, source)
    with call.transaction(dry_run) as tx:
        report = merging.merge(tx, backlog, origin, goal)
    summary = (
        f"{'Would import' if dry_run else 'Imported'} into goal {report.goal_id}: "
        f"{report.created:,} created, {report.updated:,} updated, "
        f"{report.unchanged:,} unchanged, {report.skipped:,} skipped"
    )
    return Reply(report._asdict(), [summary, *(f"  {warning}" for warning in report.warnings)])
