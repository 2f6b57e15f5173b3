"""When two names are one repository. A path and `owner/name` share no letters, so git is asked
once what a path's remotes are, and the answer is stored.
"""

from collections.abc import Iterator

from loopx.kernel.model import repositories
from loopx.kernel.model.checkouts import Checkout
from loopx.kernel.model.records import Clone
from loopx.kernel.model.repository_names import identities, identity
from loopx.kernel.model.state import State, Transaction


def are_one(state: State, first: str | None, second: str | None) -> bool:
    one, other = repositories.named(state, first), repositories.named(state, second)
    if one and other:
        return one == other
    pair = {identity(first), identity(second)}
    return len(pair) == 1 or any(
        pair <= {identity(clone.path), *clone.names} for clone in state.every(Clone)
    )


def describe(path: str, checkout: Checkout) -> Clone:
    return Clone(path, identities(checkout.remotes))


def refresh(tx: Transaction, checkout: Checkout) -> None:
    """Remotes may have been added or renamed since."""
    for clone in tx.every(Clone):
        if checkout.is_at(clone.path):
            tx.put(describe(clone.path, checkout))


def unknown_paths(state: State) -> Iterator[str]:
    """Those that open todos name. It steps from name to name, past all the todos between."""
    following = (
        "SELECT min(open_repository) FROM todos WHERE open_repository > ? AND open_repository < '0'"
    )
    path = "/"
    while path := state.value(following, path):
        if not state.get(Clone, path):
            yield path
