"""One session with the server: made when needed, made again when lost, and holding the lock."""

import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from loopx_state.address import Address, NoAddress
from loopx_state.errors import Locked, Unavailable

_DEFAULTS = {
    # So that a silent network is an error within half a minute, and not after two hours.
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "4",
    "tcp_user_timeout": "30000",
}
_CONNECT_TIMEOUT = "10"
_SILENCE = 20.0
"""The seconds for which a statement may go unanswered."""
BULK = 1800.0
"""The same for one that goes through all history."""
_HINTS = {
    "password": "set PGPASSWORD, or use ~/.pgpass",
    "does not exist": "check the names in the URL; loopx creates no database or role",
    "idle-in-transaction": "it stood still for too long while it had the lock: try again",
}

_BEGIN = """
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SELECT set_config('lock_timeout', '{wait}', true),
        set_config('idle_in_transaction_session_timeout', '{patience}', true),
        set_config('tcp_user_timeout', '{patience}', true),
        CASE WHEN current_setting('synchronous_commit') = 'off'
            THEN set_config('synchronous_commit', 'on', true) END;
"""
_LOCK = "LOCK TABLE loopx_migrations IN EXCLUSIVE MODE;"
"""Readers pass it, and writers get it in the order in which they asked."""
_HOLDER = """
    SELECT application_name FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE relation = to_regclass('loopx_migrations') AND mode = 'ExclusiveLock' AND granted
"""


class NoTables(Unavailable):
    hint = "loopx init"


class Lost(Unavailable):
    hint = "check that the server is up and can be reached, and try again"


class Silent(Lost):
    hint = "check whether the server is frozen or overloaded, and try again"


class Connection:
    """`patience` is how long the server lets a client that has stopped keep the lock."""

    def __init__(self, address: Address, lock_timeout: float, patience: float) -> None:
        self._address, self._lock_timeout, self._patience = address, lock_timeout, patience
        try:
            self._settings = conninfo_to_dict(address.public)
        except (psycopg.Error, UnicodeError):  # what is mistyped may be a password
            raise NoAddress("libpq refuses a parameter. In a value, write = & as %3D %26") from None
        self._session: psycopg.Connection[Any] | None = None
        self._is_locked = False

    def ask(self, sql: str, *values: object, slow: float = 0) -> list[Any]:
        """The rows of the last statement. Outside the lock, a stale session is replaced.

        `slow` is how many seconds it may rightly take, beside those that any statement has.
        """
        if self._session and not self._is_locked:
            try:
                return self._execute(sql, values, slow)
            except Lost as lost:
                if isinstance(lost, Silent):
                    raise
        return self._execute(sql, values, slow)

    @contextmanager
    def locked(self, first: str = "", then: str = "") -> Iterator[list[Any]]:
        """A transaction under the lock, with the rows of `then`. The block has to COMMIT."""
        wait, patience = (
            min(max(round(seconds * 1000), 1), 2**31 - 1)
            for seconds in (self._lock_timeout, self._patience)
        )
        self._is_locked, over = False, threading.Event()
        pulse = threading.Thread(target=self._keep_alive, args=(over,), daemon=True)
        pulse.start()
        try:
            begin = _BEGIN.format(wait=wait, patience=patience)
            rows = self.ask(begin + first + _LOCK + then, slow=wait / 1000)
            self._is_locked = True
            yield rows
        finally:
            self._is_locked = False
            over.set()
            pulse.join()
            self._roll_back()

    def close(self) -> None:
        if self._session:
            self._session.close()
        self._session = None

    def _keep_alive(self, over: threading.Event) -> None:
        """A long import keeps the lock for as long as it computes. A client that waits doesn't."""
        interval, spent = self._patience / 4, time.process_time()
        while not over.wait(interval):
            is_working = time.process_time() - spent > interval / 100
            if is_working and (session := self._session):
                with suppress(psycopg.Error), _watched(session, _SILENCE):
                    session.execute("")
            spent = time.process_time()  # only now, or each sign of life would earn the next

    def _roll_back(self) -> None:
        if self._session and self._session.info.transaction_status != TransactionStatus.IDLE:
            try:
                with _watched(self._session, _SILENCE):
                    self._session.execute("ROLLBACK")
            except psycopg.Error:
                self.close()

    def _execute(self, sql: str, values: tuple[object, ...], slow: float) -> list[Any]:
        name = self._address.public
        if not self._session and self._is_locked:
            raise Lost(f"the connection to {name} was lost, and nothing was written")
        began = time.monotonic()
        try:
            self._session = self._session or self._connect()
            with _watched(self._session, _SILENCE + slow):
                cursor = self._session.execute(sql, values or None)
            while cursor.nextset():
                pass
            return cursor.fetchall() if cursor.rownumber is not None else []
        except errors.LockNotAvailable:
            raise self._locked_out() from None
        except psycopg.Error as error:
            cause = str(error).strip().partition("\n")[0]
            if isinstance(error, errors.UndefinedTable) and "loopx_migrations" in cause:
                raise NoTables(f"{name} holds no workspace") from None
            if self._session and not self._session.broken:
                hint = "check the role's privileges, and the server's free space and log"
                raise Unavailable(f"{name} refused: {cause}", hint) from None
            self.close()
            if (waited := time.monotonic() - began) >= _SILENCE + slow:
                raise Silent(f"{name} gave no answer for {waited:.0f} seconds") from None
            hint = next((hint for word, hint in _HINTS.items() if word in cause), "")
            raise Lost(f"{name} can't be reached: {cause}", hint) from None

    def _connect(self) -> psycopg.Connection[Any]:
        settings: dict[str, Any] = {
            **_DEFAULTS,
            "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", _CONNECT_TIMEOUT),
            "application_name": f"loopx process {os.getpid()} on {os.uname().nodename}",
            **self._settings,
            **self._address.secrets,
            "client_encoding": "UTF8",
        }
        # Values are bound here, so that several statements take one round trip.
        return psycopg.connect(autocommit=True, cursor_factory=psycopg.ClientCursor, **settings)

    def _locked_out(self) -> Locked:
        self._roll_back()
        holders = [] if self._is_locked else self.ask(_HOLDER)
        return Locked(
            f"{self._address.public} was still locked by "
            f"{holders[0][0] if holders else 'another client'} after {self._lock_timeout:g} seconds"
        )


@contextmanager
def _watched(session: psycopg.Connection[Any], seconds: float) -> Iterator[None]:
    """Cut the connection if the block takes longer.

    A frozen server's machine still answers keepalives, and its own timeouts are frozen too.
    """
    with socket.socket(fileno=os.dup(session.fileno())) as line:

        def cut() -> None:
            with suppress(OSError):
                line.shutdown(socket.SHUT_RDWR)

        timer = threading.Timer(seconds, cut)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
