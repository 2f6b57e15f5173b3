"""Odd values in every option and argument of every command."""

import shlex
from itertools import product, takewhile
from random import Random

from fuzz.busy import READING, answer
from fuzz.effort import SCALE, SEED
from fuzz.odd import WORDS
from issue_fix.fake_github import Response
from issue_fix.fixtures import offline, pauses  # noqa: F401
from loopx.cli import app
from loopx.kernel.model import settings

LEFT_OUT = {"dashboard", "mcp", "demo", "heartbeat", "issue-fix validate"}
"""They serve until they are stopped, or start programs."""

GOOD = """
quota should-run --agent bob
quota set --goal g --user u --slots 5
claim free --agent bob
renew --run live
release working --run live
done working --run live --evidence ok
context working
handoff working --run live --summary s --next n
block working --run live --owner board --action a
unblock stuck --user u
guard working --run live
finalize finished --user u
review approve reviewed --user u
review request-changes reviewed --user u --comment c
reward r2 mixed --user u
plan propose working text.txt --run live
plan accept free --user u
plan reject free --reason r --user u
plan show working
plan decompose working --children children.json --run live
comment working words
thread working
doc put working notes text.txt --run live
doc get working notes
attach working text.txt --run live
attachment working name --output saved
hold free --reason r --user u
unhold held --user u
why child
watch working --user u
run start --agent bob
run finish live --agent ada
run cancel live --user u
run show r1
todo add title --goal g
todo show free
todo edit free --user u --priority 1
todo assign free --user u --assign-agent bob
todo cancel free --user u
todo reopen dropped --user u
todo park free --user u
todo unpark parked --user u
todo depend free --on held
todo undepend child --on free --user u
goal add title
goal show g
goal close spare --user u --outcome o
goal reopen shut --user u
goal remove spare --user u
agent add dee
agent set cy --user u --max-runs 2
agent show ada
agent retire cy --user u
mode set paused --goal g --user u
budget set --per day --user u --runs 9
routine add title --cron @daily --goal g --user u
routine remove daily --user u
gate open why --for free --user u
gate approve GATE --user u
gate reject GATE --reason r --user u
authority grant publish --goal g --user u
authority revoke merge:name --goal g --user u
monitor add title --goal g --agent ada
monitor arm working --in 1h --run live
monitor poll MONITOR --result changed --agent bob
monitor retire MONITOR --agent bob
wake list --agent ada
event emit name --user u
propose proposals.json --goal g --agent bob
search words
report --html report.html
import backlog.csv --goal g
export new.jsonl
config set max_runs 3 --user u
completion bash
issue-fix feasibility --reproduction planned --scope bounded --repo acme/shop --issue-ref 8 \
--validation tests --execute-transition --goal g --agent bob
pr-lifecycle --metadata-json pr.json --execute-transition --goal g --agent bob
"""
"""A call that works, so that one odd value gets as far as it can."""


def commands(group, path=()):
    for name in sorted(set(group.list_commands(None))):
        command, words = group.get_command(None, name), (*path, name)
        if " ".join(words) in LEFT_OUT:
            continue
        if hasattr(command, "list_commands"):
            yield from commands(command, words)
        else:
            yield " ".join(words), command.params


def good_lines(loopx):
    monitor = loopx("monitor list")["todos"][0]["todo_id"]
    return GOOD.replace("GATE", loopx.gates()[0]).replace("MONITOR", monitor).strip().splitlines()


def is_argument(param):
    return param.param_type_name == "argument"


def call(path, params, good):
    """Its arguments and options. Where no good call is listed, it is about a made-up `a/b`."""
    for line in good:
        if line.startswith(f"{path} "):
            words = shlex.split(line.removeprefix(path))
            arguments = list(takewhile(lambda word: not word.startswith("--"), words))
            return arguments, words[len(arguments) :]
    needed = [param for param in params if param.required]
    options = [f"{param.opts[0]}=a/b" for param in needed if not is_argument(param)]
    return ["live"] * sum(map(is_argument, needed)), options


def cases(good):
    for path, params in commands(app.root()):
        arguments, options = call(path, params, good)
        for (n, _), word in product(enumerate(filter(is_argument, params)), WORDS):
            yield path, [*options, "--", *arguments[:n], word, *arguments[n + 1 :]]
        for param, word in product(params, WORDS):
            if not is_argument(param) and not param.is_flag:
                yield path, [*options, param.opts[0], word, "--", *arguments]
    for name, word in product(settings.KNOWN, WORDS):
        yield "config set", ["--user=u", "--", name, word]


def test_the_good_calls_work(busy):
    for line in good_lines(busy):
        if busy(line).get("changed"):
            busy.reset()


def test_an_odd_value_is_refused_or_leaves_a_readable_workspace(busy, offline, pauses):  # noqa: F811
    offline.before = lambda request: Response(404)
    random, before, codes = Random(SEED), busy.ledgers(), set()
    every = list(cases(good_lines(busy)))
    for path, words in random.sample(every, min(100 * SCALE, len(every))):
        code, _ = answer(busy, path + random.choice(["", " --json"]), *words)
        codes.add(code)
        if busy.ledgers() != before:
            assert code == 0, (path, words)
            for line in ["status", *random.sample(READING, 2)]:
                assert answer(busy, line)[0] in (0, 1, 5), (path, words, line)
            busy.reset()
    assert codes >= {0, 2, 5}


def test_a_name_is_checked_before_it_goes_into_a_hook(loopx):
    loopx("setup codex")
    assert "only letters" in loopx.fails(2, "setup codex --agent-name", "a\\")["message"]


def test_a_name_that_no_file_can_have_is_no_file(loopx):
    assert "there is no file" in loopx.fails(2, "setup cron --env-file", "x" * 256)["message"]


def test_a_directory_that_cannot_exist_stops_only_its_agent(loopx):
    loopx.add("t", "--assign-agent ada")
    loopx("agent set ada --user u --command true --dir", "x" * 256)
    assert "directory" in answer(loopx, "doctor")[1]
    assert answer(loopx, "heartbeat")[0] == 0
