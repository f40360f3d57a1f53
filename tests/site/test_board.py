"""The page of one leaderboard."""

import csv

import pytest

import fairbench
from boards import board
from browsing import MARKUP, METHODS, PHONE, column, downloaded, emulate, in_one_browser, right_edge, sort_by
from fairbench.api.results import Results
from helpers import LOANS, loans, typeset

pytestmark = pytest.mark.xdist_group("site")


def set_budget(page, steps):
    for _ in range(steps):
        page.locator("#budget").press("ArrowRight")


@pytest.fixture
def page(page):
    page.goto("one/")
    return page


def test_the_finding_comes_first_and_names_stay_text_also_from_disk(page, root):
    page.goto((root / "project" / "one" / "index.html").as_uri())
    assert page.locator(".finding:visible").inner_text().startswith("hardt is best")
    assert column(page, "method") == ["hardt", MARKUP, "unconstrained", "constant"]
    assert page.locator("img").count() == 0
    assert "</script>" in page.locator(".plot").text_content()
    for link in page.locator("a[href]:not([href^='#'])").all():
        assert (root / "project" / "one" / link.get_attribute("href")).stat().st_size > 30
    set_budget(page, 1)
    assert "budget=0.2" in page.url


def test_tables_sort_both_ways(page):
    sort_by(page, "accuracy")
    assert column(page, "method") == ["constant", MARKUP, "hardt", "unconstrained"]
    sort_by(page, "accuracy")
    assert column(page, "method") == ["unconstrained", "hardt", MARKUP, "constant"]


def test_the_budget_reselects_keeps_the_sort_and_survives_a_reload(page):
    sort_by(page, "accuracy")
    set_budget(page, 1)
    assert column(page, "strength")[column(page, "method").index("hardt")] == "0"
    set_budget(page, 2)
    for _ in range(2):
        assert page.locator("#budget").get_attribute("aria-valuetext") == page.locator("output").inner_text() == "0.05"
        assert column(page, "method") == ["constant", MARKUP, "hardt", "unconstrained"]
        assert column(page, "strength")[2] == "1"
        assert "budget not met" in page.locator("table.ranking:visible tr", has_text="unconstrained").inner_text()
        assert "0.05" in page.locator("#groups h2:visible").inner_text()
        page.goto(page.url)


def test_on_a_phone_figures_stand_beside_the_names(page):
    page.set_viewport_size(PHONE)
    set_budget(page, 3)
    frame = page.locator(".table:has(table.ranking):visible")
    assert frame.locator(".swipe").is_visible() and page.evaluate("document.documentElement.scrollWidth") <= 390
    frame.locator(".scroll").evaluate("box => box.scrollLeft = 150")
    name = frame.locator("tbody th", has_text="unconstrained")
    assert name.bounding_box()["x"] >= 0 and right_edge(name) < 160
    assert page.locator("#groups .swipe:visible").count() == 1


def test_a_long_group_name_leaves_room_for_the_figures_on_screen_and_on_paper(page):
    assert (
        right_edge(page.locator("table.groups:visible")) <= 1280 and not page.locator("#groups .swipe:visible").count()
    )
    for site in ("one/", "many/"):
        page.goto(site)
        emulate(page, "print", media="print")
        page.set_viewport_size({"width": 703, "height": 1000})  # A4 less its margins
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert max(map(right_edge, page.locator("table:visible").all())) <= 704


def test_going_back_keeps_the_address_and_the_table_in_step_and_the_key_stays(page):
    set_budget(page, 3)
    page.get_by_role("link", name="Trade-offs").click()
    set_budget(page, 2)
    assert "budget=0.02" in page.url
    page.evaluate("history.back()")
    page.wait_for_function("document.querySelector('output').value === '0.05'")
    assert "budget=0.05" in page.evaluate("location.search") and "0.05" in page.locator(".finding:visible").inner_text()
    assert all(words in page.locator(".key:visible").inner_text() for words in ("~: shares the lead", "is unsettled"))


