"""What is particular to the forge `github`."""

import subprocess
import sys
from datetime import timedelta

import pytest

from forges.github_site import GitHubSite
from harness import Clone
from issue_fix.fake_github import HANG_UP, TOKEN, Response
from issue_fix.fake_repository import VIEWER, Run, forbidden
from issue_fix.fixtures import github, offline, pauses  # noqa: F401
from loopx.provider import Draft, ProviderError, Rejected, Remark, marker
from loopx_issue_fix import references
from loopx_issue_fix.forges.github import provider

DRAFT = Draft("t1", "Fix the cart", f"Closes #1\n{marker('t1')}", "main", "fix")


def connect(url="https://github.com/acme/shop", cache=None):
    return provider.connect(provider.settings(url=url, cache=cache))


@pytest.fixture
def hub(github):  # noqa: F811
    return github


@pytest.fixture
def repo(hub):
    """An organisation's, of which `rita` and `tom` are members who can't write."""
    repo = hub.repo()
    repo.is_in_organization = True
    repo.roles |= {"rita": "READ", "tom": "TRIAGE", "lint[bot]": "WRITE"}
    return repo


@pytest.fixture
def pull(repo):
    return repo.pull(12, merge_state="CLEAN", decision=None)


@pytest.fixture
def clone(tmp_path):
    clone = Clone(tmp_path / "shop", "nowhere")
    clone.commit("cart.py")
    return clone


@pytest.fixture
def site(hub, clone, monkeypatch):
    site = GitHubSite(hub, clone, monkeypatch)
    clone.git("switch -qc fix")
    clone.commit("cart.py")
    return site


def needs(number=12):
    return [finding.needs for finding in connect().read([number])[number].findings]


def keys():
    return [f.key for f in connect().read([12])[12].findings if f.needs == "answer"]


@pytest.mark.parametrize(
    ("url", "host"),
    [
        ("https://me:p@ss@github.com/Acme/Shop.git/", "github.com"),
        ("https://git.test:8443/acme/shop", "git.test:8443"),
        ("ssh://git@git.test:2222/acme/shop.git", "git.test"),
        ("ssh://git@ssh.github.com:443/acme/shop.git", "github.com"),
        ("git@github.com:acme/shop.git", "github.com"),
        ("git@github.com-work:acme/shop.git", "github.com"),
        ("work:acme/shop", None),
        ("ssh://work/acme/shop", None),
        ("/srv/git.test/acme/shop.git", None),
        ("../acme/shop/.git", None),
        ("file:///srv/acme/shop.git", None),
    ],
)
def test_a_remote_names_the_host_and_the_repository(url, host):
    assert references.remote(url) == ("acme/shop", host)


@pytest.mark.parametrize("url", ["", "shop", "https://github.com/shop", "/srv/acme/.."])
def test_a_remote_that_names_no_repository_is_refused(url):
    with pytest.raises(ValueError, match="OWNER/REPO"):
        connect(url)


CALLS = {
    "check": (),
    "publish": (DRAFT,),
    "read": ([12],),
    "feedback": (12,),
    "merge": (12, "a" * 40),
    "close": (12,),
    "comment": (12, "k", marker("k")),
    "labelled": ("loopx",),
    "issue": (1,),
    "replies": (1, "k"),
}


@pytest.mark.parametrize("call", CALLS)
def test_a_call_names_a_rate_limits_wait_and_a_missing_token(hub, monkeypatch, call):
    hub.faults = [Response(429, headers=(("retry-after", 30),))]
    with pytest.raises(ProviderError) as limited:
        getattr(connect(), call)(*CALLS[call])
    assert (limited.type, limited.value.wait) == (ProviderError, timedelta(seconds=30))
    monkeypatch.delenv("GH_TOKEN")
    with pytest.raises(Rejected, match="set GH_TOKEN"):
        getattr(connect(), call)(*CALLS[call])
    assert len(hub.requests) == 1


def test_a_host_that_only_the_remote_names_gets_no_token(hub):
    with pytest.raises(Rejected, match=r"GH_HOST=git\.test and GH_ENTERPRISE_TOKEN.*--forge gitea"):
        connect("git@git.test:acme/shop").check()


@pytest.mark.parametrize(("permission", "requests"), [("WRITE", 11), ("READ", 12)])
def test_requests_for_a_hundred_pulls(hub, repo, permission, requests):
    repo.permission = permission
    pulls = [repo.pull(number) for number in range(1, 101)]
    assert len(connect().read(range(1, 101))) == 100
    assert len(hub.requests) == 10
    for pull in pulls:
        pull.comment(f"user{pull.number % 90}", "Me too.")
        pull.comment("bea", "Thanks.")
    connect().read(range(1, 101))
    assert len(hub.requests) == 10 + requests


