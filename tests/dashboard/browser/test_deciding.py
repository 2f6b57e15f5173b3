"""The page in Chromium, as a person works on it."""

from playwright.sync_api import expect


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


def test_the_secret_leaves_the_address_and_stays_in_its_tab(shop, serve, page, context):
    served, sent = serve("maria"), []
    page.on("request", lambda request: sent.append((request.url, request.headers.get("referer"))))
    page.goto(served.address)
    expect(page).to_have_url(served.url)
    page.get_by_role("link", name="Inbox").click()
    button(page.locator("[id^='ask/gate']"), "Approve").click()
    expect(page.get_by_role("status")).to_contain_text("The todos that wait for it go on")
    assert "migrate" in shop.ready() and served.access.secret not in str(sent)
    assert not context.cookies() and page.evaluate("localStorage.length") == 0
    with context.new_page() as other:
        other.goto(f"{served.url}#secret=stale")
        expect(other.get_by_text("This tab only reads")).to_be_visible()
        expect(button(other, "Approve")).to_have_count(0)
        other.goto(f"{served.url}#ticket={served.access.new_ticket()}")
        expect(button(other, "Approve")).to_be_visible()


def test_it_works_by_a_name_on_a_private_network(shop, serve, page):
    served = serve("maria", names=["desk.test"])
    page.goto(served.url.replace("127.0.0.1", "desk.test"))
    expect(page.get_by_text("it needs the page's secret")).to_be_visible()
    page.goto(served.address.replace("127.0.0.1", "desk.test"))
    page.get_by_role("link", name="Inbox").click()
    button(page, "Accept").click()
    expect(page).to_have_title("(2) shop · loopx")


def test_words_are_asked_for_and_never_dropped(shop, maria, page):
    plan = page.locator("[id^='ask/plan']")
    button(plan, "Reject").click()
    expect(plan.get_by_role("alert")).to_contain_text("needs a few words")
    page.keyboard.type("Keep the old table")
    button(plan, "Accept").click()
    expect(plan.get_by_role("alert")).to_contain_text("passes on no words")
    button(plan, "Reject").click()
    expect(plan).to_have_count(0)
    assert "Keep the old table" in shop.text("thread by-region")


def test_an_entry_that_changes_under_its_reader_is_not_answered_unseen(shop, maria, page):
    plan = page.locator("[id^='ask/plan']")
    plan.get_by_role("textbox").fill("Too slow")
    shop("plan propose by-region --agent cy", shop.file("plan.md", "Drop the table at once."))
    expect(plan).to_contain_text("Drop the table at once")
    expect(plan.get_by_text("This has changed")).to_be_visible()
    button(plan, "Reject").click()
    expect(plan.get_by_role("alert")).to_contain_text("has changed since it was shown")
    expect(plan.get_by_text("This has changed")).to_be_hidden()
    expect(plan.get_by_role("textbox")).to_have_value("Too slow")
    button(plan, "Reject").click()
    expect(plan).to_have_count(0)


def test_a_second_click_does_not_answer_the_entry_that_slid_up(loopx, serve, page):
    for key in "ab":
        loopx.add(key)
        loopx(f"gate open Now-{key}? --for {key} --agent ada")
    page.goto(serve("kim").address)
    spot = button(page, "Approve").first.bounding_box()
    page.evaluate(
        "({x, y}) => addEventListener('updated', () => {"
        "window.hit ??= document.elementFromPoint(x + 9, y + 9).tagName })",
        spot,
    )
    button(page, "Approve").first.click()
    expect(button(page, "Approve")).to_have_count(1)
    assert button(page, "Approve").bounding_box() == spot and page.evaluate("hit") != "BUTTON"


def test_a_todo_is_added_edited_discussed_held_and_cancelled(shop, maria, page):
    panel = page.get_by_role("dialog")
    page.get_by_role("link", name="Add a todo").click()
    panel.get_by_label("Title").fill("Print labels")
    panel.get_by_label("Goal").select_option("tax")
    button(panel, "Add").click()
    expect(panel).to_be_hidden()
    key = shop("search 'Print labels'")["todos"][0]["todo_id"]
    shop(f"todo edit {key} --user maria --description", as_typed := "\nA\ttab\r\nand \x1b")
    page.locator(".card", has_text="Print labels").click()
    panel.get_by_text("Edit").click()
    panel.get_by_label("Priority").select_option("0")
    button(panel, "Save").click()
    expect(panel.locator(".facts")).to_contain_text("P0")
    assert (shop.todo(key)["description"], shop.todo(key)["goal_id"]) == (as_typed, "tax")
    panel.get_by_label("Comment").fill("Use A6")
    button(panel, "Comment").click()
    expect(panel.locator(".thread")).to_contain_text("Use A6")
    expect(panel.get_by_label("Comment")).to_be_empty()
    panel.get_by_text("Hold", exact=True).click()
    panel.get_by_label("Why", exact=True).fill("No printer yet")
    page.keyboard.press("Enter")
    button(panel, "Lift the hold").click()
    expect(panel.locator(".top")).to_contain_text("ready")
    panel.get_by_text("Cancel", exact=True).click()
    button(panel, "Cancel the todo").click()
    expect(panel.locator(".top")).to_contain_text("cancelled")


def test_a_run_is_stopped_from_its_todo(shop, maria, page):
    run_id, panel = shop.todo("retries")["checkout_run_id"], page.get_by_role("dialog")
    page.locator(".card", has_text="Retry failed captures").click()
    panel.get_by_text("Stop its run").click()
    button(panel, f"Stop run {run_id}").click()
    expect(panel.locator("#its-runs")).to_contain_text("cancelled by user:maria")


def test_one_tap_on_a_transcripts_stop_button_stops_nothing(shop, maria, page):
    page.get_by_role("link", name="transcript").first.click()
    stop, before = button(page, "Stop the run"), shop.ledgers()
    page.once("dialog", lambda question: question.dismiss())
    stop.click()
    expect(page.locator("[aria-busy]")).to_have_count(0)
    assert shop.ledgers() == before
    page.once("dialog", lambda question: question.accept())
    stop.click()
    expect(page.get_by_role("dialog")).to_contain_text("cancelled by user:maria")


def test_a_diff_is_read_beside_its_review_and_stays_open(project, serve, page):
    project.register(check="echo 3 passed")
    project.submit("t", {"a.py": "import os"}, "--reviewer user:kim")
    project.land()
    page.goto(serve("kim").address)
    page.get_by_text("echo 3 passed").click()
    page.get_by_text("a.py").click()
    line = page.locator(".added .code")
    expect(line).to_have_text("import os")
    assert (
        line.evaluate("l => new Set([...l.children].map(t => getComputedStyle(t).color)).size") > 1
    )
    project.loopx.add("news")
    expect(page.locator("#board")).to_contain_text("news")
    expect(line).to_be_visible()
    expect(page.locator(".check pre")).to_have_text("3 passed", use_inner_text=True)
    button(page, "Approve").click()
    expect(page.locator("#queue [aria-current]")).to_have_text("Queue")
