"""A tour of checking and landing, by real commands, in a repository that is thrown away."""

from pathlib import Path
from tempfile import TemporaryDirectory

from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.cli.start import demo_shop
from loopx.cli.start.demo_stage import Stage

commands = Commands()

_AGENTS = ("ada", "bob")
_HEARTBEAT = "loopx heartbeat --until-idle"


@commands.add("demo")
def demo(call: Call) -> Reply:
    """Watch scripted agents' work get checked and landed, in a temporary repository."""
    with TemporaryDirectory(prefix="loopx-demo-") as directory:
        stage = Stage(Path(directory) / "shop", aloud=not call.as_json)
        for scene in (_set_up, _false_claim, _conflict, _approval, _result):
            scene(stage)
    return Reply({"steps": [step._asdict() for step in stage.steps]}, [])


def _set_up(stage: Stage) -> None:
    demo_shop.create(stage)
    stage.say(
        'An agent\'s "done" is only a claim. loopx runs your checks on the work, and puts it on '
        "main if they pass. Every command below really runs, in a temporary git repository. It "
        "holds a price list, and a test that each price is in cents."
    )
    stage.run("loopx init --mission 'Open the shop' --check 'sh test.sh'")
    stage.say("Maria adds two agents. A shell script plays both, so no model is called.")
    for agent in _AGENTS:
        stage.run(f"loopx agent add {agent}")
        stage.run(f"loopx agent set {agent} --command 'sh agent.sh' --timeout 2m --user maria")
        demo_shop.admit(stage, agent)


def _false_claim(stage: Stage) -> None:
    stage.heading('1. A false "tests pass"')
    stage.say(
        "The heartbeat starts an agent for each todo that is ready, in a checkout of its own. "
        "ada gets the price wrong, and reports that the tests pass."
    )
    stage.run("loopx todo add 'Sell tea' --id tea --assign-agent ada")
    stage.run("loopx heartbeat", shows="tea: returned to ada")
    stage.say("loopx ran the test itself, and sent the work back. main hasn't moved.")
    stage.run("loopx thread tea")
    stage.say("ada's next prompt starts with the test's output. This time the work lands.")
    stage.run(_HEARTBEAT, shows="tea: checked and landed")


def _conflict(stage: Stage) -> None:
    stage.heading("2. A conflict")
    stage.say(
        "Both agents add a line at the end of the list, at the same time. ada's lands first. "
        "bob gets his back with the merge begun, and keeps both lines."
    )
    stage.run("loopx todo add 'Sell cake' --id cake --assign-agent ada")
    stage.run("loopx todo add 'Sell pie' --id pie --assign-agent bob")
    stage.run(_HEARTBEAT, shows="pie: checked and landed")


def _approval(stage: Stage) -> None:
    stage.heading("3. A person's approval")
    stage.say("Maria wants to review this change. She is asked once it has passed the test.")
    stage.run(
        "loopx todo add 'Charge more for coffee' --id coffee --assign-agent bob "
        "--reviewer user:maria"
    )
    stage.run(_HEARTBEAT)
    stage.run("loopx inbox --list")
    stage.run("loopx diff coffee")
    stage.run("loopx review approve coffee --user maria")
    stage.run("loopx land", shows="coffee: checked and landed")


def _result(stage: Stage) -> None:
    stage.heading("4. main has the work")
    stage.say("Each todo is one step of its history.")
    stage.run("git log --first-parent --oneline main")
    stage.run("git show main:prices.txt")
    stage.run("loopx status")
    stage.say("That repository is deleted now. To start in yours: loopx init --check COMMAND")
