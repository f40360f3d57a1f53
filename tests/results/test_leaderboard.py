import pytest
from scipy import stats

from boards import FAIR, POOR, UNFAIR, board, counts
from fairbench.api import Results
from fairbench.reports import findings
from fairbench.results.across import compare
from fairbench.results.frontier import frontier
from fairbench.results.leaderboard import rank_boards
from helpers import figures


def test_ranking_ties_and_the_comparison_with_hardt():
    better = [(0.1, 0.1), (0.1, 0.1)]
    results = Results(
        [board({"unconstrained": [UNFAIR], "hardt": [FAIR], "twin": [FAIR], "new": [better], "new too": [better]})]
    )
    rows = figures(results)
    assert {name for name, row in rows.items() if row["rank"] in (1, 2)} == {"new", "new too"}
    assert [row["close_to_leader"] for row in rows.values()] == [False, True, False, False, False, False]
    assert rows["constant"]["rank"] is None
    answers = {name: rows[name]["versus_hardt"] for name in ("new", "twin", "unconstrained", "hardt")}
    assert answers == {"new": "better", "twin": "not distinguished", "unconstrained": "worse", "hardt": None}
    assert "cannot be told from the leader" in findings.verdict(results.leaderboards[0])


def test_a_linear_method_is_compared_with_hardt_on_the_linear_model():
    boosted = board({"hardt": [[(0.1, 0.1)] * 2], "linear": [FAIR]}, model="boosting")
    assert rank_boards([boosted])[0].find("linear").versus_hardt is None
    assert rank_boards([boosted, board({"hardt": [POOR]})])[0].find("linear").versus_hardt == "better"


def test_selection_and_frontier_ignore_the_test_figures():
    misleading = board({"method": [UNFAIR, FAIR]}, tests={"method": [FAIR, POOR]}, noise=0)
    assert figures(Results([misleading]))["method"]["accuracy"] == pytest.approx(0.7)
    points = frontier(misleading.series[1])
    assert (points[0].score, points[-1].score) == pytest.approx((0.8, 0.7))


def test_a_budget_reselects_and_says_where_it_is_not_met():
    results = Results([board({"tunable": [UNFAIR, POOR], "stuck": [UNFAIR]})])
    assert figures(results.within(0.25))["tunable"]["strength"] == 0
    rows = figures(results.within(0.05))
    assert (rows["tunable"]["strength"], rows["tunable"]["rank"], rows["tunable"]["repeats_within_budget"]) == (
        1,
        1,
        10,
    )
    assert (rows["stuck"]["rank"], rows["stuck"]["unranked_because"]) == (None, "budget not met")
    assert "budget not met in 10 of 10" in results.within(0.05).render()


def test_a_nearly_constant_method_is_marked_and_never_wins():
    (table,) = rank_boards([board({"lazy": [[(0.01, 0.98)] * 2], "wide": [[(0.5, 0.1), (0.1, 0.5)]]})])
    assert (table.find("lazy").rank, table.find("lazy").unranked_because) == (None, "nearly constant")
    assert table.winner is None
    assert findings.verdict(table).startswith("No winner: no ranked method beats always answering")


def test_a_lead_over_the_constant_within_noise_names_no_winner():
    (table,) = rank_boards([board({"lucky": [[(0.45, 0.45)] * 2]}, repeats=3, noise=0.015)])
    assert table.ranked[0].losses.mean() < 0.5
    assert table.winner is None


def test_more_repeats_are_suggested_only_where_they_would_help():
    def advice(*rival_errors):
        both = board({"a": [FAIR], "b": [FAIR]}, repeats=3, noise=0)
        for outcome, error in zip(both.series[2].stored, rival_errors, strict=True):
            outcome.candidates[0].test = counts([(error, error)] * 2)
        return next(findings.remarks(rank_boards([both])[0]))

    assert "--repeats 10 tells b" in advice(0.215, 0.225, 0.235)
    assert "unlikely" in advice(0.19, 0.205, 0.22)


@pytest.mark.parametrize(("favourable", "expected"), [("default", {"down"}), ("repaid", {"up"}), (None, set())])
def test_levelling_down_depends_on_which_outcome_is_favourable(favourable, expected):
    methods = {
        "unconstrained": [UNFAIR],
        "down": [[(0.09, 0.31)] * 2],
        "up": [[(0.21, 0.09)] * 2],
        "both": [[(0.15, 0.2)] * 2],
    }
    rows = figures(Results([board(methods, favourable=favourable, noise=0)]))
    assert {name for name, row in rows.items() if row["levels_down"]} == expected
    assert (rows["both"]["disparate_impact"] is None) == (favourable is None)


def test_ranks_across_data_sets():
    levels = [(0.1, 0.2, 0.3), (0.1, 0.3, 0.2), (0.1, 0.2, 0.3), (0.2, 0.1, 0.3)]
    boards = [
        board({name: [[(rate, rate)] * 2] for name, rate in zip("abc", rates, strict=True)}, name=f"set {place}")
        for place, rates in enumerate(levels)
    ]
    (comparison,) = compare(rank_boards(boards))
    assert (comparison.methods, comparison.mean_ranks.tolist()) == (["a", "b", "c"], [1.25, 2.0, 2.75])
    assert comparison.friedman_p == pytest.approx(stats.friedmanchisquare(*zip(*levels, strict=True)).pvalue)
