"""Made-up files, each of which stands for a way to get a wrong score with no error."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.io import savemat
from sklearn.datasets import load_svmlight_file

import qenc_cli
from qenc_cli import InputError, datasets
from qenc_cli.config.loading import load
from qenc_cli.datasets.splits import split

CASES = Path(__file__).parents[1] / "cases/data"
PLAIN = pd.read_csv(CASES / "plain.csv")


def source(name, label="y", **keys):
    return {"path": str(CASES / name if (CASES / name).exists() else name), "label": label, **keys}


def read(name, label="y", **keys):
    return datasets.load(load({"dataset": source(name, label, **keys)}).dataset[0])


def scores(name, label="y", **keys):
    config = {"encoding": "angle", "model": "qsvm", "seeds": 10, "shots": "exact"} | keys
    rows = qenc_cli.run({"dataset": source(name, label), **config}, jobs=1).scores
    return rows.query("split == 'test'").groupby("model").balanced_accuracy.mean()


@pytest.mark.parametrize(
    "name",
    [
        "patients.csv",
        "id_among_percentages.csv",
        "ids_with_gaps.csv",
        "timestamps.csv",
        "label_copy.csv",
        "random_walk.csv",
        "random_walk_dotted_dates.csv",
        "oversampled.csv",
    ],
)
def test_no_model_finds_signal_that_is_not_there(name):
    assert scores(name).max() < 0.66


@pytest.mark.parametrize(
    ("name", "label", "least"),
    [
        pytest.param(name, label, least, id=name)
        for name, label, least in [
            ("genotypes.csv", "y", 0.99),
            ("plus_minus.csv", "y", 0.99),
            ("dash_is_zero.csv", "kind", 0.99),
            ("percentages_and_flags.csv", "y", 0.99),
            ("dose.csv", "y", 0.9),
            ("outlier.csv", "y", 0.9),
            ("sentinel.csv", "y", 0.9),
            ("r_row_names.txt", "kind", 0.99),
        ]
    ],
)
def test_signal_that_is_there_is_kept(name, label, least):
    assert scores(name, label, baselines=False).qsvm > least


def test_minmax_spelled_out_stays_literal():
    assert scores("sentinel.csv", scaling="minmax", baselines=False).qsvm < 0.7


@pytest.mark.parametrize("name", ["patients.csv", "oversampled.csv", "random_walk.csv"])
def test_related_rows_stay_on_one_side(name):
    frame = pd.read_csv(CASES / name)
    related = {
        "patients.csv": lambda: frame.patient_id,
        "oversampled.csv": lambda: frame.groupby(list(frame)).ngroup(),
        "random_walk.csv": lambda: (frame.y != frame.y.shift()).cumsum(),
    }[name]()
    settings = load({"dataset": source(name)}).dataset[0]
    for seed in range(5):
        rows = split(datasets.load(settings), settings, seed)
        assert not set(related[rows.train]) & set(related[rows.test])
    assert read(name, groups="none", duplicates="keep").groups is None


def test_copies_of_training_rows_leave_the_test_file():
    PLAIN[:16].to_csv("train.csv", index=False)
    PLAIN[10:].to_csv("test.csv", index=False)
    table = read("train.csv", "kind", test="test.csv")
    assert np.array_equal(table.x[table.test_from :], PLAIN[16:][["girth", "height"]])


@pytest.mark.parametrize(
    ("sources", "said"),
    [
        pytest.param(range(60), "`who` stay on one side of every split, in 20 groups", id="plain"),
        pytest.param([*range(57), 0, 1, 2], "joined, which leaves 19 groups", id="two joined"),
        pytest.param((np.arange(60) + 1) // 3, "may be on both sides", id="all chained"),
    ],
)
def test_the_notes_say_which_groups_the_splits_keep(sources, said):
    rows = pd.DataFrame(np.random.default_rng(0).random((60, 3)), columns=list("abc"))
    rows = rows.assign(y=np.arange(60) % 2).iloc[list(sources)]
    rows.assign(who=np.arange(60) // 3).to_csv("visits.csv", index=False)
    assert said in " ".join(read("visits.csv", groups="who").notes)


def test_names_stay_apart_unless_one_is_a_rare_slip():
    assert read("formulas.csv").classes == ["CO", "Co", "Ni", "NO"]
    assert read("diagnosis_codes.csv").classes == ["250.0", "250.00", "401.9"]
    assert read("formulas.csv", spellings="merge").classes == ["Co", "Ni", "NO"]
    PLAIN.assign(kind=["Yes"] * 11 + ["yes"] + ["No"] * 12).to_csv("slip.csv", index=False)
    table = read("slip.csv", "kind")
    assert table.classes == ["No", "Yes"]
    assert "merged spellings: `Yes` and `yes`" in " ".join(table.notes)


def test_no_row_is_dropped_as_a_repeat():
    assert len(read("distinct_rows.csv", "kind").y) == 24
    assert len(read("natural_repeats.csv").y) == 1000


def test_a_dash_is_named_and_missing_settles_it():
    assert "12 `-`" in " ".join(read("dash_is_zero.csv", "kind").notes)
    assert list(read("dash_is_zero.csv", "kind", missing=[]).x[:2, 1]) == [0, 107]


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("windows.csv", "kind"),
        ("unicode_text.txt", "kind"),
        ("notes_sheet.xlsx", "kind"),
        ("trees.arff", "kind"),
        ("records.jsonl", "kind"),
        ("header_twice.csv", "kind"),
        ("two_header_rows.csv", -1),
        ("mixed_codes.csv", "kind"),
        ("dates.csv", "kind"),
        ("trees.json", "kind"),
        ("trees.npy", -1),
        ("trees.mat", None),
    ],
)
def test_ordinary_files_equal_the_plain_one(name, label):
    X, y = PLAIN[["girth", "height"]].to_numpy(), (PLAIN.kind == "oak").to_numpy(int)
    PLAIN.to_json("trees.json", orient="records")
    np.save("trees.npy", np.column_stack([X, y]))
    savemat("trees.mat", {"X": X, "y": y})
    table = read(name, label)
    assert np.array_equal(table.x, X)
    assert np.array_equal(table.y, y)


def test_numbers_are_those_that_were_meant():
    expected = load_svmlight_file(CASES / "sparse.libsvm")[0].toarray()
    assert np.array_equal(read("sparse.libsvm", None).x, expected)
    assert list(read("thousands.xlsx", "kind").x[7:10, 1]) == [955, 1000, 1045]
    assert list(read("currency.csv", "kind").x[:3, 2]) == [900, 953, 1006]
    assert read("top_coded.csv", "kind").categories == {2: ["0", "1", "2", "3+"]}
    assert read("windows.csv", "kind").columns[1] == "warmth °C"


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%y", "%d %b %Y", "%B %d, %Y", "%Y-%m-%dT%H:%M:%SZ"]
)
def test_a_date_in_any_spelling_is_left_out_or_a_number(form):
    days = pd.Timestamp("2025-03-09") + pd.to_timedelta(np.arange(24) % 7, "D")
    PLAIN.assign(day=days.strftime(form)).to_csv("dated.csv", index=False)
    assert read("dated.csv", "kind").columns == ["girth", "height"]
    assert list(read("dated.csv", "kind", keep=["day"]).x[:2, 0]) == [20156, 20157]


@pytest.mark.parametrize(
    ("name", "label", "message"),
    [
        pytest.param(*case, id=case[0])
        for case in [
            ("complex.npz", "y", "complex"),
            ("missing_field.csv", "y", "row 51: a row must have 4 fields"),
            ("short_row.txt", -1, "row 5: a row must have 3 fields"),
            ("formulas.xlsx", "kind", "no stored values"),
            ("points.csv", "kind", "decimals or thousands"),
        ]
    ],
)
def test_what_cannot_be_read_safely_is_refused(name, label, message):
    book = openpyxl.Workbook()
    for row in [["a", "b", "kind"], *([n, f"=A{n + 2}*2", n % 2] for n in range(9))]:
        book.active.append(row)
    book.save("formulas.xlsx")
    Path("points.csv").write_text("mass;kind\n955;ash\n1.045;oak\n")
    with pytest.raises(InputError, match=message):
        read(name, label)


def test_a_stored_model_reads_new_rows_as_it_read_its_training_rows():
    frame = PLAIN.assign(price=(PLAIN.girth * 999).map("{:,.2f} €".format), zone=["NA", "EU"] * 12)
    frame["price"] = frame.price.str.translate(str.maketrans(",.", ".,"))
    frame.loc[::5, "height"] = -999
    frame["zone"] = np.roll(frame.zone, 1)[np.arange(24) // 3]
    frame.to_csv("trees.csv", index=False)
    data = source("trees.csv", "kind", missing=[-999])
    results = qenc_cli.run(
        {"dataset": data, "encoding": "angle", "model": "qsvm", "seeds": 1, "shots": "exact"}
    )
    for name in ("train", "test"):
        scored = results.predictions(name, model="qsvm")
        again = results.trial(model="qsvm").predict_proba(frame.iloc[scored.index])
        np.testing.assert_allclose(again, scored.filter(like="p_"), atol=1e-6)
