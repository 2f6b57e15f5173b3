"""The page in Chromium, as a person reads it."""

import json
import signal

from playwright.sync_api import expect

MARKUP = "</template></script><img src=x><b class=typed>\"'{{ 7 * 7 }}&lt;"


def test_it_opens_on_what_needs_a_person_and_follows_their_answer(shop, served, page):
    page.goto(served.url)
    asks, inbox = page.locator(".asks > li"), shop("inbox")["items"]
    expect(asks.locator("h3")).to_have_text([item["title"] for item in inbox])
    expect(asks.first).to_be_in_viewport()
    expect(page).to_have_title("(3) shop · loopx")
    asks.first.get_by_role("button").first.click()
    expect(page.get_by_role("status")).to_have_text("Copied.")
    shop(page.evaluate("navigator.clipboard.readText()").removeprefix("loopx "), "--user", "maria")
    expect(asks).to_have_count(2)
    expect(page.locator("#column-ready")).to_contain_text("Migrate the orders table")
    expect(page.locator(".box.ready")).to_contain_text("Migrate the orders table")
    expect(page).to_have_title("(2) shop · loopx")
    followed = page.locator("#view").inner_html()
    page.reload()
    assert followed == page.locator("#view").inner_html()

    served.stop()
    expect(page.get_by_role("alert")).to_contain_text("isn't answering")
    expect(page.get_by_text("Live", exact=True)).to_be_hidden()


def test_an_update_leaves_the_reader_where_they_were(shop, served, page):
    shop("todo add Sign --goal tax --assign-user maria --description", "A step\n" * 9)
    page.goto(served.url)
    page.get_by_text("Read the description").click()
    done = page.locator("#column-done .cards")
    done.evaluate("list => list.scrollTop = 120")
    page.locator(".box", has_text="Retry failed captures").click()
    todo = page.get_by_role("dialog")
    expect(todo).to_contain_text("the gateway allows only 3 tries")
    shop("review approve refunds --user maria --comment Good")
    shop("comment retries --user maria", "Thanks, go on")
    expect(todo).to_contain_text("Thanks, go on")
    assert page.locator("#view details").evaluate("fold => fold.open")
    assert done.evaluate("list => list.scrollTop") >= 120

    todo.get_by_role("link", name="Load-test checkout").click()
    expect(todo.locator(".why")).to_contain_text("waits for retries")
    page.go_back()
    expect(todo.locator("h2")).to_have_text("Retry failed captures safely")
    page.keyboard.press("Escape")
    expect(page).to_have_url(served.url)
    page.get_by_role("link", name="Charge the right VAT").click()
    expect(page.locator(".asks h3")).to_have_text(["Work out tax by region", "Sign"])


def test_a_command_with_a_gap_is_copied_only_once_that_is_filled(shop, served, page):
    page.goto(served.url)
    page.evaluate("navigator.clipboard.writeText('as it was')")
    command = page.locator(".command", has_text="request-changes")
    command.get_by_role("button").click()
    expect(command.get_by_role("textbox")).to_be_focused()
    assert page.evaluate("navigator.clipboard.readText()") == "as it was"
    command.get_by_role("textbox").fill("Don't $(round) twice")
    command.get_by_role("button").click()
    expect(page.get_by_role("status")).to_have_text("Copied.")
    shop(page.evaluate("navigator.clipboard.readText()").removeprefix("loopx "))
    assert "Don't $(round) twice" in shop.text("thread refunds")


def test_a_search_follows_the_typing_and_has_an_address(served, page):
    page.goto(served.url)
    page.get_by_label("Search todos").fill("vat")
    page.keyboard.press("Enter")
    rows = page.locator("#found > li")
    expect(rows).to_have_count(2)
    page.get_by_label("Search").press("End")
    page.keyboard.type(" numbers")
    expect(rows).to_have_count(1)
    expect(page.get_by_label("Search")).to_be_focused()
    page.get_by_label("State").select_option("done")
    expect(page.get_by_text("No todo matches")).to_be_visible()
    page.reload()
    expect(page.get_by_label("State")).to_have_value("done")
    expect(page.get_by_label("Search")).to_have_value("vat numbers")


