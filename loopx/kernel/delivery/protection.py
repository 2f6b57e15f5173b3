"""Protected paths: a change to one lands only once a person has seen its diff."""

from collections.abc import Sequence

from loopx.kernel.delivery import stages
from loopx.kernel.model import limits, scopes
from loopx.kernel.model.actors import agent_in
from loopx.kernel.model.reasons import format_list
from loopx.kernel.model.records import Decision, Repository, Stage, Todo, replace
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.team import allowances
from loopx.kernel.todos import gates

CI = (
    *(".github", ".gitea", ".forgejo", ".gitlab-ci.yml", ".gitlab", ".circleci", ".buildkite"),
    *(".ci", ".travis.yml", ".drone.yml", ".woodpecker*", "Jenkinsfile"),
    *("azure-pipelines.yml", "bitbucket-pipelines.yml"),
)

DEFAULTS = (
    *CI,
    # What git runs on a person's machine
    *(".husky", ".githooks", ".pre-commit-config.yaml"),
    # What agents obey
    *("**/AGENTS*.md", "**/CLAUDE*.md", "**/GEMINI.md", "**/QWEN.md", ".goosehints"),
    *("**/.claude", ".codex", ".gemini", ".qwen", ".cursor", ".cursorrules", ".agents"),
    *(".mcp.json", ".opencode", "opencode.json*", ".loopx"),
)


def unapproved(state: State, repository: Repository, todo: Todo, paths: Sequence[str]) -> list[str]:
    """The protected paths among those that a todo changes, unless a person has allowed them all."""
    # What is copied into checkouts is often secret, and some disks ignore case.
    globs = [glob.casefold() for glob in (*repository.protect, *repository.copy)]
    is_plain_revert = todo.undoes and not any(map(agent_in, todo.executors))  # a person's own
    if not globs or is_plain_revert:
        return []
    found = [path for path in paths if scopes.allow(globs, path.casefold())]
    are_named = _names(found) <= {*stages.submitted(todo).protected}
    return [] if are_named and is_approved(state, todo) else found


def is_approved(state: State, todo: Todo) -> bool:
    gate = state.get(Todo, stages.submitted(todo).gate_id)
    return gate is not None and gate.decision is Decision.APPROVED


def ask(
    tx: Transaction, todo: Todo, paths: Sequence[str], diff: str, also: str = ""
) -> Todo | None:
    """Returns the gate. Nobody is asked about work that fails, so that may have to wait."""
    if not stages.submitted(todo).is_checked:
        tx.put(stages.move(todo, Stage.CHECKING))
        return None
    names = sorted(_names(paths))
    deeds = filter(None, (also, names and f"change the protected {format_list(names)}"))
    question = f"Let {todo.todo_id} {' and '.join(map(str, deeds))}?"[: limits.TITLE_LENGTH]
    gate = gates.create(tx, question, todo.goal_id, todo.priority)
    tx.put(replace(gate, description=diff))
    delivery = replace(stages.submitted(todo), gate_id=gate.todo_id, protected=tuple(names))
    allowances.credit(tx, gates.attach(tx, replace(todo, delivery=delivery), gate))
    return gate


def without_gate(tx: Transaction, todo: Todo) -> Todo:
    """An open question about the last submission is no longer worth an answer."""
    gate = tx.get(Todo, todo.delivery.gate_id if todo.delivery else None)
    return gates.detach(tx, todo, gate) if gate and gate.is_open else todo


def _names(paths: Sequence[str]) -> set[str]:
    return {path.encode(errors="backslashreplace").decode() for path in paths}
