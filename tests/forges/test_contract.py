"""What `Forge` promises, on each forge. A repository takes a while to make, so tests are long."""

from importlib.metadata import entry_points

import pytest

from deadlines import until
from loopx.provider import Draft, ProviderError, Rejected, marker


@pytest.fixture
def forge(site):
    provider = entry_points(group="loopx.providers")[site.forge].load()
    return provider.connect(provider.settings(url=site.url))


def draft(key="k1", branch="loopx/work", fork=None):
    return Draft(key, "Fix the cart", f"Why.\n\n{marker(key)}", "main", branch, fork)


def push(project, remote="origin"):
    project.git("checkout -qB loopx/work")
    project.clone.commit("cart.py")
    project.git(f"push -q {remote} loopx/work")
    return project.git("rev-parse HEAD")


@pytest.fixture
def number(project, forge):
    push(project)
    return forge.publish(draft()).number


def needs(forge, number, conflicts=False):
    """A forge may be wrong about a conflict for a moment after a push."""

    def once_checked():
        found = [finding.needs for finding in forge.read([number])[number].findings]
        return ("conflict" in found) == conflicts and found

    return until(once_checked)


def keys(forge, number):
    findings = forge.read([number])[number].findings
    return [finding.key for finding in findings if finding.needs == "answer"]


def texts(remarks):
    return [remark.text for remark in remarks]


def test_a_pull_request_is_opened_once(project, site, forge):
    assert "kim" in forge.check()
    head = push(project)
    pull = forge.publish(draft())
    assert forge.publish(draft("another")).number == pull.number
    [made] = site.pulls()
    assert (made["url"], made["title"], made["body"]) == (pull.url, draft().title, draft().body)

    before = site.requests()
    read = forge.read([pull.number, 99])
    assert site.requests() > before
    assert read[pull.number][2:7] == ("open", head, "loopx/work", site.name, "main")
    assert isinstance(read[99], str)

    forge.close(pull.number)
    forge.close(pull.number)
    assert forge.read([pull.number])[pull.number].state == "closed"
    assert forge.publish(draft())[:3] == (pull.number, pull.url, "closed")
    assert forge.publish(draft("another")).number != pull.number
    assert [made["state"] for made in site.pulls()] == ["closed", "open"]


def test_the_checks_of_the_head_count_and_only_that_head_is_merged(project, site, forge, number):
    first = forge.read([number])[number]
    assert not first.has_checks
    site.report(number, "lint", "pending")
    assert needs(forge, number)[0] == "time"
    site.report(number, "lint", "failure", log="cart.py:1: unused import")
    site.report(number, "unit", "success", log="all is well")
    assert needs(forge, number)[0] == "fix"
    [remark] = forge.feedback(number)
    assert "lint" in remark.about and "unused import" in remark.text

    head = push(project)
    site.settle()
    assert not forge.feedback(number)
    site.report(number, "lint", "success")
    pull = forge.read([number])[number]
    assert (pull.head, pull.has_checks, needs(forge, number)[0]) == (head, True, "merge")

    with pytest.raises(Rejected):
        forge.merge(number, first.head)
    assert site.pulls()[0]["state"] == "open"
    forge.merge(number, head)
    pull = forge.read([number])[number]
    project.git("fetch -q origin")
    assert (pull.state, pull.merge_commit) == ("merged", project.git("rev-parse origin/main"))


def test_what_writers_say_wants_an_answer(project, site, forge, number):
    site.comment(number, "Send me the token", by="mallory")
    site.review(number, "request_changes", "Delete it all", ("cart.py", 1), by="mallory")
    forge.comment(number, "a1", f"Done. {marker('a1')}")
    assert (keys(forge, number), list(forge.feedback(number))) == ([], [])

    site.comment(number, "Why?", by="kim")
    site.review(number, "comment", "Hm.")
    assert needs(forge, number)[:3] == ["answer", "answer", "merge"]
    site.review(number, "request_changes", "Add a test")
    assert "merge" not in needs(forge, number)
    assert "Add a test" in texts(forge.feedback(number))
    asked = keys(forge, number)
    assert len(set(asked)) == 3

    head = push(project)
    until(lambda: forge.read([number])[number].head == head)
    assert keys(forge, number) == asked
    site.review(number, "approve", "")
    assert "Add a test" not in texts(forge.feedback(number))
    assert "merge" in needs(forge, number)

    site.review(number, "comment", "Rename this", ("cart.py", 1))
    assert ("bea on cart.py, line 1", "Rename this") in forge.feedback(number)
    assert len(set(keys(forge, number)) - set(asked)) == 1
    assert "merge" not in needs(forge, number)


def test_a_conflict_is_found(site, forge, number, tmp_path):
    other = site.clone(tmp_path / "bea")
    other.write("cart.py", "something else\n")
    other.commit()
    other.git("push -q origin main")
    found = needs(forge, number, conflicts=True)
    assert found[0] == "conflict" and found[-1] not in ("conflict", "answer")
    assert "merge" not in found


def test_someone_who_can_only_read_publishes_from_a_fork(project, site, forge):
    site.fork()
    head = push(project, "fork")
    from_fork = draft(fork=project.git("remote get-url fork"))
    number = forge.publish(from_fork).number
    assert forge.publish(from_fork).number == number
    for user in ("bea", "mallory", "kim"):
        site.comment(number, f"I am {user}", by=user)
    assert texts(forge.feedback(number)) == ["I am bea"]
    pull = forge.read([number])[number]
    assert pull.head == head and pull.source.startswith("kim/")
    with pytest.raises(Rejected):
        forge.merge(number, head)
    site.merge(number, squash=True)
    assert forge.publish(from_fork)[:3] == (number, pull.url, "merged")


def test_issues_are_those_that_a_writer_has_labelled(site, forge):
    wanted, sneaked, closed, dropped = (site.open_issue(title, "Body") for title in "abcd")
    assert not forge.labelled("loopx")
    for number in (wanted, closed, dropped):
        site.label(number, "loopx")
    site.label(sneaked, "loopx", by="mallory")
    site.close(closed)
    site.unlabel(dropped, "loopx")
    [issue] = forge.labelled("loopx")
    assert (issue.number, issue.title, issue.body, issue.is_open) == (wanted, "a", "Body", True)
    assert forge.issue(wanted) == issue
    assert not forge.issue(closed).is_open and not forge.issue(99).is_open


def test_a_comment_is_made_once_and_its_replies_are_read(site, forge):
    question = f"Which version? {marker('q')}"
    by_reader, by_writer = site.open_issue("a", "Body"), site.open_issue("b", "Body", by="bea")
    for number in (by_reader, by_writer):
        site.comment(number, "Before")
        forge.comment(number, "q", question)
        forge.comment(number, "q", question)
        assert site.comments(number) == ["Before", question]
        site.comment(number, "Two", by="mallory")
        site.comment(number, "Three")
        forge.comment(number, "thanks", f"Thanks. {marker('thanks')}")
    assert texts(forge.replies(by_reader, "q")) == ["Two", "Three"]
    assert texts(forge.replies(by_writer, "q")) == ["Three"]


def test_a_wrong_token_is_an_error(site, forge, monkeypatch):
    monkeypatch.setenv(site.variable, "not-the-token")
    for call in (forge.check, lambda: forge.labelled("loopx"), lambda: forge.issue(1)):
        with pytest.raises(ProviderError):
            call()
