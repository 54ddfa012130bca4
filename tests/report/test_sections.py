"""What the sections say, and that they never set unlike things side by side."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import qenc_cli
from qenc_cli.report import writing
from qenc_cli.report.document import Figure, Table
from qenc_cli.report.search_tables import rank_correlation
from qenc_cli.report.sections.robustness import crossing

STUDY = {
    "dataset": {"name": "wine", "folds": 5},
    "pca": 4,
    "encoding": ["angle", "rotation", "z", "amplitude"],
    "model": ["qsvm", "knn"],
    "seeds": 5,
    "shots": "exact",
    "device": {"name": "depolarizing", "p": 0},
    "baselines": ["logistic", "svm_raw"],
}


def composed(folder, *scenarios, **keys):
    """With a noiseless device, so that any difference from ideal is one of seeds or rows."""
    config = STUDY | {"scenario": [{"splits": ["test"]} | scenario for scenario in scenarios]}
    document = writing.compose(qenc_cli.run(config | keys, folder, jobs=1))
    named = {block.name: block for block in document.blocks if isinstance(block, Table | Figure)}
    return document, named


@pytest.fixture(scope="module")
def fewer_seeds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fewer_seeds")
    return composed(folder, {"name": "ideal"}, {"name": "noisy", "seeds": 3})


def test_the_terminal_gets_the_answer_in_plain_words_and_one_table(fewer_seeds):
    blocks = list(fewer_seeds[0].for_terminal(answer_only=True))
    text = " ".join(block for block in blocks if isinstance(block, str))
    said = ["Use ", "95% interval", "behind the best", "classical model", "qubits", "Noise changes"]
    assert [words for words in said if words not in text] == []
    (table,) = (block for block in blocks if isinstance(block, Table))
    assert any(row[0].endswith(" with a kernel SVM") for row in table.rows)
    assert not any(name in text + str(table.rows) for name in ("qsvm", "knn", "_raw"))


def test_the_opening_table_has_ideal_and_noisy_scores_on_the_same_seeds(fewer_seeds):
    table = fewer_seeds[1]["summary"]
    assert table.header[2:4] == ["Ideal", "simulated depolarizing"]
    assert "3 seeds" in table.caption
    assert all(row[2] == row[3] for row in table.rows if row[1] != "classical")


def test_a_scenario_of_fewer_seeds_gets_a_table_of_its_own_with_the_ideal_on_those(fewer_seeds):
    everything = fewer_seeds[1]["test-scores"]
    shared = fewer_seeds[1]["test-scores-2"]
    assert "noisy" not in str(everything)
    assert "over 3 seeds" in shared.caption
    ideal, noisy = (
        [row[2:] for row in shared.rows if row[1] == cell] for cell in ("ideal", "noisy")
    )
    assert len(ideal) == 2
    assert ideal == noisy


def test_no_marker_of_the_trade_hides_another(fewer_seeds):
    document, named = fewer_seeds
    assert named["trade"] in document.sections[0].blocks
    canvas = named["trade"].draw()
    canvas.draw_without_rendering()
    markers = [line for line in canvas.axes[0].lines if line.get_marker() == "o"]
    centres = [line.get_transform().transform(line.get_xydata()[0]) for line in markers]
    assert len(centres) >= 8
    nearest = min(np.hypot(*(a - b)) for a, b in combinations(centres, 2))
    assert nearest > markers[0].get_markersize() * canvas.dpi / 72


def test_a_sample_of_rows_or_another_split_stays_apart():
    few = {"name": "noisy", "label": "few", "samples": 9, "seeds": 1}
    seen = {"name": "noisy", "label": "seen", "splits": ["train"]}
    _, named = composed("study", {"name": "ideal"}, few, seen, model="knn")
    assert [row[0] for row in named["test-scores"].rows] == ["ideal", "seen"]
    assert set(named["test-scores"].rows[1][1:]) == {"training rows only"}
    assert "on 9 rows" in named["test-scores-2"].caption
    assert "178 test rows" in named["summary"].caption
    assert {(row[3], row[-1]) for row in named["noise"].rows} == {("+0.0", "9 test rows, 1 seed")}


def test_labels_without_signal_get_no_recommendation():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((60, 4)), columns=list("abcd"))
    frame.assign(y=rng.permutation(60) % 2).to_csv("noise.csv", index=False)
    data = {"path": "noise.csv", "label": "y", "folds": 5}
    document, named = composed("study", {"name": "ideal"}, dataset=data, model="knn")
    assert document.sections[0].blocks[0].startswith("There is no winner")
    assert "recommended" not in str(named["summary"].rows)


def test_the_crossing_of_five_points_is_interpolated():
    assert crossing([0, 1, 2], [0, 0.03, 0.07]) == pytest.approx(1.5)
    assert crossing([0, 1], [0, 0.04]) is None


def test_rank_correlation_is_spearmans():
    a, b = map(pd.Series, np.random.default_rng(0).integers(6, size=(2, 12)))
    r, low, high = rank_correlation(a, b)
    assert r == pytest.approx(stats.spearmanr(a, b).statistic)
    assert -1 < low < r < high < 1
