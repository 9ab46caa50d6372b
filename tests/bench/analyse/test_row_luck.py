import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import binomtest, ttest_rel

from bench.analyse.row_luck import differ_beyond_luck, error_with_interval


def coverage(draw, truth, in_time=False, tries=200):
    rng = np.random.default_rng(0)
    errors = (draw(rng)[:, None] for _ in range(tries))
    found = (error_with_interval("rmse", each, np.zeros_like(each), in_time) for each in errors)
    return np.mean([each.low <= truth <= each.high for each in found])


def test_the_interval_covers_the_true_error_of_heavy_tailed_rows():
    assert 0.9 <= coverage(lambda rng: rng.laplace(size=50), 2**0.5) <= 0.99
    assert coverage(lambda rng: rng.lognormal(size=100), np.e) >= 0.9


def test_in_a_series_it_allows_for_neighbours_that_err_alike():
    def draw(rng):
        return lfilter([0.6], [1, -0.8], rng.normal(size=150))[50:]

    assert coverage(draw, 1, tries=100) < 0.8 < 0.88 <= coverage(draw, 1, in_time=True)


@pytest.mark.parametrize("wrong", [0, 30])
def test_an_error_rate_has_wilsons_interval(wrong):
    actual = np.eye(2)[np.zeros(300, int)]
    found = error_with_interval("error_rate", np.eye(2)[(np.arange(300) < wrong) * 1], actual)
    assert found == pytest.approx((wrong / 300, *binomtest(wrong, 300).proportion_ci(method="wilson")), abs=0.001)


def test_too_few_rows_or_no_error_give_no_interval():
    assert np.isnan(error_with_interval("rmse", np.ones((4, 1)), np.zeros((4, 1))).low)
    assert error_with_interval("rmse", np.ones((9, 1)), np.ones((9, 1))).value == 0


def test_a_gap_between_predictors_is_judged_as_scipys_paired_test_does():
    rng, found = np.random.default_rng(0), []
    for lead in np.linspace(1, 2, 30):
        actual, one, other = rng.normal(size=(3, 50, 1)) * np.array([1, 0.5, 0.5 * lead])[:, None, None]
        found.append(differ_beyond_luck("rmse", one, other, actual))
        assert found[-1] == (ttest_rel((one - actual) ** 2, (other - actual) ** 2).pvalue.item() < 0.05)
    assert 5 < sum(found) < 25


def test_neighbours_that_err_alike_seldom_pass_for_a_gap():
    errors = lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=(600, 2, 400, 1)), axis=2)
    gaps = [[differ_beyond_luck("rmse", *each, np.zeros((400, 1)), flag) for flag in (True, False)] for each in errors]
    in_blocks, by_row = np.mean(gaps, axis=0)
    assert in_blocks < 0.1 < 0.25 < by_row
