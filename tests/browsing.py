"""Drives the web page in real Chromium."""

import csv
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.commands import program

PATIENCE_MS = 120_000


@contextmanager
def chromium():
    """Playwright holds an event loop while this is open, and `asyncio.run` cannot start beside it."""
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program("chromium")) as browser,
    ):
        yield browser


def settle(page):
    """Wait until every answer is in and its charts are drawn."""
    expect(page.locator("main > *").first).to_be_attached()
    page.evaluate("new Promise(requestAnimationFrame)")
    page.locator("[aria-busy=true]").first.wait_for(state="detached", timeout=PATIENCE_MS)
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def choose_file(page, file, table="sections"):
    """`file` is a path, or Playwright's name, mimeType and buffer."""
    page.locator(f"div:not([hidden]) > .workspace [type=file][name={table}]").set_input_files(
        file, timeout=PATIENCE_MS
    )
    settle(page)


def panel(page, title):
    return page.get_by_role("region", name=title, exact=True)


def table_rows(page, title):
    rows = page.get_by_role("group", name=title, exact=True).locator("tbody tr")
    return rows.evaluate_all("(rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent))")


def saved(page, button):
    """The path of the file that a button downloads."""
    with page.expect_download() as started:
        press(page, button)
    return started.value.path()


def saved_table(page, title):
    return list(csv.reader(saved(page, f"Download table: {title}").read_text("utf-8-sig").splitlines()))


def fill(page, **fields):
    """Type or choose in the shown form, by the API's names."""
    for name, value in fields.items():
        control = page.locator(f"[name={name}]:visible")
        if control.evaluate("(control) => control.tagName") == "SELECT":
            control.select_option(str(value))
        else:
            control.fill(str(value))
    settle(page)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()
    settle(page)


def upload(page, text, name="roads.csv", table="sections"):
    choose_file(page, {"name": name, "mimeType": "application/vnd.ms-excel", "buffer": text.encode()}, table)
