"""The command through which a plug-in in any language proposes."""

from typing import Annotated

from typer import Argument

from loopx.cli.framework import options, output
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput
from loopx.kernel.planning import proposals
from loopx.kernel.planning.proposals import Proposal
from loopx.system import inputs

commands = Commands()


@commands.add("propose")
def propose(
    call: Call,
    file: Annotated[str, Argument(help='JSON: {"proposals": [...]}, or - for stdin.')],
    goal: options.HomeGoal = None,
) -> Reply:
    """Add the todos, questions and monitors that a program suggests, from JSON.

    Each proposal is accepted, unchanged, refused, or gated: left for a person to allow. `loopx
    schema proposals` describes the file.
    """
    offered = _read(file)
    with call.transaction() as tx:
        outcomes = proposals.propose_all(tx, goal, offered)
    rows = [(o.key, o.kind, o.result, o.todo_id, o.reason) for o in outcomes]
    lines = output.table(("KEY", "KIND", "RESULT", "TODO", "REASON"), rows, 0, "No proposals")
    return Reply({"proposals": [outcome._asdict() for outcome in outcomes]}, lines)


def _read(file: str) -> list[Proposal]:
    data = inputs.read_json(file)
    if isinstance(data, dict):
        data = data.get("proposals", [data])
    if not isinstance(data, list):
        raise BadInput(f"{inputs.name(file)} holds no list of proposals")
    limits.at_most(limits.PROPOSALS, data, "proposals")
    return [inputs.validate(Proposal, item, f"proposal {n}") for n, item in enumerate(data, 1)]
