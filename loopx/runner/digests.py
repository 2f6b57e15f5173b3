"""The digests that routines send."""

from loopx.kernel.model.state import Transaction
from loopx.kernel.model.steps import Step
from loopx.kernel.notices import outbox
from loopx.kernel.planning import routines
from loopx_state import stamp

UNHEARD = "no extension that sends notifications is enabled, so the digest goes to nobody"


def queue_due(tx: Transaction) -> list[Step]:
    """Each tells of the time since its routine was last due."""
    steps = []
    for routine in routines.take_due_digests(tx):
        from loopx.views import digest, digest_text  # an idle beat has no need to load them

        goal_id = routine.template.goal_id
        night = digest.of(tx, routine.after, None if goal_id == routines.EVERY_GOAL else goal_id)
        lines = [routine.template.title, *digest_text.message(night)]
        text = "\n".join(map(outbox.without_markup, lines))
        queued = outbox.notify(tx, f"digest {routine.key} {stamp(routine.after)}", text)
        providers = ", ".join(message.provider for message in queued)
        steps.append(Step("digest", f"queued for {providers}" if queued else UNHEARD))
    return steps
