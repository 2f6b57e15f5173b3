"""A made-up team's last two weeks, by real commands. The browser's tests and the picture use it."""

from datetime import UTC, datetime, timedelta

from issue_fix import pulls

AFTERNOON = datetime(2030, 1, 17, 16, 20, tzinfo=UTC)
PLAN = """1. Add a `region` column, nullable, and backfill it in batches of 10,000.
2. Read from the new column behind the flag `tax_by_region`.
3. Compare both totals for a week, then drop the old table."""

EARLIER = [
    "Profile the cart service",
    "Cache currency rates",
    "Remove the legacy coupon path",
    "Add contract tests for the gateway",
    "Log declined payments with a reason",
    "Split the checkout bundle",
    "Fix the flaky address test",
    "Index orders by customer",
    "Retry webhooks with backoff",
    "Store prices in cents",
    "Validate postcodes by country",
    "Alert on slow captures",
]
TEAM = ("ada", "bob", "cy")


def work(loopx, key, agent, minutes, usd, status="succeeded", product=""):
    run = loopx(f"run start --agent {agent} --ttl 3h")["run_id"]
    loopx(f"claim {key} --run {run}")
    loopx.wait(f"{minutes}m")
    if status == "succeeded":
        evidence = "All 214 tests pass, with 6 new ones for the edge cases."
        loopx(f"done {key} --run {run} --evidence '{evidence}' {product}")
    summary = "Tests pass" if status == "succeeded" else "The sandbox gateway timed out"
    cost = f"--cost-usd {usd} --tokens {int(usd * 61_000)}"
    loopx(f"run finish {run} --status {status} {cost} --summary '{summary}'")


def pull(loopx, number, payload, issue):
    url = f"https://github.com/acme/shop/pull/{number}"
    file = loopx.file("pr.json", payload | {"url": url})
    flags = f"--issue-ref {issue} --execute-transition --agent bob --goal upkeep"
    loopx(f"pr-lifecycle --metadata-json {file} {flags}")


def build(loopx):
    """It ends at about the time that the clock shows now."""
    end = loopx.now
    loopx.now -= timedelta(days=len(EARLIER), hours=6)
    loopx("init")

    def add(key, title, flags="", goal="checkout"):
        loopx(f"todo add --id {key} --goal {goal} {flags}", title)

    loopx("goal add 'Launch the shop in Europe' --id europe")
    loopx("goal add 'Make checkout reliable' --id checkout --parent europe")
    loopx("goal add 'Charge the right VAT' --id tax --parent europe")
    loopx("goal add 'Keep the issue tracker short' --id upkeep")
    for agent in TEAM:
        loopx(f"agent add {agent}")
    for n, title in enumerate(EARLIER):
        add(f"shop-{n + 1}", title, goal=("checkout", "upkeep", "tax")[n % 3])
        work(loopx, f"shop-{n + 1}", TEAM[n % 3], 40, (6.2, 21.4, 14.1, 27.8, 9.3)[n % 5])
        loopx.wait("23h20m")

    loopx.now = end - timedelta(minutes=290)
    add("rounding", "Round totals per line, not per cart")
    add("idempotency", "Make payment requests idempotent", "--priority 1")
    add("retries", "Retry failed captures safely", "--blocked-by idempotency --priority 1")
    add("refunds", "Support partial refunds", "--blocked-by rounding --reviewer user:maria")
    add("load-test", "Load-test checkout at 500 orders a minute", "--blocked-by retries")
    add("rates", "Import the EU's VAT rates", goal="tax")
    add("by-region", "Work out tax by region", "--blocked-by rates --priority 1", "tax")
    add("invoices", "Show VAT numbers on invoices", "--blocked-by rates", "tax")
    add("migrate", "Migrate the orders table", "--blocked-by rounding")
    waits = (
        "--blocked-by load-test --blocked-by by-region --blocked-by refunds --blocked-by migrate"
    )
    add("launch", "Open the shop to EU customers", waits, "europe")
    add("sepa", "Accept SEPA direct debit", "--priority 3")
    add("receipts", "Translate receipts into German and French", "--blocked-by invoices", "tax")
    add("wallets", "Try Apple Pay and Google Pay", "--backlog --priority 4")
    add("notes", "Write the release notes", "--resume-when pr_merged:acme/shop#212", "upkeep")
    loopx("budget set --usd 40 --per day --user maria")
    loopx("budget set --agent-name ada --usd 120 --tokens 6000000 --per month --user maria")
    loopx("quota set --goal tax --slots 240 --user maria")

    work(loopx, "rounding", "ada", 48, 4.12)
    work(loopx, "idempotency", "bob", 22, 1.87, "failed")
    work(loopx, "rates", "cy", 35, 2.4)
    work(loopx, "idempotency", "bob", 54, 5.63)
    product = "--product https://github.com/acme/shop/pull/212"
    work(loopx, "refunds", "ada", 61, 6.95, product=product)
    pull(loopx, 198, pulls.gh(state="MERGED"), 171)
    pull(loopx, 204, pulls.gh(state="MERGED"), 188)
    pull(loopx, 209, pulls.failing(), 190)
    pull(loopx, 212, pulls.pending(), 193)
    question = "May we lock the orders table for about 4 minutes on Sunday night?"
    loopx("gate open --for migrate --agent ada", question)
    run = loopx.claim("by-region", "cy")
    loopx.wait("19m")
    loopx(f"plan propose by-region {loopx.file('plan.md', PLAN)} --run {run}")
    loopx(f"block by-region --run {run}")
    loopx.wait("14m")
    run = loopx.claim("retries", "bob", "--ttl 3h")
    loopx("comment retries --user maria", "@bob the gateway allows only 3 tries for each key.")
    loopx.wait("12m")
    loopx(f"comment retries --run {run}", "Noted. I'll stop at 3 and keep the key between tries.")
    loopx.claim("invoices", "cy", "--ttl 3h")
    loopx.now = end
