"""The lender's page, on a screen and on paper."""

import re
import subprocess
from datetime import date

import pytest
from playwright.sync_api import sync_playwright

from helpers import require_program
from lenders import search

pytestmark = pytest.mark.xdist_group("site")


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    results = search("can be bettered", 1, methods=["unconstrained", "zafar", "penalized-sd", "reweighing"])
    return results.report(tmp_path_factory.mktemp("page")).as_uri()


@pytest.fixture
def page(address):
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--no-proxy-server"]
        browser = playwright.chromium.launch(executable_path=require_program("chromium"), args=flags)
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.goto(address)
        yield page


def cells(rows):
    return [[text.split("\n")[0].strip() for text in row.locator("th, td").all_inner_texts()] for row in rows.all()]


def test_the_answers_figures_are_those_of_the_offered_models_rows(page):
    answer = {line[0]: line[2] for line in cells(page.locator(".answer tbody tr"))}
    groups = cells(page.locator("table.groups:visible").first.locator("tr.featured"))
    ((name, _, accuracy, rate, _, ratio, *_),) = cells(page.locator("table.ranking:visible tr.featured"))
    assert {f'{group}, given "approve"': share for _, group, share, *_ in groups}.items() <= answer.items() and groups
    assert answer["Accuracy: decisions that matched the outcome"] == f"{float(accuracy):.1%}"
    assert answer['Everyone, given "approve"'] == f"{float(rate):.1%}"
    assert float(answer["Lowest share over the highest, by race"]) == pytest.approx(float(ratio), abs=0.0051)
    assert page.locator(f".plot [data-tip][data-method='{name}']").count() == 1
    assert f"--method {name.removesuffix(' (offered)')} --max-loss" in page.locator(".answer code").inner_text()


def test_the_first_screen_is_plain_and_a_phone_keeps_the_groups_name_in_view(page):
    first = page.locator("header").inner_text() + page.locator("#search").inner_text()
    assert not re.search("objective|AUC|the group [AB]", first) and not page.locator(".answer button").count()
    assert page.locator("#leaderboard").bounding_box()["y"] > 800
    page.set_viewport_size({"width": 390, "height": 750})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    table = page.locator("table.groups:visible").first
    table.evaluate("table => table.parentElement.scrollLeft = 1000")
    method, group = (table.locator("tbody tr").first.locator("th, td").nth(place).bounding_box() for place in (0, 1))
    assert table.evaluate("table => table.parentElement.scrollLeft") > 0
    assert method["x"] + method["width"] - 1 <= group["x"] < group["x"] + group["width"] < 390


def test_the_printed_page_is_a_record_of_the_search(page, tmp_path):
    page.pdf(path=tmp_path / "record.pdf", format="A4")
    printed = subprocess.check_output(
        [require_program("pdftotext"), "-layout", tmp_path / "record.pdf", "-"], text=True
    )
    pages, text = printed.rstrip("\f").split("\f"), " ".join(printed.split())
    assert re.search(rf"Searched on {date.today().year}-\d\d-\d\d", text) and "The splits chose the strengths" in text
    assert len(re.findall("(?:offered|passes|fails|undecided): ", text)) == 8
    assert len(pages) > 2 and all("demographic parity" in each and f"of {len(pages)}" in each for each in pages)
    assert text.count("A positive coefficient pushes") == page.locator("#coefficients details").count() > 1
    assert all("four fifths" in each for each in pages if re.search(r"  B +\d+\.\d% ", each))
