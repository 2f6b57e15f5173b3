"""Runs every command, and notes the keys that it prints and how it exits.

Add to it freely. A line that has to change is a user's script that has to change.
"""

# ruff: noqa: E501 (a command stays on one line)

import shlex

import pytest

from compatibility import surface
from extensions.fake_services import Slack, enable
from forges.github_site import GitHubSite
from harness import Clone, Loopx
from issue_fix.pulls import URL, failing, gh
from projects import Project


class Recorder(Loopx):
    def __init__(self, directory, monkeypatch, paths):
        super().__init__(directory, monkeypatch)
        self.monkeypatch, self.paths, self.facts = monkeypatch, paths, set()
        self.script("""
            init
            goal add Ship --id g --description Soon
            agent add ada --capability python
            agent add bob
        """)

    def __call__(self, line, *more, exit=0):
        words = ["loopx", *shlex.split(line)]
        paths = (" ".join(words[:length]) for length in (2, 3))
        path = next((path for path in paths if path in self.paths), None)
        answer = super().__call__(line, *more, exit=exit)
        self.note(path, answer, exit)
        return answer

    def note(self, path, answer, exit=0):
        if "error" in answer:
            path = "errors"
            self.facts.add(surface.error(answer["error"]["code"], exit))
        else:
            self.facts.add((path, f"exits {exit}"))
        self.facts |= {(path, f"prints {key}") for key in surface.keys(answer)}

    def script(self, lines):
        """One command a line, after its exit code if that isn't 0. Returns the last answer."""
        for line in map(str.strip, lines.strip().splitlines()):
            exit, command = (int(line[0]), line[2:]) if line[0].isdigit() else (0, line)
            answer = self(command, exit=exit)
        return answer


def the_loop(loopx):
    loopx.file("backlog.csv", "title,colour\nImported,red\n")
    loopx.script("""
        1 quota should-run --agent ada
        1 claim --agent ada
        import backlog.csv --format csv
        goal add Part --id part --parent g
        todo add Whole --id whole --goal g --assign-user kim
        todo add First --id a --goal g --parent whole --priority 0 --description Text --label l --action-kind fix --scope src --needs python
        todo add Second --id b --goal g --blocked-by a --assign-agent bob
        todo add Later --id c --goal part --resume-when shipped --repository acme/shop
        todo add Rival --id d --goal g --scope src/cart.py
        todo edit c --title Last
        todo assign d --assign-agent bob --user kim
        todo depend c --on a
        todo undepend c --on a --user kim
        quota should-run --agent ada
        4 claim a --agent bob
        4 claim b --agent bob
        3 claim b --agent ada
        claim a --agent ada --run r
        3 claim a --agent ada
        3 claim d --agent bob
        quota set --goal g --slots 1 --user kim
        renew --run r
        comment a 'Noted, @bob' --run r
        todo show a
        todo show b
        todo list
        status
        graph --format mermaid
        graph --format dot
        graph
        prime --agent ada
        agent show ada
        search Noted
        search Ship
    """)
    loopx.wait("2m")
    loopx.script("""
        release a --run r
        3 renew --run r
        4 claim a --agent ada
        quota show
        quota set --goal g --unlimited --user kim
        claim a --agent ada --run r2
        done a --run r2 --evidence Passed --product https://example.test/1 --next More --finalize-pending
        4 claim b --agent bob
        finalize a --agent ada
        3 claim a --agent ada
        done whole --user kim --no-followup Enough
        todo reopen whole --user kim
        todo park whole --user kim
        todo unpark whole --user kim
        4 event emit shipped
        event emit shipped --user kim
        todo cancel c --reason Pointless
        todo depend d --on c --user kim
        4 claim d --agent bob
        why d
        status
        status --at 1m
        4 todo depend d --on d --user kim
        mode set paused --agent-name bob --user kim
        4 claim b --agent bob
        mode set active --goal g --user kim
        goal show g
        todo add Child --parent d --user kim
        context d
        goal close part --outcome Dropped
        goal show part
        goal list
        goal reopen part --user kim
        goal add Spare --id spare
        goal remove spare
        agent retire bob --user kim
        4 claim b --agent bob
        agent list
        log
        log --todo a
        config set run_ttl 1h --user kim
        config get
        config get run_ttl
        2 nonsense
        2 todo add Wrong --goal g --priority 9
        5 todo show nothing
        5 goal show nothing
        5 agent show nobody
        5 run show nothing
        5 wake ack nothing --agent ada
        5 recovery resolve nothing --user kim
        5 routine remove nothing --user kim
    """)