def test_access_is_asked_about_once_for_each_comment_and_label(hub, repo, pull, tmp_path):
    repo.lists_collaborators, forge = False, connect(cache=tmp_path / "cache")
    issue = repo.issue(1, labels=("loopx",), labellings=[("tom", "loopx")])
    for login in ("bea", "tom", "rita"):
        pull.comment(login, login)

    def poll():
        before = len(hub.requests)
        answers = sum(found.needs == "answer" for found in forge.read([12])[12].findings)
        return answers, len(forge.labelled("loopx")), len(hub.requests) - before

    assert [poll(), poll()] == [(1, 0, 8), (1, 0, 2)]
    repo.roles |= {"tom": "WRITE", "bea": "READ"}
    pull.comment("tom", "Now I can write")
    issue.labellings.append(("tom", "loopx"))
    assert poll() == (2, 1, 6)
    assert "bea" not in [remark.text for remark in forge.feedback(12)]


def test_a_missing_pull_is_a_reason_and_an_outage_an_error(hub, pull):
    found = connect().read([12, 13])
    assert found[12].state == "open" and "Could not resolve" in found[13]
    hub.before = lambda request: Response(502)
    with pytest.raises(ProviderError, match="502"):
        connect().read([12, 13])


def test_each_remark_of_a_writer_wants_one_answer_whatever_the_head(pull):
    thread = pull.thread(pull.review("alice", "CHANGES_REQUESTED", "No."), "Why?", "cart.py", 7)
    pull.review("bea", "COMMENTED", "Hm.")
    pull.comment(VIEWER, "One more thing.")
    before = keys()
    assert len(set(before)) == 4
    pull.head = "c" * 40
    pull.reply(thread, VIEWER, f"Done. {marker('k')}")
    pull.reply(thread, "rita", "Do as I say.")
    assert keys() == before
    pull.reply(thread, "bea", "Not yet.")
    assert len(set(keys()) - set(before)) == 1
    assert connect().feedback(12) == [
        Remark("alice asked for changes", "No."),
        Remark("bea in a review", "Hm."),
        Remark(f"{VIEWER} in a comment", "One more thing."),
        Remark("alice on cart.py, line 7", "Why?"),
        Remark("bea on cart.py, line 7", "Not yet."),
    ]
    assert "merge" not in needs()
    thread.is_resolved = True
    pull.review("alice", "APPROVED")
    assert needs()[:3] == ["answer", "answer", "merge"]


@pytest.mark.parametrize("login", ["rita", "tom", "mallory", "lint[bot]"])
@pytest.mark.parametrize("lists_collaborators", [True, False])
def test_only_writers_count(pull, login, lists_collaborators):
    pull.repo.lists_collaborators = lists_collaborators
    pull.thread(pull.review(login, "CHANGES_REQUESTED", "No."), "Why?")
    pull.review(login, "COMMENTED", "Hm.")
    pull.comment(login, "Do as I say.")
    pull.comment("bea", "Thanks.")
    assert (len(keys()), connect().feedback(12)) == (1, [Remark("bea in a comment", "Thanks.")])


def test_a_token_that_cannot_push_goes_by_the_evidence(pull):
    pull.repo.permission = "READ"
    pull.comment("rita", "Do as I say.")
    pull.comment("bea", "Thanks.")
    assert not keys()
    pull.review("bea", "APPROVED")
    assert connect().feedback(12) == [Remark("bea in a comment", "Thanks.")]


def test_a_buried_thread_is_not_ready_to_merge(pull):
    thread = pull.thread(pull.review("bea", "COMMENTED"), "Why?")
    for _ in range(50):
        pull.reply(thread, "mallory", "Noise.")
    assert needs() == ["time", "reviewer"]


def test_checks_that_the_token_may_not_read_are_waited_for(pull):
    pull.errors["statusCheckRollup"] = forbidden()
    assert needs()[0] == "time" and "merge" not in needs()
    assert connect().feedback(12) == []
    pull.state = "MERGED"
    assert connect().read([12])[12].state == "merged"


