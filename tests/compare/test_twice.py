from unittest.mock import patch

import pytest

import qenc_cli
from qenc_cli.compare.answer import answer_from, answer_of
from qenc_cli.compare.comparison import comparisons_of
from qenc_cli.compare.study import Study
from qenc_cli.report import effect_sentences
from qenc_cli.report.findings import Findings
from qenc_cli.report.sections import noise
from qenc_cli.statistics import decide


def run(device, *scenarios):
    config = {
        "dataset": {"name": "iris", "classes": ["setosa", "virginica"], "train_size": 20},
        "pca": 1,
        "encoding": "angle",
        "model": "logistic",
        "scenario": ["ideal", *scenarios],
        "device": device,
        "shots": "exact",
        "seeds": 2,
        "baselines": False,
    }
    return qenc_cli.run(config, "study", jobs=1)


def sentence(results):
    return effect_sentences.twice(comparisons_of(Study(results))[0])


@pytest.mark.parametrize(
    ("p", "failures", "words"),
    [(0.01, [], "still holds"), (0.3, ["no_better_than_guessing", "hurt"], "does not hold")],
    ids=["holds", "fails"],
)
def test_a_verdict_says_whether_it_holds_at_twice_the_noise(p, failures, words):
    """Misreading shrinks every margin, and turns them all round once it passes one half."""
    results = run({"name": "readout", "p": p}, "noisy", "noisy_twice")
    answer = answer_of(results)
    assert answer["recommended"]["score"] > 0.9
    assert [effect["scenario"] for effect in answer["noise"]] == ["noisy"]
    [check] = answer["twice_the_noise"]
    assert (check["checks"], check["holds"], check["failures"]) == ("noisy", not failures, failures)
    assert words in sentence(results)


def test_the_sentence_and_the_answer_share_one_ranking_at_twice_the_noise():
    comparisons = comparisons_of(Study(run({"name": "readout", "p": 0.01}, "noisy", "noisy_twice")))
    assert "still holds" in effect_sentences.twice(comparisons[0])
    with patch("qenc_cli.compare.comparison.decide", wraps=decide) as ranking:
        assert answer_from(comparisons)["twice_the_noise"][0]["holds"]
    ranking.assert_not_called()


def test_twice_a_chips_noise_is_its_noise_scale_doubled():
    results = run({"name": "fake_lima", "noise_scale": [1.5, 3]}, "noisy", "noisy_twice")
    rows = results.scores.query("noise_scale == 3").set_index(["scenario", "seed", "split"])
    assert rows.deviation["noisy_twice"].equals(rows.deviation["noisy"])
    assert "in all 2 settings" in sentence(results)


def test_other_options_make_no_check_and_the_report_says_what_it_lacks_and_assumes():
    results = run("fake_torino", {"name": "noisy", "twirling": True}, "noisy_twice")
    assert answer_of(results)["twice_the_noise"] == []
    assert "not checked" in sentence(results)
    study = Study(results)
    note = noise.section(Findings(study, comparisons_of(study))).blocks[0]
    assert "ZZ of 7 kHz on each coupling that reports none (150 of 150)" in note


@pytest.mark.parametrize(("detuning", "has_dd"), [("typical", True), (0, False)])
def test_an_assumed_detuning_is_judged_with_decoupling(detuning, has_dd):
    twice = {"name": "noisy_twice", "sequence": "XX" if has_dd else None}
    results = run({"name": "fake_lima", "detuning_khz": detuning}, "noisy", "noisy_dd", twice)
    answer = answer_of(results)
    assert answer["with_decoupling"] == has_dd
    [check] = answer["twice_the_noise"]
    assert check["checks"] == ("noisy_dd" if has_dd else "noisy")
    assert ("with DD" in effect_sentences.noise(comparisons_of(Study(results))[0])) == has_dd
