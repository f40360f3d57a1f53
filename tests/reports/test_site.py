import pytest
from playwright.sync_api import sync_playwright

import fairbench
from boards import FAIR, POOR, UNFAIR, board
from fairbench.api import Results
from helpers import LOANS, loans, require_program

MARKUP = '</script><img src=x onerror="document.title=1">$a$'
METHODS = {"unconstrained": [UNFAIR], "hardt": [UNFAIR, FAIR], MARKUP: [POOR]}


@pytest.fixture(scope="module")
def browser():
    flags = ["--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=require_program("chromium"), args=flags)


@pytest.fixture
def page(browser):
    page = browser.new_page(offline=True)
    problems = []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("requestfailed", lambda request: problems.append(request.url))
    yield page
    assert not problems


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return Results([board(METHODS, name=MARKUP)]).report(tmp_path_factory.mktemp("site"))


def column(page, place):
    return [
        text.split("\n")[0]
        for text in page.locator(f"table.ranking:visible tbody tr > :nth-child({place})").all_inner_texts()
    ]


def test_the_finding_comes_first_and_names_stay_text(page, site):
    page.goto(site.as_uri())
    assert page.locator(".finding:visible").inner_text().startswith("hardt leads")
    assert column(page, 2) == ["hardt", MARKUP, "unconstrained", "constant"]
    assert page.locator("img").count() == 0
    assert "</script>" in page.locator(".plot.wide").text_content()
    for link in page.locator("a[href]:not([href^='#'])").all():
        assert (site.parent / link.get_attribute("href")).stat().st_size > 500


def test_tables_sort_both_ways(page, site):
    page.goto(site.as_uri())
    header = page.locator("table.ranking:visible").get_by_role("button", name="accuracy")
    header.click()
    assert column(page, 2) == ["constant", MARKUP, "hardt", "unconstrained"]
    header.click()
    assert column(page, 2) == ["unconstrained", "hardt", MARKUP, "constant"]


def test_the_budget_reselects(page, site):
    page.goto(site.as_uri())
    page.locator("#budget").press("ArrowRight")
    assert page.locator("output:visible").inner_text() == "0.3"
    assert column(page, 10)[column(page, 2).index("hardt")] == "0"
    page.locator("#budget").press("End")
    assert column(page, 10)[column(page, 2).index("hardt")] == "1"
    assert "budget not met" in page.locator("table.ranking:visible tr", has_text="unconstrained").inner_text()


def test_points_show_details_on_hover(page, site):
    page.goto(site.as_uri())
    point = page.locator(".plot.wide [data-method=hardt][data-tip*=entry]")
    point.scroll_into_view_if_needed()
    page.wait_for_timeout(200)
    point.hover()
    assert "accuracy 80." in page.locator("#tip").inner_text()


def test_the_overview_leads_to_each_board_and_fits_a_phone(page, tmp_path):
    index = Results([board(METHODS, name=name) for name in ("a", "A", "../b")]).report(tmp_path / "site")
    assert [path.name for path in tmp_path.iterdir()] == ["site"]
    page.set_viewport_size({"width": 360, "height": 700})
    for name in ("a", "A", "../b"):
        page.goto(index.as_uri())
        assert "critical difference" in page.locator(".plot:visible").text_content()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.get_by_role("link", name=name, exact=True).click()
        assert page.locator("h1").inner_text().startswith(name)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_no_row_of_the_data_reaches_the_folder_or_the_site(tmp_path):
    frame = loans().assign(name=[f"Borrower{row}" for row in range(600)])
    results = fairbench.run(frame, **LOANS, methods="hardt", repeats=2, jobs=1, out=tmp_path, quiet=True)
    results.report(tmp_path / "site")
    written = "".join(path.read_text(errors="replace") for path in tmp_path.rglob("*") if path.is_file())
    assert results.boards[0].record.summary.fingerprint in written
    assert not [text for text in ("Borrower", "Málaga", *frame.income.map("{:.2f}".format)[:50]) if text in written]
