import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.datasets import load_iris

import qenc_cli
from qenc_cli.compare.study import Study
from qenc_cli.report import verdict
from qenc_cli.report.comparisons import Comparison
from qenc_cli.report.robustness import crossing
from qenc_cli.report.search_tables import rank_correlation
from qenc_cli.report.statistics import LEVEL, Marks, estimate, holm, nadeau_bengio


def marks(right, y=None, rows=None):
    """Of a fixed test set, from whether each seed got each row right."""
    y = np.arange(right.shape[1]) % 2 if y is None else y
    rows = np.arange(len(y)) if rows is None else rows
    by_seed = {
        seed: np.column_stack([rows, y, np.where(own, y, 1 - y)]).astype(np.int32)
        for seed, own in enumerate(right)
    }
    return Marks(by_seed, True, 0.0)


def test_holm_and_nadeau_bengio_equal_their_formulas():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.01], family=10) == pytest.approx([0.1])
    differences = np.random.default_rng(0).normal(0.03, 0.04, 10)
    t = stats.ttest_1samp(differences, 0).statistic / (1 + 10 * 3 / 7) ** 0.5
    assert nadeau_bengio(differences, 3 / 7, 0.001, 1000).p == pytest.approx(
        2 * stats.t.sf(abs(t), 9)
    )


def test_one_image_is_not_significant_however_many_seeds_agree():
    right = np.tile(np.arange(187) >= 10, (100, 1))
    better = right | (np.arange(187) == 0)
    assert estimate(marks(better), False, marks(right)).p > 0.3
    assert estimate(marks(right | (np.arange(187) < 10)), False, marks(right)).p < LEVEL
    assert estimate(marks(right), False).error == pytest.approx((177 * 10 / 187**3) ** 0.5, rel=0.1)


def test_scenarios_are_compared_on_the_rows_and_seeds_they_share():
    right = np.random.default_rng(0).random((5, 100)) < 0.7
    some = np.arange(0, 100, 3)
    found = estimate(marks(right[:2, some], some % 2, some), False, marks(right))
    assert (found.mean, found.seeds, found.rows) == (0, 2, 34)


@pytest.mark.parametrize("seeds", [3, 20])
@pytest.mark.parametrize("balanced", [False, True])
def test_intervals_on_a_fixed_test_set_cover_the_truth(seeds, balanced):
    rng, covered = np.random.default_rng(seeds), 0
    y = (np.arange(200) < 40).astype(int)
    for _ in range(300):
        chance = rng.uniform(-0.1, 0.1, (seeds, 1)) + rng.choice([0.5, 0.9], 200)
        low, high = estimate(marks(rng.random((seeds, 200)) < chance, y), balanced).interval
        covered += low < 0.7 < high
    assert covered / 300 > 0.92


@pytest.mark.parametrize("fixed_test", [False, True])
def test_shuffled_labels_give_chance_and_seldom_a_winner(fixed_test):
    draws, winners, accuracies, frame = 40, 0, [], load_iris(as_frame=True).frame.drop_duplicates()
    for draw in range(draws):
        shuffled = frame.assign(target=np.random.default_rng(draw).permutation(frame.target))
        data = {"path": "train.csv", "label": "target"} | (
            {"test": "test.csv"} if fixed_test else {}
        )
        (shuffled[::2] if fixed_test else shuffled).to_csv("train.csv", index=False)
        shuffled[1::2].to_csv("test.csv", index=False)
        config = {
            "dataset": data,
            "encoding": ["amplitude", "zz"],
            "model": "knn",
            "seeds": 8,
            "baselines": False,
            "shots": "exact",
        }
        study = Study(qenc_cli.run(config, "study", jobs=1))
        comparison = Comparison(study, "")
        winners += verdict.best(comparison).startswith("The best encoding")
        accuracies.append(study.leading(study.scores).balanced_accuracy.mean())
    assert np.mean(accuracies) == pytest.approx(1 / 3, abs=0.025)
    assert winners <= stats.binom.ppf(0.95, draws, LEVEL)


def test_crossing_and_rank_correlation():
    assert crossing([0, 1, 2], [0, 0.03, 0.07]) == pytest.approx(1.5)
    assert crossing([0, 1], [0, 0.04]) is None
    a, b = (pd.Series(one) for one in np.random.default_rng(0).integers(6, size=(2, 12)))
    r, low, high = rank_correlation(a, b)
    assert r == pytest.approx(stats.spearmanr(a, b).statistic)
    assert -1 < low < r < high < 1
