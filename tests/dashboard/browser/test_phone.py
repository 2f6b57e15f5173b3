"""The page in Chromium, at a phone's width."""

import pytest
from playwright.sync_api import expect

LONG = "x" * 300
HEBREW = "תרגום קבלות"


@pytest.fixture(autouse=True)
def phone(page):
    page.set_viewport_size({"width": 320, "height": 640})


def overflows(page):
    return page.evaluate(
        "[document.documentElement, panel].some(e => e.scrollWidth > e.clientWidth)"
    )


def test_nothing_scrolls_sideways(project, serve, page):
    loopx, key, agent = project.loopx, "k" * 64, "a" * 64
    loopx(f"agent add {agent}")
    loopx(f"goal add {LONG} --id {key} --parent g")
    project.register(check=f"echo {LONG}")
    loopx(f"todo add {LONG} --id {key} --goal {key} --description {LONG} --reviewer user:kim")
    project.submit(key, {f"{'d' * 200}/f.py": LONG}, agent=agent)
    project.land()
    loopx.add("t", f"--goal g --label {LONG} --authority {'s' * 60} --blocked-by {key}")
    loopx(f"gate open {LONG} --for t --option {LONG} --option No --agent ada")
    loopx(
        "plan propose t --user kim", loopx.file("p.md", f"|a|b|\n|-|-|\n|{LONG}|1|\n\n    {LONG}")
    )
    loopx(f"budget set --agent-name {agent} --usd 5 --per day --user kim")
    served = serve("kim")
    page.goto(served.address)
    for path in ("", f"?goal={key}", "inbox", "todos?q=x", "goals", "runs", "digest"):
        page.goto(served.url + path)
        page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
        assert not overflows(page), path
    for address, last in {"new": "form", "todo/t": ".markdown", f"todo/{key}": ".diff"}.items():
        page.goto(f"{served.url}goals#{address}")
        expect(page.locator(f"[id='open/{address.removeprefix('todo/')}']")).to_be_visible()
        page.evaluate("panel.querySelector('.fetched')?.scrollIntoView()")
        expect(page.locator(f"#panel {last}")).to_be_attached()
        assert not overflows(page), address


def test_a_report_needs_nothing_else_and_fits_light_or_dark(shop, page):
    shop("todo add --id .. --goal tax --blocked-by sepa --description", "y" * 300, "x" * 500)
    shop("report --html report.html")
    file, asked = (shop.directory / "report.html").as_uri(), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(file)
    for scheme, colour in {"light": "rgb(246, 247, 249)", "dark": "rgb(14, 17, 22)"}.items():
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("body")).to_have_css("background-color", colour)
    page.locator(".card", has_text="xxx").click()
    expect(page.locator("dialog .why")).to_contain_text("waits for sepa")
    assert not overflows(page)
    page.locator(".thread li").last.scroll_into_view_if_needed()
    expect(page.locator("dialog h2")).not_to_be_in_viewport(ratio=1)
    expect(page.get_by_label("Close")).to_be_in_viewport(ratio=1)
    page.get_by_label("Close").click()
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert asked == [file]


def test_a_refresh_keeps_the_focus_and_what_is_typed(shop, maria, page):
    words = page.locator("[id^='ask/review'] textarea")
    words.fill("Half a sen")
    shop(f"gate approve {shop.gates()[0]} --user maria")
    shop("todo depend sepa --on refunds --user maria")
    expect(page.locator(".asks h3").first).to_have_text("Support partial refunds")
    page.keyboard.type("tence")
    expect(words).to_have_value("Half a sentence")
    card = page.locator("[id='card/migrate']")
    card.focus()
    shop.claim("migrate")
    expect(page.locator("#column-running")).to_contain_text("Migrate the orders")
    expect(card).to_be_focused()


def test_right_to_left_words_leave_what_is_beside_them_in_its_place(loopx, serve, page):
    page.set_viewport_size({"width": 600, "height": 640})
    loopx("todo add --id 12", HEBREW)
    loopx("gate open Now? --for 12 --agent ada")
    loopx("todo add Other --id 34")
    loopx(f"block 34 --run {loopx.claim('34')} --owner board --action", HEBREW)
    page.goto(serve().url)
    for line in (".covered p", "[id^='ask/blocked'] .facts-line"):
        sides = page.locator(f"{line} > *").evaluate_all(
            "parts => parts.map(p => p.getBoundingClientRect()).flatMap(r => [r.left, r.right])"
        )
        assert len(sides) == 6 and [*map(round, sides)] == sorted(map(round, sides))
