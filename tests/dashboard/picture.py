"""Renews docs/dashboard.png: `PYTHONPATH=tests .venv/bin/python -m dashboard.picture`.

Install the font Inter first (on Debian, fonts-inter), which the page prefers.
"""

import shutil
import tempfile
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from dashboard import lively
from dashboard.serving import Served
from harness import Clone, Loopx
from projects import Project

PICTURE = Path(__file__).parents[2] / "docs" / "dashboard.png"
BEFORE = '''"""What an order costs."""


def total(lines):
    return round(sum(line.price * line.count for line in lines), 2)
'''
AFTER = '''"""What an order costs."""


def total(lines, coupon=None):
    gross = round(sum(line.price * line.count for line in lines), 2)
    # A coupon never takes an order below zero.
    return max(gross - coupon.amount, 0) if coupon else gross'''
TEST = """def test_a_coupon_is_not_paid_out(cart):
    assert total(cart, Coupon("WELCOME", amount=500)) == 0"""


def hand_in_work(loopx):
    """So that there is some at each stage."""
    project = Project(loopx)
    project.clone = Clone(loopx.directory / "shop", "git@example.test:acme/shop.git")
    project.clone.write("shop/totals.py", BEFORE)
    project.clone.write("Makefile", "test:\n\t@echo '215 passed in 3.41s'\n")
    project.clone.commit()
    loopx("review approve refunds --user maria")
    loopx("plan accept by-region --user maria")
    project.register(check="make test")

    def submit(key, title, files=None, flags=""):
        loopx(f"todo add --id {key} --goal checkout {flags}", title)
        project.submit(key, files)

    submit("receipt-mail", "Send the receipt by mail")
    files = {"shop/totals.py": AFTER, "tests/test_totals.py": TEST}
    submit("coupons", "Take coupons off the total", files, "--reviewer user:maria")
    project.land()
    submit("iban", "Validate IBANs before charging")
    submit("timeouts", "Time out slow gateways after 8 seconds", flags="--reviewer agent:bob")
    loopx.wait("4m")


def main():
    with tempfile.TemporaryDirectory() as directory, pytest.MonkeyPatch.context() as patch:
        loopx = Loopx(Path(directory), patch)
        loopx.now = lively.AFTERNOON
        lively.build(loopx)
        hand_in_work(loopx)
        served = Served("maria")
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1320, "height": 900})
            page.goto(served.address)
            page.locator(".file summary", has_text="shop/totals.py").click()
            page.locator(".file .added").first.wait_for()
            page.mouse.move(0, 0)
            board = page.locator("#board").bounding_box()
            clip = {"x": 0, "y": 0, "width": 1320, "height": board["y"] + board["height"] + 24}
            page.screenshot(path=PICTURE, full_page=True, clip=clip)
        served.stop()


if __name__ == "__main__":
    main()
