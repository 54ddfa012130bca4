import numpy as np
import pandas as pd
import pytest

from qenc_cli import InputError, datasets
from qenc_cli.config.data import Pca, Scaling
from qenc_cli.config.loading import load
from qenc_cli.datasets.preparation import prepare
from qenc_cli.datasets.splits import split_numbers

ROWS = 300
RNG = np.random.default_rng(0)
X = RNG.normal(size=(ROWS, 3)).round(3)
PRICE = np.exp(11 + X[:, 2] + RNG.normal(0, 0.3, ROWS)).round(2)
NUMBERS = {
    "prices": PRICE,
    "counts": RNG.poisson(6, ROWS),
    "years": 1990 + np.arange(ROWS) * 7 % 30,
    "billions": (PRICE * 1e5).round(),
    "millionths": PRICE * 1e-11,
}
CLASSES = {
    "ratings": RNG.integers(3, 9, ROWS),
    "numbered classes": np.arange(ROWS) % 26,
    "doses": RNG.choice([0.5, 1.5, 2.5], ROWS),
    "codes": RNG.choice([*map(str, range(240, 252)), "V45"], ROWS),
}


def settings(label, columns=(), **keys):
    frame = pd.DataFrame(X, columns=["a", "b", "c"]).assign(**dict(columns), price=label)
    frame.to_csv("homes.csv", index=False)
    return load({"dataset": {"path": "homes.csv", "label": "price", **keys}}).dataset[0]


def read(*arguments, **keys):
    return datasets.load(settings(*arguments, **keys))


def notes(table):
    return " ".join(table.notes)


@pytest.mark.parametrize("name", NUMBERS)
def test_many_values_are_numbers_and_the_notes_say_so(name):
    table = read(NUMBERS[name])
    assert not table.classes
    np.testing.assert_allclose(table.y, NUMBERS[name], rtol=1e-12)
    assert "`price` is a number to predict, since" in notes(table)


@pytest.mark.parametrize("name", CLASSES)
def test_a_few_values_and_codes_stay_classes(name):
    table = read(CLASSES[name])
    assert len(table.classes) == len(set(CLASSES[name]))
    assert ("`task: regression` makes it a number" in notes(table)) == (name != "codes")


def test_task_overrides_the_choice_both_ways():
    np.testing.assert_array_equal(read(CLASSES["ratings"], task="regression").y, CLASSES["ratings"])
    assert read(NUMBERS["years"], task="classification").classes[:2] == ["1990", "1991"]
    digits = datasets.load(load({"dataset": {"name": "digits", "task": "regression"}}).dataset[0])
    assert not digits.classes and digits.y[:3].tolist() == [0, 1, 2]


def test_a_config_of_an_earlier_format_keeps_its_classes():
    data = {"path": str(settings(NUMBERS["years"]).path), "label": "price"}
    assert len(datasets.load(load({"format": 2, "dataset": data}).dataset[0]).classes) == 30


def test_amounts_are_read_as_numbers_and_rows_without_one_are_dropped():
    amounts = [f"${price:,.2f}" for price in PRICE]
    amounts[:4] = ["", "N/A", "-", "($5.00)"]
    table = read(amounts)
    np.testing.assert_allclose(table.y, [-5, *PRICE[4:]])
    np.testing.assert_array_equal(table.x, X[3:])


@pytest.mark.parametrize(
    ("label", "keys", "message"),
    [
        ([f"kind {row % 280}" for row in range(ROWS)], {}, "at most 256 classes, but has 280"),
        (PRICE, {"task": "classification"}, "at most 256 classes.*`task: regression`"),
        ([f"name {row % 99}" for row in range(ROWS)], {}, "ids or free text"),
        (["ask", *PRICE[1:]], {}, "row 2: `price` must hold numbers, but this is `ask`"),
        ([np.inf, *PRICE[1:]], {}, "must be finite"),
        (["low", "high"] * 150, {"task": "regression"}, "must hold numbers"),
        ([4.5] * ROWS, {"task": "regression"}, "a label that varies"),
    ],
    ids=["text classes", "asked classes", "names", "stray word", "infinity", "words", "constant"],
)
def test_a_label_that_cannot_be_learned_gets_one_clear_error(label, keys, message):
    data = settings(label, **keys)
    with pytest.raises(InputError, match=message):
        split_numbers(datasets.load(data), data, 0)


def test_copies_and_monotone_functions_of_the_label_are_left_out_but_strong_features_stay():
    columns = {
        "copy": PRICE,
        "log": np.log(PRICE).round(1),
        "inverse": 1e6 / PRICE,
        "band": pd.qcut(PRICE, 4, ["cheap", "fair", "dear", "absurd"]),
        "is_dear": PRICE > 1e5,
        "estimate": PRICE * RNG.uniform(0.97, 1.03, ROWS),
    }
    table = read(PRICE, columns)
    assert table.columns == ["a", "b", "c", "estimate"]
    assert "falls with it: copy, log, inverse, band, is_dear" in notes(table)


def test_a_treatment_that_parts_the_labels_widely_stays():
    treated = X[:, 0] > 0
    assert "treated" in read(20 * treated + X[:, 1], {"treated": treated}).columns


def test_the_one_column_of_a_curve_stays():
    x = np.linspace(0, 1, ROWS)
    assert read(x**3, {"x": x}, drop=["a", "b", "c"]).columns == ["x"]


def test_a_drifting_label_is_held_out_in_blocks_of_time():
    days = {"date": pd.date_range("2020-01-01", periods=ROWS).astype(str)}
    assert read(PRICE, days).groups is None
    data = settings(np.cumsum(X[:, 0]).round(3), days, folds=4)
    table = datasets.load(data)
    assert np.count_nonzero(np.diff(table.groups)) <= 30
    chosen = split_numbers(table, data, 1)
    assert not set(table.groups[chosen.train]) & set(table.groups[chosen.test])


def test_a_test_file_is_read_as_the_training_file_was():
    test = pd.DataFrame({"price": ["$1,200", "", "$7"], "c": 1, "b": [1, 2, 3], "a": 0})
    test.to_csv("test.csv", index=False)
    table = read([f"${price:,.2f}" for price in PRICE], test="test.csv")
    assert table.y[table.test_from :].tolist() == [1200, 7]


@pytest.mark.parametrize("unit", [1e-12, 1e9])
def test_selection_and_the_labels_scale_rest_on_the_training_rows(unit):
    data = settings(unit * PRICE)
    table = datasets.load(data)
    chosen = split_numbers(table, data, 0)
    prepared = prepare(table, chosen, Pca(components=1, select=True), Scaling(name="minmax"), 0)
    assert prepared.fitted["components"][:, 0].nonzero()[0].tolist() == [2]
    assert prepared.y["train"].mean() == pytest.approx(0, abs=1e-9)
    assert prepared.y["train"].std() == pytest.approx(1)
