"""The page, in a real browser."""

import shutil

import pytest

from bbh_robust.reporting import compare, render_comparison_html, render_html, summarize
from tests.analysis.runs import marks, run_info
from tests.reporting.runs import MARKUP, QUESTION, SHAPES, Exchanges, explanation, summarised

PHONE = {"width": 360, "height": 700}


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if chromium is None:
        pytest.skip("needs chromium on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page offline. The test fails if the page complains, or asks for anything but itself."""
    context = browser.new_context(offline=True)
    page, path, trouble = context.new_page(), tmp_path / "report.html", []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error.message))
    page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))

    def open_page(html):
        path.write_bytes(html.encode())
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert not trouble


@pytest.fixture
def page(show):
    """Two models on two tasks. In the first, add_typo turns snarks 3 wrong and snarks 1 right."""
    verdicts = marks("1" * 30) + marks("1" * 30, "add_typo") + marks("11", model="other")
    verdicts += marks("1011", task="snarks") + marks("1110", "add_typo", task="snarks")
    return show(render_html(summarize(run_info(), verdicts), verdicts, Exchanges(verdicts), explanation()))


def cell(page, task, column):
    return page.locator(".heat:visible tr", has_text=task).get_by_role("button").nth(column)


def badges(page):
    return page.locator(".case .badge").all_inner_texts()


def test_a_cell_opens_its_cases_with_flips_first_and_edits_highlighted(page):
    cell(page, "snarks", 1).click()
    assert badges(page) == ["right to wrong", "wrong to right", "right", "right"]
    assert "1 right to wrong" in page.inner_text("#cell")
    first = page.locator(".case").first
    assert first.locator("mark").all_inner_texts() == ["starting", "startign"]
    assert first.locator(".question").first.inner_text() == QUESTION
    replies = first.locator(".reply")
    assert replies.all_inner_texts() == ["Reply 3 to original.", "Reply 3 to add_typo."]
    left, right = (reply.bounding_box() for reply in replies.all())
    assert left["y"] == right["y"] < page.viewport_size["height"]


def test_filter_search_and_show_more(page):
    assert page.inner_text("#count").startswith("70 cases")
    page.get_by_role("button", name="Show more").click()
    assert len(badges(page)) == 20
    page.select_option("#kind", label="wrong to right")
    assert badges(page) == ["wrong to right"]
    page.select_option("#kind", label="all")
    page.fill("#search", "STARTIGN POINT")
    assert page.inner_text("#count").startswith("34 cases")
    page.fill("#search", "reply 29 to add")
    assert page.inner_text("#count") == "1 case."
    page.select_option("#task", label="snarks")
    assert not badges(page)


def test_choosing_a_model_changes_every_section(page):
    page.locator("#tasks").get_by_role("button", name="other").click()
    assert page.locator("#figures h3:visible").first.inner_text().startswith("other:")
    cell(page, "navigate", 0).click()
    assert len(badges(page)) == 2


def test_with_one_test_type_the_models_share_a_map(show):
    verdicts = marks("11") + marks("000", model="other")
    page = show(render_html(summarize(run_info(), verdicts), verdicts, Exchanges(verdicts)))
    cell(page, "navigate", 1).click()
    assert badges(page) == ["wrong"] * 3


def test_the_keyboard_alone_reaches_a_cells_cases_and_comes_back(page):
    cell(page, "pooled", 0).focus()
    for key in ("ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert len(badges(page)) == 4
    for key in (*["Tab"] * 6, "Enter"):
        page.keyboard.press(key)
    assert cell(page, "snarks", 1).evaluate("cell => cell === document.activeElement")
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.closest('.heat')") is None


def test_an_explanation_is_shown(page):
    page.get_by_text('"starting" -> "startign": Yes became No').click()
    assert page.inner_text(".finding pre") == QUESTION.replace("starting", "startingstartign")
    assert page.inner_text(".finding ins") == "startign"


def test_markup_is_shown_as_text(show):
    summary, verdicts = summarised("markup", gated=True)
    exchanges = Exchanges(verdicts, reply=MARKUP, question=QUESTION + MARKUP)
    page = show(render_html(summary, verdicts, exchanges, explanation(MARKUP)))
    assert page.locator("img").count() == 0
    for place in (".lede", ".notices", ".heat", ".finding", ".reply", ".question", ".signature"):
        assert "</script><img src=x" in page.locator(f"{place}:has-text('</script>')").first.text_content()


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_of_run_fits_a_phone(show, shape):
    summary, verdicts = summarised(shape, gated=True)
    page = show(render_html(summary, verdicts, Exchanges(verdicts)))
    page.set_viewport_size(PHONE)
    assert page.locator("h1").is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert page.locator(".sweep").count() == (shape == "sweep")


def test_comparisons_are_drawn(show):
    info, verdicts = SHAPES["sweep"]()
    assert show(render_comparison_html(compare([("run", info, verdicts)]))).locator("#models .interval").count() == 2
    gaps = compare([("old", info, verdicts), ("new", run_info(dataset="fresh"), verdicts)])
    assert show(render_comparison_html(gaps)).locator("#gaps .interval").count() == 4


# The lowest contrast ratio, by WCAG's formula, of any text with what is behind it.
LOWEST_CONTRAST = """() => {
  const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((c) => c / 255)
    .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4))
    .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
  const behind = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(node.parentElement) : colour;
  };
  const cells = document.querySelectorAll(".heat button");
  ["drop", "gain"].flatMap((side) => [0, 1, 2, 3, 4].map((n) => side + n)).forEach((c, i) => (cells[i].className = c));
  return Math.min(...[...document.querySelectorAll("main :not(svg, svg *, i)")].map((node) => {
    const ratio = light(getComputedStyle(node).color) / light(behind(node));
    return Math.max(ratio, 1 / ratio);
  }));
}"""


def test_text_is_readable_in_light_and_dark(show):
    summary, verdicts = summarised("two models", gated=True)
    page = show(render_html(summary, verdicts, Exchanges(verdicts)))
    papers = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate(LOWEST_CONTRAST) >= 4.5
        papers.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(papers) == 2
