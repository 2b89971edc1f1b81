import pytest
from playwright.sync_api import expect

from tests.browsing import chromium, settle

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser, service):
    """Opens a path. A script's error, a breach of the policy or a call to another host fails the test."""
    contexts, faults = [], []

    def opened(path, url=service.url, width=1280, wait=True):
        contexts.append(browser.new_context(viewport={"width": width, "height": 800}))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "console",
            lambda line: "status of 4" in line.text or "net::" in line.text or faults.append(line.text),
        )
        page.on(
            "request",
            lambda asked: asked.url.removeprefix("blob:").startswith(url) or faults.append(asked.url),
        )
        page.goto(url + path)
        if wait:
            settle(page)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not faults
