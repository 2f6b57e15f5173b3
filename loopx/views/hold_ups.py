"""How much work waits behind a todo or a gate."""

from collections import Counter, defaultdict
from collections.abc import Collection

from loopx.kernel.model.state import State
from loopx.views.text import dumps


def counted(state: State, keys: Collection[str]) -> Counter[str]:
    """For each key, the open todos at or behind it, each counted once. A gate isn't one."""
    listed = dumps(list(keys)).decode()
    edges = state.select(
        "WITH RECURSIVE behind (id) AS (SELECT value FROM json_each(?) UNION "
        "SELECT a.key FROM behind JOIN todos_awaits a ON a.value = behind.id) "
        "SELECT a.key, a.value FROM behind CROSS JOIN todos_awaits a ON a.value = behind.id",
        listed,
    )
    own = state.select(
        "SELECT q.key FROM json_each(?) j CROSS JOIN queue q ON q.key = j.value "
        "WHERE +q.queue_state NOT IN ('gate', 'finished', 'finalizing')",
        listed,
    )
    counts = _count_behind(edges, keys)
    counts.update(key for (key,) in own)
    return counts


def _count_behind(edges: list[tuple[str, str]], keys: Collection[str]) -> Counter[str]:
    """One pass from the far ends, since a walk from each key would be quadratic.

    A todo that awaits one thing just adds to its count. One that awaits several could arrive
    by two ways, so it and all that it has counted become bits, which merge.
    """
    awaits = defaultdict(list)
    for todo, awaited in edges:
        awaits[todo].append(awaited)
    unheard = Counter(awaited for _, awaited in edges)
    counts, bits, used = Counter[str](), dict[str, int](), 0
    pending = [todo for todo in awaits if todo not in unheard]
    while pending:
        todo = pending.pop()
        count, behind = counts.get(todo, 0) + 1, bits.pop(todo, 0)
        if behind and todo in keys:
            counts[todo] += behind.bit_count()
        above = awaits.get(todo, ())
        if len(above) > 1:
            count, behind, used = 0, behind | ((1 << count) - 1) << used, used + count
        for awaited in above:
            counts[awaited] = counts.get(awaited, 0) + count
            if behind:
                bits[awaited] = bits[awaited] | behind if awaited in bits else behind
            unheard[awaited] -= 1
            if not unheard[awaited]:
                pending.append(awaited)
    return counts
