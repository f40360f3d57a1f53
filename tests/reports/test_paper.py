import pytest

import fairbench
from fairbench.paper.page import AVD, BOTH, PUBLISHED, SD, SHOWN, write_page
from helpers import CRITERIA, ROOT, require_files

pytestmark = pytest.mark.xdist_group("paper")

FOUR_DECIMALS = {
    ("paper-compas", AVD): (0.6549, 0.0231, 0.0399),
    ("paper-compas", SD): (0.6617, 0.0275, 0.0307),
    ("paper-compas", "unconstrained"): (0.6723, 0.2030, 0.3008),
    ("paper-adult", AVD): (0.7768, 0.0060, 0.0414),
    ("paper-adult", SD): (0.7833, 0.0066, 0.0940),
    ("paper-adult", "unconstrained"): (0.8009, 0.0877, 0.3985),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    require_files("compas", "admissions")
    return fairbench.run_suite(ROOT / "runs" / "paper.toml", out=tmp_path_factory.mktemp("paper"), jobs=1, quiet=True)


@pytest.fixture(scope="module")
def table(results):
    return results.to_frame().set_index(["dataset", "criterion", "method"])[list(SHOWN)].sort_index()


def test_the_authors_logged_means(table):
    for (dataset, method), expected in FOUR_DECIMALS.items():
        assert table.loc[dataset, BOTH, method].tolist() == pytest.approx(expected, abs=0.0005)


def test_every_printed_cell_of_their_own_methods(table):
    for (dataset, criterion), methods in PUBLISHED.items():
        for method in (AVD, SD, "unconstrained"):
            accuracy, *gaps = table.loc[dataset, criterion, method]
            assert accuracy == pytest.approx(methods[method][0], abs=0.003)
            assert gaps == pytest.approx(methods[method][1:], abs=0.012)


@pytest.mark.parametrize("method", ["zafar", "zafar-baseline", "hardt"])
@pytest.mark.parametrize("criterion", ["fpr", "fnr", BOTH])
def test_the_quoted_methods_halve_their_gaps_on_compas(table, method, criterion):
    ours, plain = table.loc["paper-compas", criterion, method], table.loc["paper-compas", criterion, "unconstrained"]
    assert ours.accuracy >= 0.63
    assert all(ours[f"{rate}_gap"] <= plain[f"{rate}_gap"] / 2 for rate in CRITERIA[criterion])


def test_the_toy_distribution(table):
    toy = table.loc["toy", BOTH]
    expected = {"unconstrained": 0.91, SD: 0.80, "hardt-on-decisions": 0.50, "hardt": 0.80}
    assert toy.accuracy[list(expected)].tolist() == pytest.approx(list(expected.values()), abs=0.01)
    assert toy.loc["unconstrained"].tolist()[1:] == [1, 1]
    assert toy.loc[[SD, "hardt"], ["fpr_gap", "fnr_gap"]].max(axis=None) < 0.06


def test_the_docs_page_is_current(results, tmp_path):
    page = write_page(results.leaderboards, tmp_path).read_text()
    assert "unexplained" not in page
    assert len(list(tmp_path.glob("figures/*.svg"))) == 5

    def own_rows(text):  # the quoted methods' last digit may depend on the processor
        return [line for line in text.splitlines() if "zafar" not in line and "hardt" not in line]

    assert own_rows(page) == own_rows((ROOT / "docs" / "paper.md").read_text())
