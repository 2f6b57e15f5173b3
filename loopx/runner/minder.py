"""A run's dealings with the store, in a thread of their own: no limit waits for the store."""

import time
from contextlib import suppress
from datetime import timedelta
from threading import Event, Thread

from loopx.kernel import workspace as workspaces
from loopx.kernel.model.records import Run, RunStatus
from loopx.kernel.work import dispatch
from loopx.kernel.workspace import NOBODY, Workspace
from loopx_state import StoreError

_LOOK = 0.5
"""Seconds between looks at whether the run is still wanted."""


class Minder(Thread):
    """It renews the run, and notices when that is cancelled."""

    def __init__(self, workspace: Workspace, run_id: str, renewal: float) -> None:
        super().__init__(daemon=True)
        self._home, self._server = workspace.home, workspace.server
        self._run_id, self._renewal = run_id, renewal
        self.is_over, self.is_cancelled = Event(), False
        self.output_at: float | None = None
        """By the monotonic clock, since this host's own may differ from the store's."""

    def run(self) -> None:
        workspace = workspaces.at(self._home, self._server)  # a store serves one thread
        renewed, version = time.monotonic(), None
        while not self.is_over.wait(min(_LOOK, self._renewal)):
            with suppress(StoreError):  # a busy or broken store is no reason to end the work
                if time.monotonic() - renewed >= self._renewal:
                    renewed = time.monotonic()
                    with workspace.transaction(NOBODY, "heartbeat") as tx:
                        dispatch.keep_alive(tx, self._run_id, self._since_output())
                if (newest := workspace.store.version()) != version:
                    with workspace.read() as state:
                        run, version = state.require(Run, self._run_id), newest
                    is_asked = run.cancelled_by is not None
                    self.is_cancelled = is_asked or run.status is RunStatus.CANCELLED
        workspace.store.close()

    def _since_output(self) -> timedelta | None:
        return timedelta(seconds=time.monotonic() - self.output_at) if self.output_at else None