def authority(loopx):
    loopx.add("a", "--authority publish --assign-agent ada")
    loopx.add("b")
    (gate,) = loopx.gates()
    loopx.script(f"""
        4 claim a --agent ada
        status
        inbox
        gate approve {gate} --comment Yes --user kim
        authority grant merge --goal g --expires 7d --user kim
        authority list
        context a
        goal show g
        authority revoke merge --goal g --user kim
    """)
    gate = loopx("gate open May? --for b --scope deploy --agent ada")["todo"]["todo_id"]
    loopx(f"gate reject {gate} --reason No --user kim")
    loopx("gate list")
    loopx.add("which")
    gate = loopx("gate open Which? --for which --option This --agent ada")["todo"]["todo_id"]
    for _ in range(2):
        loopx(f"gate answer {gate} --option 1 --idempotency-key once --user kim")
    loopx("claim which --user kim")
    loopx("inbox --user lee")
    proposals = [{"key": "k", "kind": "advancement_task", "title": "T", "authority": ["deploy:x"]}]
    loopx("propose --goal g --agent ada", loopx.file("p.json", {"proposals": proposals}))
    monitor = loopx("monitor add Look --agent ada")["todo"]["todo_id"]
    loopx.wait("30m")
    loopx.script(f"""
        4 claim {monitor} --agent ada
        monitor poll {monitor} --agent ada --result unchanged
        monitor list
        monitor retire {monitor} --agent ada --reason Enough
    """)


def working_together(loopx):
    loopx.file("text.md", "Split it")
    loopx.file("children.json", {"todos": [{"key": "api", "title": "API"}]})
    loopx.add("a", "--reviewer agent:bob --description Text")
    loopx.add("p")
    loopx.script("""
        claim a --agent ada --run r
        block a --run r --owner agent:bob --action Answer
        status
    """)
    wake = loopx("wake list --agent bob")["wakes"][0]["wake_id"]
    loopx.script(f"""
        wake ack {wake} --agent bob
        unblock a --agent bob --comment Answered
        claim a --agent ada --run r2
        doc put a design text.md --run r2
        doc get a design
        attach a text.md --run r2
        attachment a text.md --output copy.md
        handoff a --run r2 --summary Half --next Rest
        claim a --agent ada --run r3
        done a --run r3 --evidence Passed
        review request-changes a --agent bob --comment Again
        reward r3 mixed --lesson Slower --user kim
        context a
        claim a --agent ada --run r4
        done a --run r4 --evidence Passed
        review approve a --agent bob --comment Good
        thread a
        hold p --reason Wait --user kim
        4 claim p --agent ada
        unhold p --user kim
        claim p --agent ada --run r5
        plan propose p text.md --run r5
        plan reject p --reason Vague --user kim
        plan propose p children.json --run r5
        inbox
        plan accept p --user kim
        plan decompose p --children children.json --run r5
        plan show p
        context p
    """)