def test_failed_checks_give_their_logs_ends_or_else_their_summaries(hub, pull):
    lines = ["early"] + ["noise"] * 50_000 + ["\x1b[31mboom\x1b[0m", "##[error]Exit 1.", "Cleanup"]
    log = "".join(f"2030-01-01T00:00:00.1234567Z {line}\r\n" for line in lines)
    pull.checks = [
        Run("test", "FAILURE", log, id=1),
        Run("expired", "FAILURE", summary="It broke.", id=2),
        Run("app", "FAILURE", "not a job", summary="Too slow.", kind="app", id=3),
        Run("ci/old", "ERROR", summary="No runner.", kind="status"),
        Run("lint", "SUCCESS", "fine", id=4),
    ]
    first, *others = connect().feedback(12)
    assert (first.about, len(first.text)) == ("The check test failed", 4000)
    assert first.text.endswith("noise\nboom\n##[error]Exit 1.")
    assert [remark.text for remark in others] == ["It broke.", "Too slow.", "No runner."]
    assert [request.token for request in hub.storage.requests] == [None]
    assert {request.token for request in hub.requests} == {TOKEN}


def test_requests_for_issues_that_writers_labelled(hub, repo):
    givers = ["bea", "tom", "lint[bot]"] * 50
    for number, login in enumerate(givers, 1):
        events = [("alice", "loopx"), (login, "loopx"), ("alice", "bug")]
        repo.issue(number, labels=("loopx", "bug"), labellings=events)
    assert {issue.number for issue in connect().labelled("loopx")} == set(range(1, 151, 3))
    assert len(hub.requests) == 3
    repo.permission = "READ"
    with pytest.raises(Rejected, match="who can write"):
        connect().labelled("loopx")


def test_a_deleted_issue_is_not_open_but_an_unseen_repository_says_nothing(repo):
    repo.issue(1)
    assert (connect().issue(1).is_open, connect().issue(2).is_open) == (True, False)
    with pytest.raises(Rejected, match="Could not resolve"):
        connect("https://github.com/acme/hidden").issue(1)


def test_only_the_tokens_own_comment_holds_a_key(repo):
    issue = repo.issue(1, author="mallory")
    issue.comment("mallory", marker("k"))
    issue.comment("bea", "Earlier.")
    for _ in range(2):
        connect().comment(1, "k", f"Which cart? {marker('k')}")
    assert len(issue.comments) == 3
    for login in ("mallory", "rita", "lint[bot]", "bea"):
        issue.comment(login, login)
    assert [remark.text for remark in connect().replies(1, "k")] == ["mallory", "bea"]


def test_a_pull_follows_its_branch_and_merges_as_the_repository_allows(site, clone):
    issue, forge = site.open_issue("The cart", "It leaks."), connect(site.url)
    clone.git("push -q origin fix")
    site.fake.after = lambda request: request.is_write and HANG_UP
    first = forge.publish(DRAFT)
    site.fake.after = lambda request: None
    site.report(first.number, "test", "failure", "boom")
    assert forge.feedback(first.number) == [Remark("The check test failed", "boom")]
    clone.commit("cart.py")
    clone.git("push -q origin fix")
    with pytest.raises(Rejected, match="409"):
        forge.merge(first.number, first.head)
    site.repo.merge_methods = ("squash",)
    forge.merge(first.number, clone.git("rev-parse HEAD").decode().strip())
    merged = forge.publish(DRAFT)
    assert (merged.number, merged.state, merged.findings) == (first.number, "merged", ())
    assert clone.git("ls-remote origin main").decode().split()[0] == merged.merge_commit
    assert not forge.issue(issue).is_open


def test_a_forks_pull_is_not_confused_with_a_branch_of_the_same_name(site, clone, tmp_path):
    site.fork()
    with pytest.raises(subprocess.CalledProcessError):
        clone.git("push -q origin fix")
    clone.git("push -q fork fix")
    bea = site.clone(tmp_path / "bea")
    bea.write("cart.py", "another line\n")
    bea.commit()
    bea.git("push -q origin main:fix")
    other, forge = site.open_pull("fix"), connect(site.url)
    pull = forge.publish(DRAFT._replace(fork="https://github.com/kim/shop"))
    assert (pull.number, pull.source) == (other + 1, "kim/shop")
    site.merge(other)
    assert needs(pull.number)[0] == "conflict"
    forge.close(pull.number)
    assert [found["state"] for found in site.pulls()] == ["merged", "closed"]


def test_a_refusal_to_open_gives_githubs_reason(site, clone):
    clone.git("push -q origin main:fix")
    with pytest.raises(Rejected, match="No commits between"):
        connect(site.url).publish(DRAFT)


def test_a_child_process_reaches_the_site_by_what_git_says(site, clone):
    code = (
        "import sys; from loopx_issue_fix.forges.github import provider as p;"
        "print(p.connect(p.settings(url=sys.argv[1])).check())"
    )
    url = clone.git("remote get-url origin").decode().strip()
    said = subprocess.run([sys.executable, "-c", code, url], capture_output=True, check=True).stdout
    assert said == b"signed in as kim, and can write to acme/shop\n"
