"""A workspace with one of everything, and the commands that read it."""

import json
import re
import shlex
import shutil

from fuzz.effort import no_hang
from issue_fix.pulls import check, failing

OBEYED = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
"""What a terminal would act on."""

_STORY = """
goal add TEXT --id g --description TEXT
goal add TEXT --id spare
goal add TEXT --id shut
goal close shut --outcome TEXT --user u
agent add ada --capability NAME
agent add bob
agent add cy
todo add TEXT --id free --goal g --description TEXT --label NAME --action-kind fix
todo add TEXT --id child --goal g --parent free --blocked-by free --scope NAME --repository NAME
todo add TEXT --id parked --goal g --resume-when NAME --needs NAME
todo add TEXT --id gated --goal g --assign-agent ada
gate open TEXT --for gated --scope publish:NAME --user u
todo add TEXT --id denied --goal g --authority deploy
gate reject GATE --reason TEXT --user u
todo add TEXT --id held --goal g
hold held --reason TEXT --user u
todo add TEXT --id dropped --goal g
todo cancel dropped --reason TEXT --user u
todo add TEXT --id finished --goal g
claim finished --agent bob --run r1
done finished --run r1 --evidence TEXT --product NAME --no-followup TEXT --finalize-pending
reward r1 mixed --lesson TEXT --user u
todo add TEXT --id reviewed --goal g --reviewer user:u
claim reviewed --agent bob --run r2
done reviewed --run r2 --evidence TEXT
review request-changes reviewed --comment TEXT --user u
claim reviewed --agent bob --run r3
done reviewed --run r3 --evidence TEXT
todo add TEXT --id stuck --goal g
claim stuck --agent bob --run r4
block stuck --run r4 --owner user:u --action TEXT
todo add TEXT --id working --goal g
claim working --agent ada --run r5
handoff working --run r5 --summary TEXT --next TEXT
claim working --agent ada --run live
comment working TEXT --user u
doc put working notes text.txt --run live
attach working text.txt --name NAME --run live
plan propose working text.txt --run live
plan accept working --user u
plan propose free text.txt --user u
run start --agent bob --id r6
run finish r6 --status failed --summary TEXT --cost-usd 1 --tokens 5 --agent bob
monitor add TEXT --goal g --agent bob
routine add TEXT --id daily --cron @daily --goal g --description TEXT --user u
authority grant merge:NAME --goal g --expires 7d --user u
quota set --goal g --slots 500 --user u
budget set --goal g --usd 90 --per day --user u
config set max_runs 2 --user u
event emit seen:NAME --user u
import backlog.csv --goal g
propose proposals.json --goal g --agent bob
pr-lifecycle --metadata-json pr.json --issue-ref 7 --execute-transition --goal g --agent bob
"""

READING = [
    *("status", "status --at 1s", "inbox --list", "log --limit 0", "search e", "doctor"),
    *("todo list", "todo list --ready", "goal list", "agent list", "run list", "gate list"),
    *("authority list", "monitor list", "routine list", "recovery list", "config get"),
    *("quota show", "budget show", "recover --dry-run", "extension outbox", "issue-fix outcomes"),
    *(f"graph --all --format {name}" for name in ("tree", "mermaid", "dot")),
    *(f"{verb} --agent ada" for verb in ("quota should-run", "wake list", "prime")),
    *("goal show g", "goal show shut", "agent show ada", "run show r1", "run show r6"),
    *("doc get working notes", "plan show working", "context working", "thread working"),
    *("todo show child", "why child", "digest", "digest --markdown", "heartbeat --dry-run"),
]


def build(loopx, text="Some words", name="name"):
    """`text` stands wherever prose may, and `name` wherever a short name may."""
    loopx.init()
    loopx.file("text.txt", text)
    loopx.file("backlog.csv", f'id,title,description\nimported,"{text}","{text}"\n')
    loopx.file("pr.json", failing(statusCheckRollup=[check("FAILURE", text)]))
    loopx.file("children.json", {"todos": [{"key": "a", "title": text}]})
    proposal = {"key": "k", "kind": "advancement_task", "title": text, "description": text}
    loopx.file("proposals.json", {"proposals": [proposal]})
    for line in _STORY.strip().splitlines():
        line = line.replace("GATE", loopx.gates()[-1]) if "GATE" in line else line
        words = [word.replace("NAME", name).replace("TEXT", text) for word in line.split()]
        loopx(shlex.join(words))
    loopx.wait("1m")


def answer(loopx, line, *more):
    """Whatever a command is given, it ends, knows why, and prints only text."""
    with no_hang():
        code, out, err = loopx.raw(line, *more)
    assert code in range(8), (line, more)
    assert not OBEYED.search(out + err), (line, more)
    if "--json" in line:
        assert json.loads(out)["ok"] is (code < 2)
    return code, out + err


def copy(source, target):
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(source, target)
