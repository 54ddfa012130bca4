"""The verdict's rules, on results that are made by hand."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from qenc_cli.errors import InputError
from qenc_cli.statistics import Contender, Design, RowResults, decide

FIXED = Design(balanced=True, fixed_test=True)


def results(right, seeds=1):
    seed, row = np.indices((seeds, len(right))).reshape(2, -1)
    return RowResults(seed, row, right[row], row % 2)


def wrong(count, start=0, rows=1000, seeds=1):
    """Right but for `count` rows from `start`."""
    return results(~np.isin(np.arange(rows), np.arange(start, start + count)), seeds)


def contender(name, ideal, noisy=None, cost=0):
    return Contender(name, name.split()[0], (cost,), ideal, noisy)


@pytest.mark.parametrize(
    ("cheap", "expected"),
    [
        pytest.param(wrong(110, start=500), "cheap", id="one point behind"),
        pytest.param(wrong(112, start=500), "costly", id="further behind"),
        pytest.param(wrong(110), "costly", id="one point behind but ruled out"),
    ],
)
def test_a_cheaper_circuit_is_recommended_if_it_is_as_good(cheap, expected):
    field = [contender("costly", wrong(100), cost=9), contender("cheap", cheap)]
    verdict = decide(field, {}, FIXED)
    assert (verdict.top.name, verdict.recommended.name) == ("costly", expected)


def test_the_leaders_of_a_large_field_are_tested_as_picked_from_all_of_it():
    field = [contender("lucky", wrong(455)), contender("plain", wrong(500))]
    alone = decide(field, {}, FIXED).guessing
    screened = decide(field, {}, replace(FIXED, kept_share=0.001)).guessing
    assert alone.is_beaten
    assert not screened.is_beaten


def test_noise_decides():
    ideal = wrong(50, seeds=3)
    lucky_later = RowResults(ideal.seed, ideal.row, ideal.value | (ideal.seed > 0), ideal.label)
    field = [contender("deep", lucky_later, wrong(300)), contender("flat", wrong(100), wrong(100))]
    verdict = decide(field, {}, FIXED)
    assert verdict.under_noise
    assert verdict.recommended.name == "flat"
    assert [standing.may_be_best for standing in verdict.encodings] == [True, False]
    assert verdict.encodings[1].noisy_score.mean == pytest.approx(0.7)


def test_a_contender_that_never_ran_under_noise_is_ranked_ideally_and_not_recommended():
    field = [
        contender("unrun", wrong(10)),
        contender("poor", wrong(400)),
        contender("run", wrong(100), wrong(100)),
    ]
    verdict = decide(field, {}, FIXED)
    assert verdict.recommended.name == "run"
    open_by_name = {standing.name: standing.may_be_best for standing in verdict.contenders}
    assert open_by_name == {"run": True, "unrun": True, "poor": False}


def test_an_encoding_is_ruled_out_only_with_all_of_its_contenders():
    field = [
        contender("angle svm", wrong(100)),
        contender("zz nested", wrong(112)),
        contender("zz unrelated", wrong(116, start=500)),
        contender("basis svm", wrong(300)),
    ]
    _, zz, basis = decide(field, {}, FIXED).encodings
    assert (zz.name, zz.may_be_best, basis.may_be_best) == ("zz nested", True, False)
    assert 0.2 < basis.behind_best_at_most < 0.25


def test_a_contender_that_ran_only_an_easy_seed_does_not_win_by_it():
    seed, row = np.indices((2, 500)).reshape(2, -1)
    full = RowResults(seed, row, row >= np.where(seed, 200, 10), row % 2)
    field = [contender("stopped", wrong(50, rows=500)), contender("full", full)]
    assert [standing.name for standing in decide(field, {}, FIXED).contenders] == [
        "full",
        "stopped",
    ]


def test_identical_perfect_contenders_all_may_be_best_with_some_doubt():
    verdict = decide([contender(name, wrong(0, rows=60)) for name in "abc"], {}, FIXED)
    assert all(standing.may_be_best for standing in verdict.encodings)
    assert verdict.recommended.score == 1
    assert 0.9 < verdict.recommended.interval[0] < 0.95
    assert 0.02 < verdict.recommended.behind_best_at_most < 0.06


def test_a_clear_winner_is_not_corrected_and_needs_no_more_rows():
    verdict = decide([contender("a", wrong(100)), contender("b", wrong(400))], {}, FIXED)
    assert verdict.recommended.score == pytest.approx(0.9)
    assert (verdict.recommended.behind_best_at_most, verdict.rows_needed) == (0, None)


def test_the_rows_needed_are_those_of_the_usual_power_formula():
    field = [contender("a", wrong(100)), contender("b", wrong(120, start=500))]
    expected = (1.645 + 0.842) ** 2 * 0.22 / 0.02**2
    assert decide(field, {}, FIXED).rows_needed == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize(
    ("balanced", "chance"), [(True, 0.5), (False, 0.9)], ids=["balanced", "plain"]
)
def test_naming_the_commonest_class_is_no_winner(balanced, chance):
    row = np.arange(1000)
    majority = RowResults(row % 5, row, row >= 100, row >= 100)
    verdict = decide([contender("a", majority)], {}, Design(balanced, fixed_test=False))
    assert verdict.guessing.chance == pytest.approx(chance)
    assert (verdict.recommended, verdict.rows_needed) == (None, None)


def test_a_lead_over_guessing_counts_for_less_when_picked_from_many():
    rng = np.random.default_rng(0)
    field = [contender("lucky", wrong(465))]
    assert decide(field, {}, FIXED).guessing.is_beaten
    field += [contender(str(k), results(rng.permutation(1000) < 500)) for k in range(20)]
    verdict = decide(field, {}, FIXED)
    assert verdict.recommended is None
    assert verdict.rows_needed > 1000


@pytest.mark.parametrize(
    ("errors", "outcome"),
    [(200, "beats"), (110, "unclear"), (20, "loses")],
    ids=["beats", "unclear", "loses"],
)
def test_the_best_baseline_is_met_on_every_seed(errors, outcome):
    baselines = {"weak": wrong(400), "strong": wrong(errors, start=500)}
    classical = decide([contender("a", wrong(100, seeds=4))], baselines, FIXED).classical
    assert (classical.name, classical.outcome) == ("strong", outcome)


def test_picking_from_many_seldom_beats_an_equal_baseline():
    rng = np.random.default_rng(0)
    claims = 0
    for _ in range(100):
        baseline, *equals = map(results, rng.random((21, 200)) < 0.8)
        field = [contender(str(k), equal) for k, equal in enumerate(equals)]
        claims += decide(field, {"svm": baseline}, FIXED).classical.outcome != "unclear"
    assert claims <= stats.binom.ppf(0.99, 100, 0.025)


@pytest.mark.parametrize(
    ("contenders", "rows"), [(500, 400), (100, 60_000)], ids=["many contenders", "many rows"]
)
def test_memory_stays_small(contenders, rows):
    rng = np.random.default_rng(0)
    row = np.arange(rows)
    shared = {"seed": row * 5 // rows, "row": row, "label": row % 2}
    field = [
        contender(str(k), RowResults(value=rng.random(rows) < 0.8, **shared))
        for k in range(contenders)
    ]
    tracemalloc.start()
    try:
        decide(field, {}, Design(balanced=True, fixed_test=False))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 150e6


@pytest.mark.parametrize("names", ["", "aa"], ids=["no contender", "a name twice"])
def test_a_field_needs_distinct_names(names):
    with pytest.raises(InputError, match="name of its own"):
        decide([contender(name, wrong(1)) for name in names], {}, FIXED)
