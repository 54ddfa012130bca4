"""Scores and differences against SciPy and formulas."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.linalg import hadamard
from sklearn.metrics import balanced_accuracy_score

from qenc_cli.errors import InputError
from qenc_cli.statistics import Design, RowResults, difference, differences, score
from qenc_cli.statistics.max_t import max_t

FIXED = Design(balanced=False, fixed_test=True)
RESAMPLED = Design(balanced=False, fixed_test=False)


def results(values, label=None, group=None):
    """From values of shape (rows,) or (seeds, rows)."""
    values = np.atleast_2d(values).astype(float)
    seed, row = np.indices(values.shape).reshape(2, -1)
    label = row % 2 if label is None else label[row]
    return RowResults(seed, row, values.ravel(), label, None if group is None else group[row])


@pytest.mark.parametrize("right", [0, 3, 700, 1000], ids="{} of 1000".format)
def test_a_score_on_a_fixed_test_set_has_wilsons_interval(right):
    expected = stats.binomtest(right, 1000).proportion_ci(method="wilson")
    assert score(results(np.arange(1000) < right), FIXED).interval == pytest.approx(
        expected, abs=1e-4
    )


def test_rows_that_also_train_count_half():
    right = results(np.arange(400) < 300)
    assert score(right, RESAMPLED).effective_rows == pytest.approx(200, abs=1)


def test_a_balanced_score_is_scikit_learns_and_rests_on_the_rare_class():
    label = (np.arange(400) < 40).astype(int)
    right = np.where(label, np.arange(400) < 20, True)
    balanced = score(results(right, label), Design(balanced=True, fixed_test=True))
    expected = balanced_accuracy_score(label, np.where(right, label, 1 - label))
    assert balanced.mean == pytest.approx(expected)
    variance = balanced.mean * (1 - balanced.mean) / balanced.effective_rows
    assert variance == pytest.approx(stats.sem(right[:40]) ** 2 / 4)


@pytest.mark.parametrize("groups", [4, 30], ids="{} groups".format)
def test_grouped_rows_give_the_paired_t_interval_of_the_groups(groups):
    rng = np.random.default_rng(0)
    first, second = rng.uniform(0.4, 0.7, (2, groups))
    group = np.repeat(np.arange(groups), 500)
    paired = difference(*(results(side[group], group=group) for side in (first, second)), FIXED)
    expected = stats.ttest_rel(first, second)
    assert paired.interval == pytest.approx(expected.confidence_interval(), abs=5e-4)
    assert paired.p == pytest.approx(expected.pvalue, abs=0.01)


def test_groups_of_one_class_each_lose_a_degree_of_freedom_for_each_class():
    group = np.repeat(np.arange(6), 50)
    grouped = results(np.linspace(0.3, 0.9, 6)[group], group % 2, group)
    assert score(grouped, Design(balanced=True, fixed_test=True)).freedom == pytest.approx(4)


def test_a_single_group_shows_nothing():
    group = np.zeros(100)
    right = results(np.ones(100), group=group)
    assert difference(right, results(np.zeros(100), group=group), FIXED).p > 0.5


def test_a_perfect_score_is_only_as_sure_as_its_groups_are_many():
    low, high = score(results(np.ones(600), group=np.arange(600) % 30), FIXED).interval
    assert (low, high) == pytest.approx((30 / (30 + stats.t.ppf(0.975, 29) ** 2), 1))


@pytest.mark.parametrize("design", [FIXED, RESAMPLED], ids=["fixed", "resampled"])
def test_seeds_that_differ_more_than_rows_give_the_t_interval_of_the_seeds(design):
    by_seed = np.array([0.5, 0.7, 0.6, 0.8])
    varied = results(np.tile(by_seed[:, None], 5000))
    paired = difference(varied, results(np.zeros((4, 5000))), design)
    expected = stats.ttest_1samp(by_seed, 0).confidence_interval()
    assert paired.interval == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("rows", range(1, 9), ids="{} rows".format)
def test_few_disagreements_are_judged_as_by_the_sign_test_however_many_seeds_agree(rows):
    worse = results(np.tile(np.arange(187) >= rows, (100, 1)))
    paired = difference(results(np.ones((100, 187))), worse, FIXED)
    assert paired.is_clear == (stats.binomtest(rows, rows).pvalue < 0.05)


@pytest.mark.parametrize("design", [FIXED, RESAMPLED], ids=["fixed", "resampled"])
def test_identical_results_leave_a_width(design):
    paired = difference(results(np.ones(100)), results(np.ones(100)), design)
    assert paired.p == 1
    assert 0.02 < paired.interval[1] == -paired.interval[0] < 0.04


def test_sides_are_compared_on_the_entries_they_share_in_any_order():
    values = np.random.default_rng(0).random((5, 100))
    row = np.arange(99, -1, -3)
    some = RowResults(np.full(34, 2), row, values[2, row], row % 2)
    paired = difference(some, results(values), FIXED)
    assert (paired.mean, paired.seeds, paired.rows) == (0, 1, 34)
    assert difference(replace(some, seed=np.full(34, 9)), results(values), FIXED) is None


def test_one_seed_can_stand_for_all():
    values = np.random.default_rng(0).random((6, 100))
    single = replace(results(values[5]), any_seed=True)
    repeated = results(np.tile(values[5], (5, 1)))
    seeded = results(values[:5])
    assert difference(single, seeded, FIXED) == difference(repeated, seeded, FIXED)


def test_a_family_of_differences_is_adjusted_by_holms_method():
    perfect = results(np.ones(200))
    pairs = [(perfect, results(np.arange(200) >= wrong)) for wrong in (6, 12, 6)]
    weak, strong, _ = (difference(*pair, FIXED).p for pair in pairs)
    adjusted = [paired.p for paired in differences(pairs, FIXED)]
    assert adjusted == pytest.approx([2 * weak, 3 * strong, 2 * weak])


def test_max_t_is_dunnetts_test_for_independent_rivals():
    # Orthogonal rows, so that pairing changes nothing.
    values = 0.5 + 0.25 * np.tile(hadamard(16)[1:9], 300)
    values[1] += 0.012
    test = max_t([results(values[0])], [results(rival) for rival in values[1:]], FIXED)
    expected = stats.dunnett(*values[1:], control=values[0], alternative="greater", rng=0)
    assert test.p(0, 0) == pytest.approx(expected.pvalue[0], abs=0.01)


def test_what_was_asked_before_changes_no_answer():
    values = np.random.default_rng(0).random((2, 3, 90))

    def sides():
        return [results(side, group=np.arange(90) % 11) for side in values]

    used = sides()
    for design in (FIXED, RESAMPLED, Design(balanced=True, fixed_test=False)):
        assert difference(*used, design) == difference(*sides(), design)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        pytest.param({"value": np.ones(2)}, "one length", id="short array"),
        pytest.param({"value": np.array([0, 1, np.nan, 1])}, "from 0 to 1", id="missing value"),
        pytest.param({"row": np.zeros(4, int)}, "twice", id="repeated row"),
        pytest.param({"any_seed": True}, "one seed", id="two seeds for any seed"),
    ],
)
def test_malformed_results_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        replace(results(np.ones((2, 2))), **change)
