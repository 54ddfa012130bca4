"""A short run of the simulation that `make bench PARTS=statistics` runs in full."""

from dataclasses import replace
from functools import partial

import pytest
from scipy import stats

from benchmarks.statistics import GAPS, NUMBER_TIES, TIES, rates, true_score

FILES = 40
# A true rate of 5% exceeds this share of so few files once in a hundred runs.
MOST_ERRORS = stats.binom.ppf(0.99, FILES, 0.05) / FILES


@pytest.mark.parametrize(
    "name",
    [
        "400 rows",
        "Near-identical contenders",
        "9-to-1 classes",
        "30 patients",
        "60 rows, 4 repeats",
    ],
)
def test_without_signal_little_is_claimed_and_the_winners_luck_is_taken_off(name):
    measured = rates(replace(TIES[name], signal=0.0), FILES)
    assert measured["given_out"] <= 0.05
    assert measured["beats_guessing"] <= MOST_ERRORS
    assert measured["covered"] >= 1 - MOST_ERRORS
    assert measured["bias"] < measured["raw_bias"] - 0.003


def test_with_signal_equals_are_kept_and_the_winners_score_is_about_right():
    measured = rates(TIES["Unrelated contenders"], FILES)
    assert measured["given_out"] <= 0.05
    assert measured["beats_guessing"] == 1
    assert abs(measured["bias"]) < 0.01 < measured["raw_bias"]


def test_a_contender_five_points_behind_close_rivals_is_ruled_out(monkeypatch):
    monkeypatch.setattr("benchmarks.statistics.true_score", partial(true_score, fits=50))
    assert rates(GAPS["400 rows, closer contenders"], FILES)["worse_out"] >= 0.8


@pytest.mark.parametrize("name", ["Student's t, 3 degrees", "Log-normal label"])
def test_heavy_tailed_numbers_give_no_false_wins_and_intervals_that_cover(name, monkeypatch):
    monkeypatch.setattr("benchmarks.statistics.true_score", partial(true_score, fits=100))
    case = replace(NUMBER_TIES[name], seeds=5)
    assert rates(replace(case, signal=0.0), FILES)["beats_guessing"] <= MOST_ERRORS
    measured = rates(case, FILES)
    assert measured["beats_guessing"] >= 0.5
    assert measured["given_out"] <= 0.05
    assert measured["covered"] >= 1 - MOST_ERRORS
