"""The demo's repository: a price list, its test, and the script that plays the agents."""

import os

from loopx.cli.start.demo_stage import Stage

_TEST = """\
while read -r item price; do
    case $price in
    '' | *[!0-9]*) echo "prices.txt: $item costs $price, which is not in cents"; exit 1 ;;
    esac
done < prices.txt
"""

_AGENT = """\
# Like a real agent, it learns from its prompt that its work has come back, and why.
set -e
prompt=
while read -r line; do prompt="$prompt $line"; done

# Each waits at a pipe for the other: both start from the same main, and ada finishes first.
started=$LOOPX_HOME/../../turns/started finished=$LOOPX_HOME/../../turns/finished

hand_in() {
    git commit --quiet --all --message "$1"
    "$DEMO_PYTHON" -m loopx done --evidence "$2"
}

edit() {
    lines=
    while read -r line; do
        case $line in
        '<<<<<<<'* | ======= | '>>>>>>>'*) continue ;;
        "$1 "*) line="$1 $2" ;;
        esac
        lines="$lines$line
"
    done < prices.txt
    printf %s "$lines" > prices.txt
}

case $LOOPX_TODO:$prompt in
tea:*'not in cents'*)
    edit tea 250
    hand_in 'Give the price in cents' 'the price is in cents now' ;;
tea:*)
    echo 'tea 2.50' >> prices.txt
    hand_in 'Add tea' 'tests pass' ;;
cake:*)
    echo > "$started"
    echo 'cake 400' >> prices.txt
    hand_in 'Add cake' 'added cake'
    echo > "$finished" ;;
pie:*conflicts*)
    edit pie 450
    hand_in 'Keep both cake and pie' 'kept both lines' ;;
pie:*)
    read -r line < "$started"
    echo 'pie 450' >> prices.txt
    read -r line < "$finished"
    hand_in 'Add pie' 'added pie' ;;
coffee:*)
    edit coffee 350
    hand_in 'Raise the price of coffee' 'coffee goes from 300 to 350' ;;
esac
"""

_FILES = {"prices.txt": "coffee 300\n", "test.sh": _TEST, "agent.sh": _AGENT}


def create(stage: Stage) -> None:
    stage.directory.mkdir()
    for name, text in _FILES.items():
        (stage.directory / name).write_text(text)
    (turns := stage.directory.parent / "turns").mkdir()
    for pipe in ("started", "finished"):
        os.mkfifo(turns / pipe)
    stage.prepare("git init --quiet --template= --initial-branch main")
    stage.prepare("git config user.name Maria")
    stage.prepare("git config user.email maria@example.com")
    stage.prepare("git add .")
    stage.prepare("git commit --quiet --message 'Sell coffee'")


def admit(stage: Stage, agent: str) -> None:
    """Let into the agent's sandbox what only the script that plays it needs."""
    stage.prepare(
        f"loopx agent set {agent} --writable ../turns --pass-env DEMO_PYTHON --user maria"
    )