def test_downloads_hold_numbers_in_the_order_shown_and_a_table_that_compiles(page, downloads, tmp_path):
    set_budget(page, 3)
    sort_by(page, "accuracy")
    frame = page.locator(".table:has(table.ranking):visible")
    texts = {title: downloaded(page, frame.get_by_role("button", name=title), downloads) for title in ("CSV", "LaTeX")}
    rows = list(csv.DictReader(texts["CSV"].splitlines()))
    assert [row["method"] for row in rows] == ["constant", f"'{MARKUP}", "hardt", "unconstrained"]
    for row, shown in zip(rows, column(page, "accuracy"), strict=True):
        assert float(row["accuracy low"]) <= float(row["accuracy"]) == pytest.approx(float(shown), abs=0.0005)
    assert frame.get_attribute("data-name").endswith(
        "equalized-odds-logistic-base-model-aware-with-gaps-of-at-most-0.05"
    )
    (printed,), log = typeset(texts["LaTeX"], tmp_path)
    assert "Table 1:" in printed and "$a$" in printed and "Overfull" not in log
    assert page.request.get("one/references.bib").text().count("@misc") == 4


def test_the_plots_details_are_reached_by_keyboard(page):
    page.locator("#leaderboard .downloads:visible button").last.focus()
    page.keyboard.press("Tab")
    assert page.locator("#tip").inner_text().startswith("hardt\naccuracy")
    page.keyboard.press("Escape")
    assert page.locator("#tip").is_hidden()


@in_one_browser
def test_skipped_methods_take_one_line_and_no_page_gives_a_command_for_blind_models(page):
    page.goto("many/a-equalized_odds-logistic.html")
    assert "--blind" not in page.locator("body").inner_text()
    page.get_by_role("link", name="See the models that do without the group").click()
    assert "unconstrained" not in column(page, "method")
    assert page.locator("li:visible", has_text="unconstrained: skipped").count() == 1


def test_pdf_figures_are_written_on_request(root, tmp_path):
    assert not list(root.rglob("*.pdf"))
    Results([board(METHODS)]).report(tmp_path, pdf=True)
    assert (tmp_path / "figures" / "loans-equalized_odds-logistic.pdf").read_bytes().startswith(b"%PDF")


def test_no_invisible_control_takes_focus(page):
    for _ in range(60):
        page.keyboard.press("Tab")
        assert (
            page.evaluate("(({width, height}) => width * height)(document.activeElement.getBoundingClientRect())") > 50
        )


def test_it_follows_the_readers_dark_mode(page):
    def brightness(part):
        colour = page.locator("tbody td").first.evaluate(f"cell => getComputedStyle(cell).{part}")
        return sum(map(int, colour[4:-1].split(","))) / 3

    assert brightness("backgroundColor") > 200 > 60 > brightness("color")
    emulate(page, "dark", color_scheme="dark")
    assert brightness("color") > 200 > 60 > brightness("backgroundColor")


def test_points_show_details_on_hover_and_the_named_method_stands_out(page):
    point = page.locator(".plot [data-method=hardt][data-tip]")
    point.scroll_into_view_if_needed()
    page.wait_for_timeout(200)
    point.hover()
    assert "accuracy 80." in page.locator("#tip").inner_text() or "accuracy 79.9" in page.locator("#tip").inner_text()
    weights = {
        name: page.locator(f".plot [data-method={name}] text").evaluate("text => getComputedStyle(text).fontWeight")
        for name in ("hardt", "unconstrained")
    }
    assert weights == {"hardt": "400", "unconstrained": "700"}


def test_no_row_of_the_data_reaches_the_folder_or_the_site(tmp_path):
    frame = loans().assign(name=[f"Borrower{row}" for row in range(600)])
    results = fairbench.run(frame, **LOANS, methods="hardt", repeats=2, jobs=1, out=tmp_path, quiet=True)
    results.report(tmp_path / "site")
    written = "".join(path.read_text(errors="replace") for path in tmp_path.rglob("*") if path.is_file())
    assert results.boards[0].record.summary.fingerprint in written
    assert not [text for text in ("Borrower", "Málaga", *frame.income.map("{:.2f}".format)[:50]) if text in written]
