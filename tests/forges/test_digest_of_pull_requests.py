"""What the evening's dry run and the morning's digest say of pull requests."""


def test_a_pull_request_waits_for_its_merge_and_is_told_of_once(desk):
    loopx = desk.loopx
    desk.register()
    loopx("agent set ada --command true --sandbox off --user kim")
    loopx.add("t")
    loopx.add("after", "--blocked-by t")
    evening = loopx("heartbeat --dry-run")
    assert [start["todo_id"] for start in evening["would_start"]] == ["t"]
    assert [item["kind"] for item in evening["will_need_you"]] == ["pull_request"]

    desk.publish()
    (opened,) = loopx("digest")["pull_requests"]
    assert (opened["url"], opened["state"]) == (desk.pull()["url"], "open")
    assert loopx("run list")["runs"][0]["outcome"] == "in a pull request to main"
    assert loopx("heartbeat --dry-run")["would_start"] == []
    loopx.wait("13h")
    assert loopx("digest")["pull_requests"] == []
