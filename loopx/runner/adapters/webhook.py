"""Starting an agent elsewhere, by an HTTP request. Its run reports back by commands."""

import os
from functools import partial

from loopx.kernel.model.records import Run
from loopx.kernel.work.dispatch import Outcome
from loopx.runner.adapters.protocol import Invocation, Login, Supervisor

HOOK_TOKEN = "LOOPX_HOOK_TOKEN"
_TIMEOUT = 30


class Webhook:
    login = Login()

    def __init__(self, url: str) -> None:
        self._url = url

    def programs(self) -> list[str]:
        return []

    def trial(self) -> Invocation | None:
        return None

    def start(self, run: Run, supervisor: Supervisor) -> Outcome | None:
        return supervisor.run_remotely(partial(_post, self._url, run))


def _post(url: str, run: Run, prompt: str) -> str | None:
    """None if the hook took the run. Otherwise why not, without its URL or its answer's body."""
    import httpx

    body = {
        "run_id": run.run_id,
        "agent": run.agent,
        "todo_id": run.todo_id,
        "wake_reason": run.reason,
        "status_only": run.status_only,
        "cap_usd": run.cap_usd,
        "prompt": prompt,
    }
    headers = {"Idempotency-Key": run.run_id}
    if token := os.environ.get(HOOK_TOKEN, "").strip():
        headers["Authorization"] = f"Bearer {token}"
    try:
        with httpx.stream("POST", url, json=body, headers=headers, timeout=_TIMEOUT) as response:
            return None if response.is_success else f"its hook answered {response.status_code}"
    except (httpx.ReadTimeout, httpx.ReadError, httpx.RemoteProtocolError):
        return None  # it may well be at work, so the run's deadline decides
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        return f"its hook couldn't be reached: {type(error).__name__}"
