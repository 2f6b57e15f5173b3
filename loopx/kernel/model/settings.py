"""The numbers in the rules, which a person can change with `loopx config`."""

from datetime import timedelta
from typing import NamedTuple

from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import Setting
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.model.times import format_duration, parse_duration


class UnknownSetting(BadInput):
    pass


class Known(NamedTuple):
    default: str
    meaning: str
    least: int = 1


KNOWN = {
    "default_priority": Known("2", "the priority of a todo that names none"),
    "run_ttl": Known("45m", "how long a run lasts without a write or a renewal"),
    "max_runs": Known("1", "live runs at which an agent waits, unless it has its own limit"),
    "quota_window": Known("1d", "the window of a quota that names none"),
    "monitor_cadence": Known("30m", "the time between a monitor's polls"),
    "monitor_backoff": Known("4", "how many times the cadence a quiet monitor slows to"),
    "quiet_polls": Known("3", "unchanged polls after which a monitor ranks below ready work"),
    "review_rounds": Known("3", "requests for changes after which a person decides a review"),
    "ignored_after": Known(
        "1h", "free time after which an ignored notice or monitor goes to a person"
    ),
    "lapse_after": Known("1d", "an agent's silence after which what waits for it counts as stuck"),
    "idle_releases": Known("3", "times given back with nothing new that count as a failed attempt"),
    "monitor_attempts": Known("50", "attempts of a monitor on work that is armed with no bound"),
    "silence_suspicious": Known("1h", "how long a run may be silent before a person is alerted"),
    "silence_critical": Known("4h", "how long it may be silent before that alert becomes urgent"),
    "silence_continue": Known("30m", "how long `run continue` quiets the watchdog"),
    "silence_holds": Known(
        "0", "1 makes a critically silent run's todo wait for an evaluation", least=0
    ),
    "watch_wakes": Known(
        "3", "notices to an agent about the same stuck work, before a person is asked"
    ),
    "run_timeout": Known("2h", "how long a run that the heartbeat starts may take"),
    "kill_grace": Known("10s", "the time between asking a run's processes to end and killing them"),
    "rate_limit_wait": Known("30m", "the wait for a rate limit that names no reset time"),
    "outage_wait": Known("5m", "the wait after a model's provider was down or overloaded"),
    "runs_without_progress": Known(
        "20", "runs in a row that finish nothing, after which a goal stops; 0 is no limit", least=0
    ),
    "self_directed_runs": Known(
        "50", "runs on todos that agents added, since a person last acted; 0 is no limit", least=0
    ),
    "runs_per_todo": Known(
        "25", "runs that the heartbeat starts for one todo before a person is asked"
    ),
    "failure_streak": Known("3", "failed runs in a row, on different todos, that pause an agent"),
    "provider_timeout": Known("20s", "how long an extension may take before it is skipped"),
    "outbox_attempts": Known("8", "tries of one message before a person is told"),
    "display_interval": Known("1m", "the least time between two updates of a display"),
    "retry_min": Known("3m", "the shortest back-off that should-run suggests"),
    "retry_max": Known("2h", "the longest back-off that should-run suggests"),
}


def text(state: State, name: str) -> str:
    default = _known(name).default
    setting = state.get(Setting, name)
    if name == "self_directed_runs" and not setting and state.store.commit_numbered(1).format == 1:
        return "0"  # a team that has run by itself for long mustn't stop because of an upgrade
    return setting.value if setting else default


def number(state: State, name: str) -> int:
    return int(text(state, name))


def duration(state: State, name: str) -> timedelta:
    return parse_duration(text(state, name))


def change(tx: Transaction, name: str, value: str) -> None:
    tx.actor.require_person("change settings")
    if not _known(name).default.isdigit():
        value = format_duration(parse_duration(value))
    elif not (value.isascii() and value.isdigit() and len(value) < 12):
        raise BadInput(f"{name} is a whole number, not {value[:40]!r}")
    elif name == "default_priority":
        value = str(limits.priority(int(value)))
    else:
        value = str(limits.number(int(value), name, _known(name).least))
    if value != text(tx, name):
        tx.put(Setting(name, value))


def _known(name: str) -> Known:
    if name not in KNOWN:
        raise UnknownSetting(f"there is no setting {name[:80]!r}", "loopx config get")
    return KNOWN[name]
