import numpy as np
import pytest
from sklearn.metrics import r2_score

from qenc_cli.statistics import Design, RowResults, difference, score

FIXED = Design(balanced=False, fixed_test=True)


def results(y, predicted):
    rows = np.arange(len(y))
    return RowResults(0 * rows, rows, (y - predicted) ** 2, y, squared_errors=True)


def test_the_score_is_r_squared_and_its_interval_has_the_normal_theorys_width():
    signal, error = np.random.default_rng(0).normal(size=(2, 20_000))
    y = 1e9 * (2 * signal + error)
    measured = score(results(y, 2e9 * signal), FIXED)
    assert measured.mean == pytest.approx(r2_score(y, 2e9 * signal))
    # The standard error is 2 R (1 − R²) / √n, with R² = 0.8.
    expected = 2 * 1.96 * 2 * 0.8**0.5 * 0.2 / 20_000**0.5
    assert np.ptp(measured.interval) == pytest.approx(expected, rel=0.05)


def test_scores_and_differences_may_lie_far_below_zero():
    y = np.random.default_rng(0).normal(size=200)
    low, high = score(results(y, y + 3), FIXED).interval
    assert low < r2_score(y, y + 3) < high < -5
    change = difference(results(y, y + 3), results(y, y), FIXED)
    assert change.is_clear and change.interval[1] < -5


def test_one_huge_error_is_no_clear_difference():
    y, error = np.random.default_rng(0).normal(size=(2, 200))
    wild = y + error + 100 * (np.arange(200) == 0)
    assert not difference(results(y, wild), results(y, y + error), FIXED).is_clear


def test_a_perfect_fit_and_equal_labels_have_finite_intervals():
    y = np.arange(20.0)
    assert score(results(y, y), FIXED).interval == (1, 1)
    assert np.isfinite(score(results(0 * y, y), FIXED).interval).all()
