import shutil

import pytest


@pytest.fixture(scope="module")  # While it lives, its event loop is in the way of tests that run their own.
def browser():
    api = pytest.importorskip("playwright.sync_api")
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if chromium is None:
        pytest.skip("needs chromium on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page offline, in a new tab. The test fails if the page complains, or asks for anything but itself."""
    path, trouble, contexts = tmp_path / "report.html", [], []

    def open_page(html, address="", **options):
        contexts.append(browser.new_context(offline=True, **{"viewport": {"width": 1280, "height": 800}} | options))
        page = contexts[-1].new_page()
        page.set_default_timeout(10_000)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error.message))
        page.on("request", lambda request: request.url.split("#")[0] == path.as_uri() or trouble.append(request.url))
        path.write_bytes(html.encode())
        page.goto(path.as_uri() + address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not trouble
