"""Against the real server."""

import re

import psutil
import pytest

from deadlines import until
from extensions import ntfy_server
from extensions.fake_services import Slack, enable, outbox, states
from extensions.ntfy_server import TOKEN, Phone
from harness import MAY_SKIP
from loopx.extensions.builtin.ntfy import Ntfy
from loopx.kernel import workspace
from loopx.runner import listeners
from loopx.sandbox import support
from processes import is_gone


@pytest.fixture(scope="module")
def start_server():
    if not ntfy_server.program():
        (pytest.skip if MAY_SKIP else pytest.fail)("ntfy is not installed: see .ci/run")
    started = []
    yield lambda **settings: started.append(ntfy_server.Server(**settings)) or started[-1]
    for server in started:
        server.remove()


@pytest.fixture(scope="module")
def ntfy(start_server):
    return start_server()


@pytest.fixture(autouse=True)
def no_login(monkeypatch):
    monkeypatch.delenv("NTFY_TOKEN", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def subscribe(loopx, server, prefix="open"):
    phone = Phone(server, prefix)
    loopx(f"extension enable ntfy {phone.flags} --user kim")
    return phone


@pytest.fixture
def phone(loopx, ntfy):
    return subscribe(loopx, ntfy)


def ask(loopx, *options, todo="t", question="Which database?"):
    loopx.add(todo)
    flags = [word for option in options for word in ("--option", option)]
    loopx(f"gate open --for {todo} --agent ada", question, *flags)
    return loopx.gates()[-1]


def permit(loopx, todo="t"):
    return loopx.add(todo, "--authority publish")["gates"][0]


def decided(loopx, gate):
    row = loopx.rows("todos")[gate]
    return row.get("decision"), row.get("decided_by"), row.get("reason", "")


def beat(loopx):
    return [step["step"] for step in loopx("heartbeat")["steps"]]


def test_a_tap_answers_as_the_person_and_the_same_beat_starts_the_run(team, ntfy):
    loopx, phone = team.loopx, subscribe(team.loopx, ntfy)
    team.hire("loopx done --evidence ok")
    gate = permit(loopx)
    team.beat()
    assert list(phone.buttons()) == ["Approve", "Reject"] and not team.ran()
    phone.tap("Approve")
    assert team.beat()["steps"][0]["detail"] == "kim's answer through ntfy was taken: Approve"
    assert decided(loopx, gate) == ("approved", "user:kim", "") and team.ran() == ["t"]
    assert phone.titles() == [
        f"loopx needs you: {gate} (question)",
        f"loopx took your answer to {gate}",
    ]
    assert states(loopx) == ["delivered"] * 2


def test_forged_and_used_secrets_change_nothing_and_none_is_stored(loopx, phone):
    gate = permit(loopx)
    beat(loopx)
    reject = phone.buttons()["Reject"]
    hashes = list(loopx.rows("buttons"))
    before = loopx.ledgers()
    for forged in (*hashes, reject["body"][:-1], "approve", " ", "\x85\u2028", "x" * 4000):
        phone.tap(reject | {"body": forged})
    assert beat(loopx) == [] and loopx.ledgers() == before
    phone.tap(reject)
    assert beat(loopx) == ["answered"]
    assert decided(loopx, gate) == ("rejected", "user:kim", "No reason was given.")
    before = loopx.ledgers()
    phone.tap(reject)
    assert beat(loopx) == [] and loopx.ledgers() == before
    assert not any(reject["body"].encode() in content for content in before.values())


def test_a_changed_question_is_sent_anew_and_its_old_button_is_refused(loopx, phone):
    gate = permit(loopx)
    beat(loopx)
    old = phone.buttons()["Approve"]
    assert permit(loopx, "u") == gate
    phone.tap(old)
    phone.tap(old)
    assert beat(loopx) == ["refused"] and loopx.gates() == [gate]
    _, refusal, anew = (message["message"] for message in phone.messages())
    assert refusal == f"{gate} has changed since it was shown"
    assert "It covers 2 todos:\n- t: t\n- u: u" in anew
    loopx("todo cancel u --user kim")  # so it is again what was first asked
    beat(loopx)
    phone.tap("Approve")
    assert beat(loopx) == ["answered"] and loopx.ready() == ["t"]


def test_a_tap_on_what_another_has_decided_says_so(loopx, phone):
    gate = permit(loopx)
    beat(loopx)
    loopx(f"gate reject {gate} --reason no --user bea")
    phone.tap("Approve")
    beat(loopx)
    assert decided(loopx, gate) == ("rejected", "user:bea", "no")
    assert any("rejected by user:bea" in message["message"] for message in phone.messages())


@pytest.mark.parametrize(
    ("count", "rows"),
    [
        (0, [["Approve", "Answer (copy code)", "Reject"]]),
        (3, [["1. o1", "2. o2", "3. o3"]]),
        (4, [["4. o4", "Answer (copy code)", "Reject"], ["1. o1", "2. o2", "3. o3"]]),
    ],
)
def test_every_option_has_a_button_and_only_the_question_rings(loopx, phone, count, rows):
    gate = ask(loopx, *(f"o{n}" for n in range(1, count + 1)))
    beat(loopx)
    messages = phone.messages()
    assert [[action["label"] for action in m["actions"]] for m in messages] == rows
    assert [m.get("priority") for m in messages] == [2] * (len(rows) - 1) + [None]
    phone.tap(messages[0]["actions"][0])
    beat(loopx)
    assert decided(loopx, gate)[2] == rows[0][0].partition(". ")[2]


def test_words_are_typed_after_a_code(loopx, phone):
    gate = ask(loopx, "SQLite", "PostgreSQL")
    beat(loopx)
    code = re.search(r"Send (\w+) here, followed by your answer", phone.messages()[0]["message"])[1]
    assert phone.buttons()["Answer (copy code)"]["value"] == f"{code} "
    phone.type("Neither")
    phone.type(code)
    assert beat(loopx) == ["refused"] and "needs a few words" in phone.messages()[-1]["message"]
    phone.type(f" {code.capitalize()}: Neither.\nUse “files” 🙂\n")
    assert beat(loopx) == ["answered"]
    assert decided(loopx, gate)[2] == "Neither.\nUse “files” 🙂"


def test_a_server_that_knows_no_copy_button_gets_the_others(loopx, phone, monkeypatch):
    def unknown(self, button, action=Ntfy._action):
        return action(self, button) | ({"action": "newer"} if button.needs_words else {})

    monkeypatch.setattr(Ntfy, "_action", unknown)
    ask(loopx)
    assert beat(loopx) == [] and list(phone.buttons()) == ["Approve", "Reject"]


def test_a_review_has_what_slack_has_and_takes_a_request_for_changes(
    loopx, phone, project, monkeypatch
):
    project.register()
    project.submit("t", {"a.txt": "1\n2", "b.txt": "3"}, "--reviewer user:kim")
    project.submit("theirs", flags="--reviewer user:bea")
    project.land()
    with Slack() as slack:
        enable(loopx, monkeypatch, slack)
        monkeypatch.setattr("loopx.extensions.builtin.slack._BETWEEN_MESSAGES", 0)
        beat(loopx)
    loopx("extension disable slack --user kim")
    mine, theirs = phone.messages()
    about = mine["message"].partition("\n\n")[0]
    assert "Diff of t: 2 files, +3 -0\nCheck passed: sh check.sh" in about
    assert about in slack.texts()[0]
    assert "actions" not in theirs and "--user bea" in theirs["message"]
    phone.type(phone.buttons()["Request changes (copy code)"]["value"] + "Add a test")
    beat(loopx)
    assert "Add a test" in loopx.text("context t") and loopx.todo("t")["status"] != "in_review"


def test_users_text_stays_text_and_none_of_it_is_lost(loopx, phone):
    encoded = "=?utf-8?q?=22,=22method=22:=22PUT?="
    options = [encoded, '"; view, x, http://127.0.0.1', *(f"{n}" + "🙂" * 290 for n in range(8))]
    ask(loopx, *options, question="{{.x}} \\n " + "語" * 450)
    beat(loopx)
    assert states(loopx) == ["delivered"]
    text = "\n".join(message["message"] for message in phone.messages()[::-1])
    assert all(part in text for part in ("{{.x}} \\n " + "語" * 450, *options))
    taps = [button for button in phone.buttons().values() if button["label"][0].isdigit()]
    assert len(taps) == 10 and not any("method" in button for button in taps)
    assert "1. =？utf-8?q?=22,=22method=22:=22PUT?=" in phone.buttons()  # noqa: RUF001


def test_what_holds_up_work_is_asked_twice_more_and_any_of_its_buttons_answers(loopx, phone):
    gate = permit(loopx)
    loopx.add("own", "--assign-user kim")
    counts = []
    for wait in ("1s", "239m", "1m", "239m", "1m", "2d"):
        loopx.wait(wait)
        beat(loopx)
        counts.append(len(phone.messages()))
    assert counts == [2, 2, 3, 3, 4, 4]
    assert phone.titles()[2:] == [f"loopx still needs you: {gate} (question)"] * 2
    phone.tap(next(m for m in phone.messages() if gate in m["title"])["actions"][0])
    assert beat(loopx) == ["answered"]


def test_another_person_or_topic_gets_new_buttons_and_the_old_are_dead(loopx, phone, ntfy):
    gate = permit(loopx)
    beat(loopx)
    kims = phone.buttons()["Approve"]
    loopx("extension enable ntfy --user bea")
    phone.tap(kims)
    assert beat(loopx) == [] and len(phone.messages()) == 2
    other = Phone(ntfy)
    loopx(f"extension enable ntfy {other.flags} --user bea")
    beat(loopx)
    other.tap("Approve")
    beat(loopx)
    assert decided(loopx, gate)[:2] == ("approved", "user:bea")


def test_a_send_whose_answer_is_lost_is_found_and_its_buttons_work(loopx, phone, monkeypatch):
    permit(loopx)
    with monkeypatch.context() as patch:
        patch.setattr("loopx.kernel.notices.outbox.sent", lambda *_: 1 / 0)
        assert beat(loopx) == ["error"]
    loopx.wait("2m")
    beat(loopx)
    assert (len(phone.messages()), states(loopx)) == (1, ["delivered"])
    phone.tap("Approve")
    assert beat(loopx) == ["answered"]


def test_many_questions_stay_within_the_default_rate_limit(loopx, start_server):
    phone = subscribe(loopx, start_server(visitor_request_limit_burst=60))
    for n in range(35):
        loopx.add(f"t{n}", f"--authority publish:{n}")
    assert beat(loopx) == beat(loopx) == [] and len(phone.messages()) == 10
    loopx.wait("5m")
    assert beat(loopx) == [] and states(loopx) == ["delivered"] * 20
    loopx.wait("5m")  # which the server doesn't believe
    assert "rate limit" in loopx("heartbeat")["steps"][0]["detail"]
    assert "failed" not in states(loopx)


def test_a_closed_topic_takes_the_token_which_no_button_or_ledger_holds(loopx, ntfy, monkeypatch):
    phone = subscribe(loopx, ntfy, "closed")
    assert "NTFY_TOKEN" in loopx.fails(7, "extension doctor")["message"]
    assert "answers can't be collected" in loopx("heartbeat")["steps"][0]["detail"]
    monkeypatch.setenv("NTFY_TOKEN", TOKEN)
    assert "takes a login" in loopx.text("extension doctor")
    gate = ask(loopx)
    beat(loopx)
    phone.tap(phone.buttons()["Reject"] | {"body": f"{phone.buttons()['Reject']['body']} {TOKEN}"})
    beat(loopx)
    assert decided(loopx, gate) == ("rejected", "user:kim", "[secret]")
    assert TOKEN not in str([phone.messages(), loopx.ledgers(), outbox(loopx)])
    loopx("extension enable ntfy --set reply_topic=private --user kim")
    assert "everyone private write-only" in loopx.fails(7, "extension doctor")["message"]


def test_doctor_warns_of_an_open_topic_and_a_short_public_one_is_refused(loopx, phone):
    assert "Anyone who knows" in loopx.text("extension doctor") and len(phone.messages()) == 1
    enabling = "extension enable ntfy --user kim --set"
    assert "topic=loopx-" in loopx.fails(2, f"{enabling} topic=kim --set base_url=")["message"]
    assert "topic" in loopx.fails(2, f"{enabling} topic=a/b")["message"]


@pytest.mark.parametrize("sandbox", ["off", "on"])
def test_no_run_gets_the_token_even_by_name(team, ntfy, monkeypatch, sandbox):
    if sandbox == "on" and (problem := support.here().problem):
        (pytest.skip if MAY_SKIP else pytest.fail)(problem)
    monkeypatch.setenv("NTFY_TOKEN", TOKEN)
    subscribe(team.loopx, ntfy, "closed")
    script = team.script("ada.sh", 'echo "it has ${#NTFY_TOKEN}"; loopx done --evidence ok')
    flags = f"--sandbox {sandbox} --pass-env NTFY_TOKEN"
    team.loopx(f"agent set ada --command {script} {flags} --user kim")
    team.loopx.add("t")
    assert "it has 0" in team.log(team.beat()["runs"][0])


def test_a_loop_subscribes_once_idles_without_commits_and_leaves_no_process(team, ntfy):
    loopx = team.loopx
    team.hire("loopx done --evidence ok")
    loop, phone = team.start("--loop"), subscribe(loopx, ntfy)
    permit(loopx)

    def subscriptions():
        asked = [path for path in ntfy.requests() if f"{phone.topic}-replies/json" in path]
        assert sum("poll" in path for path in asked) <= 1
        return sum("poll" not in path for path in asked)

    until(lambda: states(loopx) == ["delivered"] and subscriptions(), pause=0.2)
    before, approve = loopx.ledgers(), phone.buttons()["Approve"]
    phone.tap(approve | {"body": "forged"})
    assert loopx.ledgers() == before
    phone.tap(approve)
    until(lambda: states(loopx) == ["delivered"] * 2 and team.ran() == ["t"], pause=0.2)
    assert subscriptions() == 1
    children = psutil.Process(loop.pid).children()
    loop.kill()
    until(lambda: all(is_gone(child.pid) for child in children))
    assert children


def test_a_listener_outlasts_an_outage_and_ends_with_its_provider(loopx, start_server, monkeypatch):
    monkeypatch.setattr(listeners, "_SHORTEST_PAUSE", 0.1)
    server, steps = start_server(), []
    phone, gate = subscribe(loopx, server), permit(loopx)
    beat(loopx)
    listening = listeners.Listeners(workspace.find(), steps.append, stays=True)
    others = set(psutil.Process().children())
    try:
        listening.collect()
        (listener,) = set(psutil.Process().children()) - others
        server.stop()
        until(lambda: listening.collect() or steps)
        server.start()
        phone.tap("Approve")
        until(lambda: listening.collect() or steps[1:])
        assert [step.step for step in steps] == ["error", "answered"] and loopx.gates() != [gate]
        loopx("extension disable ntfy --user kim")
        listening.collect()
        assert is_gone(listener.pid)
    finally:
        listening.close()
