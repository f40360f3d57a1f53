import csv
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import sync_playwright

import fairbench
from boards import FAIR, POOR, UNFAIR, board, together
from fairbench.api import Results
from helpers import LOANS, loans, require_program

pytestmark = pytest.mark.xdist_group("site")
MARKUP = '=</script><img src=x onerror="document.title=1">$a$'
METHODS = {"unconstrained": [UNFAIR], "hardt": [UNFAIR, FAIR], MARKUP: [POOR]}
PHONE = {"width": 390, "height": 750}


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("pages")
    single = board(METHODS, name=MARKUP)
    single.record.summary.groups[0].name = "A very long name for a group " * 3 + "x" * 23
    Results([single]).against("unconstrained").report(root / "project" / "one")
    boards = [board(METHODS, name=name, blind=blind) for name in ("a", "A", "../b") for blind in (False, True)]
    Results(together(*boards)).report(root / "project" / "many")
    return root


@pytest.fixture(scope="module")
def address(root):
    """Served from a sub-path, as GitHub Pages serves a project's site."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=root)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/project/"
        server.shutdown()


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, downloads):
    """Debian's builds, kept from calling home. Playwright drives a stock Firefox over WebDriver BiDi."""
    with sync_playwright() as playwright:
        if request.param == "chromium":
            flags = ["--disable-background-networking", "--disable-component-update", "--no-proxy-server"]
            yield playwright.chromium.launch(
                executable_path=require_program("chromium"), args=flags, downloads_path=downloads
            )
        else:
            yield playwright.firefox.launch(
                channel="moz-firefox",
                executable_path=require_program("firefox-esr"),
                downloads_path=downloads,
                firefox_user_prefs={"network.dns.disabled": True, "network.proxy.type": 0},
            )


@pytest.fixture
def page(browser, address):
    page = browser.new_page(base_url=address, viewport={"width": 1280, "height": 720})
    problems = []
    page.on("pageerror", lambda error: problems.append(error))
    page.on(
        "request", lambda request: request.url.startswith((address, "file:", "blob:")) or problems.append(request.url)
    )
    page.on("response", lambda response: response.status < 400 or problems.append(response.url))
    page.goto("one/")
    yield page
    page.close()
    assert not problems


def column(page, title):
    table = page.locator("table.ranking:visible")
    place = table.get_by_role("columnheader", name=title, exact=True).evaluate("cell => cell.cellIndex") + 1
    return [text.split("\n")[0].strip() for text in table.locator(f"tbody tr > :nth-child({place})").all_inner_texts()]


def sort_by(page, title):
    page.locator("table.ranking:visible").get_by_role("button", name=title).click()


def set_budget(page, steps):
    for _ in range(steps):
        page.locator("#budget").press("ArrowRight")


def emulate(page, query, **media):
    """Firefox's protocol cannot emulate media, so there the rules under that query are switched on."""
    if page.context.browser.browser_type.name == "chromium":
        return page.emulate_media(**media)
    return page.evaluate(
        "query => [...document.styleSheets[0].cssRules].filter(rule => rule.media?.mediaText.includes(query))"
        ".forEach(rule => rule.media.mediaText = 'all')",
        query,
    )


def downloaded(page, button, folder):
    """Read from disk, as Firefox does not announce a download that a script made."""
    before = set(folder.iterdir())
    button.click()
    for _ in range(300):
        page.wait_for_timeout(100)
        new = [path for path in set(folder.iterdir()) - before if path.suffix not in (".part", ".crdownload")]
        if new and (text := new[0].read_text()):
            return text
    raise AssertionError("nothing was downloaded")


def right_edge(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"]


def test_the_finding_comes_first_and_names_stay_text_also_from_disk(page, root):
    page.goto((root / "project" / "one" / "index.html").as_uri())
    assert page.locator(".finding:visible").inner_text().startswith("hardt is best")
    assert column(page, "method") == ["hardt", MARKUP, "unconstrained", "constant"]
    assert page.locator("img").count() == 0
    assert "</script>" in page.locator(".plot.wide").text_content()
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


def test_tables_download_as_shown(page, downloads):
    set_budget(page, 3)
    sort_by(page, "accuracy")
    frame = page.locator(".table:has(table.ranking):visible")
    texts = {title: downloaded(page, frame.get_by_role("button", name=title), downloads) for title in ("CSV", "LaTeX")}
    rows = list(csv.DictReader(texts["CSV"].splitlines()))
    assert [row["method"].split(" (")[0] for row in rows] == ["constant", f"'{MARKUP}", "hardt", "unconstrained"]
    assert [row["accuracy"].split()[0] for row in rows] == column(page, "accuracy")
    assert r"\$a\$" in texts["LaTeX"] and texts["LaTeX"].count(r"\\") == 5
    assert page.request.get("one/references.bib").text().count("@misc") == 4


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
    point = page.locator(".plot.wide [data-method=hardt][data-tip]")
    point.scroll_into_view_if_needed()
    page.wait_for_timeout(200)
    point.hover()
    assert "accuracy 80." in page.locator("#tip").inner_text() or "accuracy 79.9" in page.locator("#tip").inner_text()
    weights = {
        name: page.locator(f".plot.wide [data-method={name}] text").evaluate(
            "text => getComputedStyle(text).fontWeight"
        )
        for name in ("hardt", "unconstrained")
    }
    assert weights == {"hardt": "400", "unconstrained": "700"}


def test_the_overview_answers_on_its_first_screen_and_leads_to_each_board(page, root):
    assert sorted(path.name for path in (root / "project").iterdir()) == ["many", "one"]
    page.goto("many/")
    assert page.locator(".advice h3").all_inner_texts() == [
        "Equalized odds, with the group",
        "Equalized odds, without the group",
    ]
    assert page.locator(".pick").all_inner_texts() == ["hardt", "hardt"]
    box = page.locator(".advice").bounding_box()
    assert box["y"] + box["height"] < 720
    page.set_viewport_size(PHONE)
    for name in ("a", "A", "../b"):
        page.goto("many/")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert right_edge(page.locator("table.boards td.name").first) <= 390
        page.get_by_role("link", name=name, exact=True).first.click()
        assert page.locator("h1").inner_text().startswith(name)


def test_the_overview_answers_each_criterion_before_it_turns_to_another_base_model(tmp_path):
    boards = [board(METHODS) for _ in range(3)]
    boards[0].model, boards[1].criterion = "boosting", fairbench.Criterion.of("demographic_parity")
    assert re.findall(r"<h3>(.*the group.*)</h3>", Results(boards).report(tmp_path).read_text()) == [
        "Equalized odds, with the group, on logistic",
        "Demographic parity, with the group, on logistic",
        "Equalized odds, with the group, on boosting",
    ]


def test_no_row_of_the_data_reaches_the_folder_or_the_site(tmp_path):
    frame = loans().assign(name=[f"Borrower{row}" for row in range(600)])
    results = fairbench.run(frame, **LOANS, methods="hardt", repeats=2, jobs=1, out=tmp_path, quiet=True)
    results.report(tmp_path / "site")
    written = "".join(path.read_text(errors="replace") for path in tmp_path.rglob("*") if path.is_file())
    assert results.boards[0].record.summary.fingerprint in written
    assert not [text for text in ("Borrower", "Málaga", *frame.income.map("{:.2f}".format)[:50]) if text in written]
