"""What the terminal gets of a large study, and the sentences that a reader meets first."""

import pytest
from sklearn.datasets import load_wine

import qenc_cli
from qenc_cli.compare.comparison import comparisons_of
from qenc_cli.compare.study import Study
from qenc_cli.report import overview, recommendation
from qenc_cli.report.document import Document, Section, Table
from qenc_cli.report.sections import answer

PLAIN = {"model": "knn", "seeds": 2, "shots": "exact", "baselines": False}


def test_many_settings_are_summed_up(monkeypatch):
    config = PLAIN | {"dataset": "wine", "pca": [1, 2, 3, 4], "encoding": ["basis", "angle"]}
    results = qenc_cli.run(config, "study", jobs=1)
    assert [table.name for table in overview.blocks(Study(results))][:1] == ["test-scores"]

    monkeypatch.setattr(overview, "_MOST_ROWS", 3)
    sentence, table = overview.blocks(Study(results))
    tested = results.scores.query("split == 'test'")
    means = 100 * tested.pivot_table("accuracy", "pca", "encoding")
    assert f"angle in {(means.angle > means.basis).sum()}" in sentence
    angle = means.angle
    assert table.rows[0][-1] == f"{angle.median():.1f} ({angle.min():.1f}–{angle.max():.1f})"


@pytest.mark.parametrize(("has_answer", "names"), [(True, ["short"]), (False, ["short", "long"])])
def test_no_long_table_pushes_the_answer_off_the_screen(has_answer, names):
    tables = [Table(name, "", ["x"], [["1"]] * rows) for name, rows in (("short", 3), ("long", 30))]
    sections = [Section("Answer", [], has_answer), Section("More", tables, in_terminal=True)]
    assert [table.name for table in Document("", sections).for_terminal(False)] == names


@pytest.fixture(scope="module")
def cheaper_model(tmp_path_factory):
    """Both models get every row right, and the first needs two-qubit gates."""
    config = PLAIN | {
        "dataset": {"name": "iris", "classes": ["setosa", "virginica"], "folds": 2},
        "encoding": ["angle", "zz"],
        "model": [{"name": "quclassi", "overlap": "inverse"}, "knn"],
        "scenario": ["ideal", {"name": "noisy_dd", "splits": ["test"]}],
        "device": "fake_lima",
    }
    results = qenc_cli.run(config, tmp_path_factory.mktemp("cheaper_model"), jobs=1)
    return comparisons_of(Study(results))[0]


def test_the_answer_spells_out_dd_first_and_says_why_the_top_scorer_is_passed_over(cheaper_model):
    text = " ".join(recommendation.of_one(cheaper_model))
    assert text.partition("DD")[0].endswith("dynamical decoupling (")
    assert "angle with QuClassi, reaches 100.0% but needs more two-qubit gates." in text


def test_the_rows_that_are_needed_must_come_from_new_groups():
    rows = load_wine(as_frame=True).frame
    rows.assign(site=rows.index % 4).to_csv("sites.csv", index=False)
    dataset = {"path": "sites.csv", "label": "target", "groups": "site", "folds": 2}
    config = PLAIN | {"dataset": dataset, "encoding": ["angle", "rotation"]}
    (comparison,) = comparisons_of(Study(qenc_cli.run(config, "study", jobs=1)))
    assert "has 178, in 4 groups. Further rows" in " ".join(recommendation.of_one(comparison))


def test_no_two_columns_of_the_opening_figure_have_one_name(cheaper_model):
    labels = [text.get_text() for text in answer.figure(cheaper_model).draw().axes[0].texts]
    assert sorted(labels) == ["angle", "angle (cheaper)", "zz"]
