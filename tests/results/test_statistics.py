import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from fairbench.inference import statistics

HOLDOUT = statistics.OverSplits(0.3)


def test_holm_equals_statsmodels():
    p_values = [0.01, 0.04, 0.03, 0.005, 0.6, 0.03, 0.9]
    np.testing.assert_allclose(statistics.holm(p_values), multipletests(p_values, method="holm")[1])


@pytest.mark.parametrize("size", [1, 2, 41, 4000])
def test_quantiles_equal_numpys(size):
    values, shares = np.random.default_rng(size).normal(size=size), (0, 0.025, 0.5, 0.9987, 1)
    np.testing.assert_allclose(statistics.quantiles(values, *shares), np.quantile(values, shares))
    assert np.isnan(statistics.quantiles(np.append(np.nan, values), *shares)).all()


@pytest.mark.parametrize(("size", "tolerance"), [(11, 1e-12), (16, 0.003)])
def test_the_test_over_data_sets_is_scipys_permutation_test_and_the_interval_inverts_it(size, tolerance):
    rng = np.random.default_rng(size)
    values, paired = np.exp(rng.normal(size=size)) * rng.normal(0.8, size=size), statistics.OverDataSets()
    exact = stats.permutation_test([values], np.mean, permutation_type="samples", n_resamples=np.inf)
    assert paired.p_value(values) == pytest.approx(exact.pvalue, abs=tolerance)
    found = paired.estimate(values)
    for end, outward in ((found.low, -1e-9), (found.high, 1e-9)):
        assert paired.p_value(values - end - outward) <= 0.05 < paired.p_value(values - end + outward)


def test_over_data_sets_of_unlike_scale_real_differences_are_found_and_the_best_is_kept():
    """Ten methods are equal and ten are worse by three times the noise, on eleven data sets."""
    rng, paired, found, lost = np.random.default_rng(0), statistics.OverDataSets(), [], []
    for _ in range(300):
        losses = np.exp(rng.normal(size=11)) * (rng.normal(size=(20, 11)) + 3 * (np.arange(20) >= 10)[:, None])
        behind = losses - losses[losses.mean(axis=1).argmin()]
        lost.append(paired.p_value(behind[0]) / 2 < 0.05 / 19)
        found.append([test.p_value(behind[-1]) / 2 < 0.05 / 19 for test in (paired, statistics.OverSplits(0))])
    by_signs, by_t = np.mean(found, axis=0)
    assert np.mean(lost) < 0.05 and by_signs > 0.95 and by_t < 0.35


def test_intervals_and_tests_are_the_t_test_with_nadeau_and_bengios_variance():
    values = np.array([0.31, 0.35, 0.28, 0.33, 0.30])
    widening = np.sqrt(1 + 5 * 3 / 7)
    plain = stats.ttest_1samp(values, 0.25)
    figure = HOLDOUT.estimate(values)
    assert figure.high - figure.mean == pytest.approx(widening * (plain.confidence_interval().high - values.mean()))
    assert HOLDOUT.p_value(values - 0.25) == pytest.approx(2 * stats.t.sf(plain.statistic / widening, 4))
    assert HOLDOUT.estimate(values - 0.28).within(0, 1).low == 0
    assert HOLDOUT.estimate(values + 0.65).within(0, 1).high == 1
    assert np.isnan(HOLDOUT.estimate(values[:1]).low)


def simulated_losses(rng, error_rates, repeats):
    """Each method errs on its own random rows of one data set, and is scored on overlapping test sets."""
    wrong = rng.random((len(error_rates), 1000)) < np.array(error_rates)[:, None]
    return np.array([wrong[:, rng.permutation(1000)[:300]].mean(axis=1) for _ in range(repeats)]).T


@pytest.mark.parametrize(("methods", "repeats"), [(2, 5), (5, 5), (10, 10)])
def test_equally_good_methods_are_rarely_told_apart(methods, repeats):
    rng = np.random.default_rng(0)
    runs = [simulated_losses(rng, [0.2] * methods, repeats) for _ in range(1000)]
    assert np.mean([min(HOLDOUT.against_leader(losses)) < 0.05 for losses in runs]) <= 0.06
    # The simulation can fail: a test that ignores the overlap finds differences far too often.
    assert np.mean([stats.ttest_rel(*losses[:2]).pvalue < 0.05 for losses in runs[:300]]) > 0.12


def test_a_clearly_worse_method_is_found():
    rng = np.random.default_rng(0)
    found = [HOLDOUT.against_leader(simulated_losses(rng, [0.2] * 5 + [0.35], 10))[-1] < 0.05 for _ in range(200)]
    assert np.mean(found) > 0.95


def test_intervals_cover_the_true_rate():
    rng = np.random.default_rng(0)
    figures = [HOLDOUT.estimate(simulated_losses(rng, [0.2], 5)[0]) for _ in range(1000)]
    assert 0.93 < np.mean([figure.low <= 0.2 <= figure.high for figure in figures]) < 0.97


@pytest.mark.parametrize(("rate", "sizes"), [(0.5, [66, 24]), (0.1, [5000, 300, 40, 3]), (0.0, [10, 10])])
def test_the_noise_floor_matches_simulation(rate, sizes):
    drawn = np.random.default_rng(0).binomial(sizes, rate, size=(200_000, len(sizes))) / sizes
    assert statistics.noise_floor(rate, np.array(sizes)) == pytest.approx(np.ptp(drawn, axis=1).mean(), rel=0.01)