def test_a_server_that_is_suspended_is_noticed_even_over_a_panel(loopx, page):
    loopx.add("t")
    loopx.add("other", "--blocked-by t")
    process = loopx.spawn("dashboard --port 0 --json")
    page.goto(json.loads(process.stdout.readline())["url"] + "#todo/t")
    panel = page.get_by_role("dialog")
    expect(panel.locator("h2")).to_have_text("t")
    process.send_signal(signal.SIGSTOP)
    expect(panel.get_by_role("alert")).to_contain_text("isn't answering")
    expect(page.get_by_text("Live", exact=True)).to_be_hidden()
    process.send_signal(signal.SIGCONT)
    expect(panel.get_by_role("alert")).to_be_hidden()
    process.kill()
    panel.get_by_role("link", name="other").click()
    expect(panel.get_by_role("alert")).to_be_in_viewport()


def test_closing_a_panel_takes_back_its_steps_in_the_history(served, page):
    page.goto(f"{served.url}goals")
    page.goto(served.url)
    panel = page.get_by_role("dialog")
    for close in (lambda: page.keyboard.press("Escape"), page.get_by_label("Close").click):
        page.locator(".box[data-key=retries]").click()
        panel.get_by_role("link", name="Load-test checkout").click()
        expect(panel.locator("h2")).to_contain_text("Load-test")
        close()
        expect(page).to_have_url(served.url)
    page.go_back()
    expect(page).to_have_url(f"{served.url}goals")
    page.goto(f"{served.url}#todo/retries")
    panel.get_by_role("link", name="Load-test checkout").click()
    expect(panel.locator("h2")).to_contain_text("Load-test")
    page.keyboard.press("Escape")
    expect(page).to_have_url(served.url)
    expect(panel).to_be_hidden()


def test_what_is_not_there_is_named(served, page):
    page.goto(f"{served.url}?goal=nope")
    expect(page.get_by_text("there is no goal 'nope'")).to_be_visible()
    page.get_by_role("link", name="overview").click()
    expect(page.locator("#board")).to_be_visible()
    page.goto(f"{served.url}#todo/nope")
    expect(page.get_by_role("dialog")).to_contain_text("there is no todo 'nope'")


def test_a_transcript_is_followed_as_it_is_written(shop, served, page):
    log = shop.home / "logs" / f"{shop.todo('retries')['checkout_run_id']}.log"
    log.parent.mkdir(exist_ok=True)
    log.write_text("a line\n" * 200)
    page.goto(served.url)
    page.get_by_role("link", name="transcript").first.click()
    expect(page.locator(".transcript")).to_contain_text("a line")
    with log.open("a") as file:
        file.write("more\n" * 50 + "the newest")
    expect(page.locator(".transcript")).to_contain_text("the newest")
    assert page.locator("#panel").evaluate("p => p.scrollHeight - p.scrollTop - p.clientHeight") < 2


def test_users_text_stays_text(shop, served, page):
    shop("goal add --id odd", MARKUP)
    shop("todo add --id odd --goal odd --reviewer user:kim --label", MARKUP, MARKUP)
    shop("todo add --goal odd --blocked-by odd --description", MARKUP, "Next")
    shop("comment odd --user kim", f"{MARKUP}\x1b\nsecond line")
    run = shop.claim("odd")
    shop(f"done odd --run {run} --product javascript:void --evidence", MARKUP)
    shop("report --html report.html")
    for url in (served.url, (shop.directory / "report.html").as_uri()):
        page.goto(f"{url}#todo/odd")
        expect(page.locator("dialog h2")).to_have_text(MARKUP)
        assert page.locator("li.comment .prose").inner_text() == f"{MARKUP}\\x1b\nsecond line"
        assert page.locator(".box[data-key=odd]").get_attribute("title") == MARKUP
        assert page.locator("img, .typed, [href^=javascript]").count() == 0


def test_markup_that_slipped_through_would_not_run(shop, context):
    shop("report --html report.html")
    with context.new_page() as page:
        page.goto((shop.directory / "report.html").as_uri())
        page.evaluate("view.innerHTML = '<a id=typed onclick=\"this.remove()\">Click</a>'")
        page.locator("#typed").click()
        assert page.locator("#typed").count() == 1