def staying_alive(loopx):
    loopx.add("a")
    loopx.add("c")
    loopx.add("m")
    loopx.script("""
        run start --agent ada --id r
        claim a --run r
        why a
        run snooze r --user kim
        run show r
        run continue r --user kim
        run dismiss r --user kim
        run finish r --status failed --cost-usd 0.5 --tokens 10
        claim a --agent ada --run r2
    """)
    loopx("claim c --agent bob --ttl 1m")
    loopx.wait("2m")
    loopx("heartbeat")
    loopx.wait("50m")
    action = loopx.script("""
        recover
        inbox
        recovery list
    """)["actions"][0]["action_id"]
    loopx.script(f"""
        recovery resolve {action} --note Looked --user kim
        recovery list
        watch a --user kim
        claim m --agent ada --run r3
        monitor arm m --run r3 --in 1h --max-attempts 3 --timeout 1d --on-exhausted wake_owner
        3 claim m --agent ada
        run start --agent bob --id r4
        claim c --run r4
        run cancel r4 --user kim
        context c
        run list
        budget set --agent-name ada --usd 9 --tokens 99 --runs 1 --per day --user kim
        budget set --goal g --usd 99 --per month --user kim
        4 claim a --agent ada
        budget show
        routine add Daily --id daily --cron '0 9 * * *' --tz UTC --user kim
        routine list
        routine add Morning --id morning --cron '0 7 * * *' --tz UTC --digest --user kim
        heartbeat --dry-run --until 07:00
        routine remove morning --user kim
        digest --since 1d
        log --since 1h
        routine remove daily --user kim
    """)


def a_monitor_that_runs_out(loopx):
    loopx.add("m")
    loopx.claim("m", flags="--run r")
    loopx("monitor arm m --run r --in 1m --max-attempts 1")
    loopx.wait("1m")
    loopx.claim("m", flags="--run r2")
    loopx("monitor arm m --run r2 --in 1m", exit=4)


def the_heartbeat(loopx):
    loopx.use_real_clock()
    loopx.add("a", "--assign-agent ada --authority publish")
    with Slack() as fake:
        enable(loopx, loopx.monkeypatch, fake)
        loopx.add("b", "--assign-agent bob")
        run = loopx.script("""
            agent set bob --command 'echo Hello' --timeout 1h --max-runs 1 --run-cap-usd 1 --requires-env PATH --cheap-command true --user kim
            heartbeat
        """)["runs"][0]["run_id"]
        loopx.script(f"""
            run logs {run}
            run logs {run} --raw --follow
            agent show bob
            agent set ada --adapter codex --cheap-model small --model large --fallback bob --reports-to user:kim --dir . --user kim
            extension list
            extension doctor
            extension outbox
            extension disable slack --user kim
        """)


def delivering(loopx):
    app = Project(loopx)
    app.clone.write(".env", "KEY=1")
    loopx.script("""
        5 repo show app
        repo add app --name app --target main --land merge --setup true --copy .env --check 'sh check.sh' --check-timeout 1m --protect db --tests tests --sandbox off --user kim
        repo set app --sandbox on --writable . --readable . --pass-env TZ --no-network --user kim
        agent set bob --sandbox on --writable . --readable . --pass-env TZ --no-network --max-memory 8G --max-processes 99 --user kim
        agent set bob --sandbox off --network --user kim
        repo set app --check 'sh check.sh' --sandbox off --network --user kim
        todo add Talk --id talk --no-repository --backlog
        2 check talk
    """)
    app.take("idle")
    app.done("idle", exit=4)
    app.done("idle", "--no-change Nothing")
    (bad := app.take("bad", "--check true --prove --user kim")).write("bad.txt", "broken")
    app.done("bad", exit=4)
    loopx("check bad", exit=1)
    bad.commit()
    app.done("bad")
    app.submit("a")
    app.submit("b", {"a.txt": "other"})
    loopx.script("""
        land --dry-run
        repo show app
        land
        claim b --agent ada
        context b
        check a
        diff a
        diff a --stat
        thread a
        status
        undo a --reason Wrong --user kim
        todo reopen idle --reason More --user kim
        repo list
    """)
    Clone(loopx.directory / "lib", "git@example.test:acme/lib.git").commit("README")
    loopx("repo add lib --land none --user kim")
    loopx("repo remove lib --user kim")


