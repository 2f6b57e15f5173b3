"""The checks that read the whole workspace, and so aren't made after every call."""

from contextlib import closing

from loopx.kernel.liveness.next_steps import Liveness
from loopx.kernel.model.schema import SCHEMA
from loopx.kernel.model.validation import RowValidator
from loopx.views import inbox, status
from loopx_state import checking
from loopx_state.backups import Backup
from loopx_state.index import Index
from loopx_state.ledgers import Ledgers as Journal
from simulation.model import paths
from simulation.model.calls import Broken, require
from simulation.model.ledgers import KEPT, Ledgers

REPLAY = "index equal to replay"

_SHARED_TABLE = "undeclared"
"""It mixes ledgers, between which a commit keeps no order, and is only ever read by key."""


def newly_stranded_is_known(world, before):
    """Returns where paths end now. The kernel is asked only when a new one does."""
    ends = paths.stranded(world.model, world.machine.now)
    if news := ends.items() - before.items():
        with world.writers[0].read() as state:
            listed = {key for some in Liveness(state).stranded() for key in some.todo_ids}
        world.tally.update(("stranded", why) for _, why in news)
        for key, why in ends.items():
            require(paths.UNSEEN, key in listed, f"{key} isn't listed, though {why}")
    return ends


def all_stranded_is_shown(world):
    """Status counts it all, and the inbox has whatever `recover` won't mend."""
    ends = paths.stranded(world.model, world.machine.now)
    with world.writers[0].read() as state:
        total = status.report(state).stranded.total
        asked = {entry.item.todo_id for entry in inbox.inbox(state).entries}
    require(paths.UNSEEN, total >= len(ends), f"status counts {total} of {sorted(ends)}")
    for key, why in ends.items():
        is_shown = key in asked or why == paths.RUN_OVER
        require(paths.UNSEEN, is_shown, f"{key} isn't in the inbox, though {why}")


def index_equal_to_replay(world):
    with world.writers[0].read() as state:
        indexed = _tables(state.select)
        for ledger, records in world.model.facts.ledgers.items():
            for key, record in records.items():
                is_same = state.store.get(ledger, key) == record
                require(REPLAY, is_same, f"{key} in {ledger} isn't what its ledger has")
    with closing(Index.private(SCHEMA, Journal(world.home), lambda _: True).db) as replayed:
        for name, rows in _tables(
            lambda sql, *values: replayed.execute(sql, values).fetchall()
        ).items():
            if rows != indexed[name]:
                odd = sorted({*rows} ^ {*indexed[name]}, key=repr)[:2] or "in its order"
                raise Broken(REPLAY, f"the table {name} differs: {odd}")


def _tables(select):
    """The rows of every table, in their order. The numbers that give the order may differ."""
    tables = {}
    for (name,) in select("SELECT name FROM sqlite_master WHERE type = 'table'"):
        columns = [column for (column,) in select("SELECT name FROM pragma_table_info(?)", name)]
        others = ", ".join(column for column in columns if column != "seq")
        is_ordered = "seq" in columns and name != _SHARED_TABLE
        order = "seq" if is_ordered else others
        tables[name] = select(f"SELECT {others} FROM {name} ORDER BY {order}")
    return tables


def a_backup_is_accepted(world):
    """`restore` is strict about records, and must never be so with real ones."""
    world.writers[0].store.export(file := world.home.parent / "backup")
    with file.open("rb") as stream:
        checking.check(Backup("the backup", stream, RowValidator()))


def history_is_intact(world):
    """Every commit that was ever read is still there, byte for byte."""
    afresh = Ledgers(world.home / "ledgers")
    for _ in afresh.news():
        pass
    require(KEPT, afresh.hash == world.model.ledgers.hash, f"it ends at commit {afresh.number}")