def looking_and_connecting(loopx):
    for served in ("dashboard", "mcp"):
        loopx.monkeypatch.setattr(f"loopx.{served}.server.serve", lambda *_: None)
    loopx.monkeypatch.setattr("loopx.cli.work.mcp.signal.signal", lambda *_: None)
    assert not loopx.text("mcp --agent ada --json")
    loopx.note("loopx mcp", {})
    loopx.script("""
        dashboard --port 0
        report --html report.html
        setup claude-code --user kim
        setup codex --user kim
        setup cron
        setup systemd
        setup launchd
        schema
        schema children
        completion bash
        doctor
        verify
        export backup
    """)
    loopx.monkeypatch.setenv("LOOPX_HOME", "elsewhere")
    loopx("status", exit=5)
    loopx("restore backup --user kim")
    ledger = loopx.directory / "elsewhere" / "ledgers" / "agents.jsonl"
    ledger.write_text(ledger.read_text().replace("bob", "rob"))
    loopx("verify", exit=6)
    loopx("verify --repair --user kim")


def an_issue(loopx, github):
    clone = Clone(loopx.directory / "shop", "https://github.com/acme/shop")
    clone.write("CODEOWNERS", "* @alice\n")
    clone.commit("src/cart.py")
    repo, base = github.repo(), clone.git("rev-parse HEAD").decode().strip()
    repo.issue(7, labels=("bug",))
    repo.pull(12, base=base)
    loopx.file("failing.json", failing())
    loopx.file("merged.json", gh(state="MERGED"))
    loopx.file("other.json", gh(url=URL.replace("12", "13")))  # the fake doesn't know it
    loopx.add("notes", "--resume-when pr_merged:acme/shop#12")
    act = "--execute-transition --goal-id g --claimed-by ada"
    patch = loopx.script(f"""
        issue-fix candidates --repo acme/shop
        issue-fix feasibility --repo acme/shop --issue-ref 7 --reproduction confirmed --scope bounded --validation tests --write-scope src --dir shop {act}
    """)["proposals"][0]["todo_id"]
    loopx(f"claim {patch} --agent ada --run r --dir shop")
    clone.write("src/cart.py")
    for phase, exit in (("before", 0), ("after", 1)):
        loopx(
            f"issue-fix validate --run r --label tests --phase {phase} --dir shop false", exit=exit
        )
    loopx.script(f"""
        guard --run r --dir shop
        4 guard --run r
        done --run r --evidence Passed --dir shop
        pr-lifecycle --metadata-json failing.json
        pr-lifecycle --metadata-json failing.json --issue-ref 7 {act}
        issue-fix pr-lifecycle --url {URL} {act}
        issue-fix reviewers --url {URL} --dir shop
        authority grant publish --goal g --user kim
        issue-fix reviewer-request --url {URL} --agent ada --dir shop
        issue-fix snapshot --repo acme/shop --agent ada
    """)
    loopx(f"pr-lifecycle --metadata-json other.json {act}")
    loopx.wait("1d")
    repo.issue(8)
    repo.pull(12, checks=["FAILURE"])
    loopx.script(f"""
        issue-fix snapshot --repo acme/shop --agent ada
        issue-fix poll --agent ada
        issue-fix outcomes
        pr-lifecycle --metadata-json merged.json {act}
    """)


def a_pull_request(loopx, github):
    app = Project(loopx)
    with pytest.MonkeyPatch.context() as monkeypatch:
        site = GitHubSite(github, app.clone, monkeypatch)
    flags = "--forge github --push-remote origin --no-auto-merge --issues agent"
    app.register(f"--land pr --remote origin {flags}")
    loopx(f"repo set app {flags} --user kim")
    site.label(site.open_issue("Vague", "It is broken"), "agent")
    app.submit("a")
    app.land()
    app.take("issue-1")
    run = f"--run {app.claimed['run_id']}"
    loopx.script(f"""
        issue-fix feasibility --issue-ref {site.name}#1 --reproduction missing --scope bounded --execute-transition {run}
        issue-fix comment Which? --todo issue-1 {run}
        land
        todo show a
        repo show app
    """)


def the_demo(loopx):
    loopx("demo")


SCENES = (
    the_loop,
    authority,
    working_together,
    staying_alive,
    a_monitor_that_runs_out,
    the_heartbeat,
    delivering,
    looking_and_connecting,
    the_demo,
)
