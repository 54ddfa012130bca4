import gzip
import hashlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from qenc_cli import InputError, datasets
from qenc_cli.config.base import BUNDLED
from qenc_cli.config.data import Pca, Scaling
from qenc_cli.config.loading import load
from qenc_cli.datasets.preparation import prepare
from qenc_cli.datasets.splits import split

RNG = np.random.default_rng(0)
BIRDS = pd.DataFrame(
    {
        "wing": RNG.normal(20, 3, 40).round(2),
        "mass": RNG.integers(900, 5000, 40),
        "island": RNG.choice(["Mull", "Skye, north", "Île"], 40),
        "species": np.repeat(["gull", "tern"], 20),
    }
)
CLEAN = BIRDS.to_csv(index=False, lineterminator="\n")
BODY = CLEAN.partition("\n")[2]


def settings(contents=CLEAN, name="birds.csv", **keys):
    if contents is not None:
        text = contents.to_csv(index=False) if isinstance(contents, pd.DataFrame) else contents
        Path(name).write_bytes(text.encode() if isinstance(text, str) else text)
    return load({"dataset": {"path": name, "label": "species", **keys}}).dataset[0]


def read(*arguments, **keys):
    return datasets.load(settings(*arguments, **keys))


def assert_like_clean(table):
    clean = read(name="clean.csv")
    assert np.array_equal(table.x, clean.x)
    assert np.array_equal(table.y, clean.y)


def case_id(value):
    """The start of a text, the columns of a table, or a mapping's keys."""
    words = value[:30] if isinstance(value, str | bytes) else " ".join(map(str, value))
    return "".join(letter for letter in ascii(words) if letter.isalnum() or letter in " ,;")


@pytest.mark.parametrize(
    ("contents", "keys"),
    [
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
        (CLEAN.replace("\n", "\r"), {}),
        (BIRDS.to_csv(index=False, sep=";", decimal=","), {}),
        (BIRDS.to_csv(index=False, decimal=","), {}),
        (
            BIRDS.assign(mass=BIRDS.mass.map("{:,}".format).str.replace(",", ".")).to_csv(
                index=False, sep=";", decimal=","
            ),
            {},
        ),
        (BIRDS.assign(mass=BIRDS.mass.map("{:,}".format)).to_csv(index=False), {}),
        (BIRDS.to_csv(index=False, sep="\t", quoting=1), {}),
        (" Wing , MASS,Island , Species \n" + BODY, {}),
        (CLEAN.replace("\n", "\n\n,,,\n"), {}),
        ("Birds of 2020,,,\nby species,,,\n\n" + CLEAN + "Source: our survey\n", {}),
        (CLEAN.replace("\n", ",\n"), {}),
        (CLEAN.replace("gull", " Gull ", 3), {}),
        (BODY, {"label": 3}),
        ("A title\n" + BODY, {"label": -1}),
        (BIRDS.to_csv(), {}),
        (
            BIRDS.assign(
                n=np.arange(40),
                BirdID=RNG.integers(1e6, size=40),
                year=2020,
                ring=[f"r{i}" for i in range(40)],
            ),
            {},
        ),
        (pd.concat([BIRDS, BIRDS[:7]]), {"duplicates": "drop"}),
        (BIRDS.assign(mass=BIRDS.mass.map("${:,}".format)), {}),
        (CLEAN.encode("cp1252"), {}),
        (CLEAN.encode("utf-16"), {}),
        (CLEAN + CLEAN.partition("\n")[0], {}),
        (CLEAN.replace("\n", "\ncm,g,,\n", 1), {}),
        (pd.concat([BIRDS, BIRDS[:3].assign(species=[None, "?", "NA"], wing=1.0)]), {}),
        (BIRDS.assign(extra=RNG.random(40)), {"drop": ["Extra"]}),
        (BIRDS.assign(extra=RNG.random(40)), {"keep": ["wing", "mass", "island"]}),
        (CLEAN.encode("cp1252"), {"text_encoding": "cp1252"}),
        (gzip.compress(CLEAN.encode(), mtime=0), {"name": "birds.csv.gz"}),
    ],
    ids=case_id,
)
def test_a_file_as_people_save_it_equals_the_clean_one(contents, keys):
    assert_like_clean(read(contents, **keys))


def test_binary_formats_equal_the_clean_file():
    BIRDS.to_excel("b.xlsx", index=False, startrow=2, startcol=1)
    BIRDS.to_parquet("b.parquet")
    for name in ("b.xlsx", "b.parquet"):
        assert_like_clean(read(None, name))
        assert_like_clean(read(gzip.compress(Path(name).read_bytes()), f"{name}.gz"))
    x, y = RNG.random((30, 2, 2)), np.arange(30) % 3
    np.savez("one.npz", X=x, y=y)
    np.savez("two.npz", x_train=x[:20], y_train=y[:20], x_test=x[20:], y_test=y[20:])
    for name, test_from in (("one.npz", None), ("two.npz", 20)):
        table = read(None, name, label=None)
        assert np.array_equal(table.x, x.reshape(30, 4))
        assert (table.test_from, table.classes) == (test_from, ["0", "1", "2"])


@pytest.mark.parametrize(
    ("contents", "keys", "message"),
    [
        (
            CLEAN.replace(str(BIRDS.wing[5]), "broken"),
            {},
            "row 7: `wing` must hold numbers, but this is `broken`",
        ),
        (CLEAN.replace(str(BIRDS.wing[5]), "inf"), {}, "row 7: `wing` must be finite"),
        (BIRDS.assign(wing=BIRDS.wing.astype(str) + " cm"), {}, "`wing` must hold numbers"),
        (BIRDS.assign(wing=BIRDS.wing.astype(str).where(BIRDS.index > 24, "n.d.")), {}, "`n.d.`"),
        (CLEAN.replace('"', ""), {}, "must have 4 fields"),
        (
            BIRDS.assign(wing=1, mass=[f"{i + 1},{3 * i + 100}" for i in range(40)]),
            {},
            "decimals or thousands",
        ),
        (CLEAN.encode("cp1252"), {"text_encoding": "utf-8"}, "codec can't decode"),
        (CLEAN.encode("utf-16-le"), {}, "`text_encoding`"),
        (CLEAN, {"label": "specie"}, "Did you mean `species`?"),
        (CLEAN, {"label": None}, "must name the column to predict"),
        (BODY, {}, "Give a position"),
        (BIRDS.assign(species="gull"), {}, "at least two classes"),
        (CLEAN.replace("gull", "gul", 1), {}, "`gul` has 1"),
        (CLEAN, {"classes": ["gull", "turn"]}, "Did you mean `tern`?"),
        ("", {}, "is empty"),
        ("a,species\n", {}, "none is left"),
        (b"PK nonsense", {"name": "b.xlsx"}, "cannot be read as xlsx"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-20], {"name": "b.csv.gz"}, "whole gzip file"),
        ("species," + ",".join(f"c{i}" for i in range(30_000)), {}, "at most 20,000 columns"),
    ],
    ids=case_id,
)
def test_a_bad_file_gets_a_message_that_names_the_cause(contents, keys, message):
    data = settings(contents, **keys)
    with pytest.raises(InputError) as caught:
        split(datasets.load(data), data, 0)
    assert message in str(caught.value)


def test_an_npz_file_is_never_unpickled():
    np.savez("objects.npz", X=np.array([[{}]], object), y=[0])
    with pytest.raises(InputError, match="allow_pickle"):
        read(None, "objects.npz", label=None)


def test_natural_repeats_stay_and_notes_say_what_was_done():
    few = pd.DataFrame(
        {
            "a": RNG.integers(2, size=99),
            "b": RNG.choice(["x", "y", None], 99),
            "species": np.arange(99) % 2,
        }
    )
    table = read(few)
    assert len(table.x) == 99
    assert all(
        word in " ".join(table.notes)
        for word in ("99 rows", "Kept", "One-hot encoded: b", "empty cell is common")
    )


def test_preparation_equals_a_scikit_learn_pipeline_on_the_training_rows():
    for name, first in (("wine", [StandardScaler()]), ("digits", [])):
        data = load({"dataset": name}).dataset[0]
        table = datasets.load(data)
        prepared = prepare(
            table, split(table, data, 5), Pca(components=3), Scaling(name="minmax"), 5
        )
        pipeline = make_pipeline(*first, PCA(3, svd_solver="full"), MinMaxScaler(clip=True)).fit(
            table.x[prepared.rows["train"]]
        )
        np.testing.assert_allclose(
            prepared.x["test"], pipeline.transform(table.x[prepared.rows["test"]]), atol=1e-9
        )


def test_splits_are_stratified_nested_and_share_their_test_set():
    config = load({"dataset": {"name": "breast_cancer", "train_size": [4, 30, 0.5]}})
    table = datasets.load(config.dataset[0])
    small, middle, large = (split(table, data, 1) for data in config.dataset)
    assert set(small.train) < set(middle.train) < set(large.train)
    assert np.array_equal(small.test, large.test)
    assert not set(large.train) & set(large.test)
    assert (len(large.test), len(large.train), list(np.bincount(table.y[small.train]))) == (
        171,
        284,
        [2, 2],
    )
    assert table.y[large.test].mean() == pytest.approx(table.y.mean(), abs=0.005)
    assert not np.array_equal(large.test, split(table, config.dataset[2], 2).test)


def test_groups_are_never_split():
    data = settings(BIRDS.assign(nest=np.arange(40) // 4), groups="nest")
    table = datasets.load(data)
    assert table.columns == ["wing", "mass", "island"]
    for seed in range(20):
        chosen = split(table, data, seed)
        assert not set(chosen.train // 4) & set(chosen.test // 4)
        assert set(table.y[chosen.test]) == {0, 1}


def test_the_shipped_mnist_is_the_original():
    credit = (BUNDLED / "data/mnist/README.md").read_text("utf-8")
    files = list((BUNDLED / "data/mnist").glob("*.gz"))
    assert len(files) == 4
    assert all(
        hashlib.md5(gzip.decompress(file.read_bytes())).hexdigest() in credit for file in files
    )
    table = read(None, str(BUNDLED / "data/mnist"))
    assert (table.x.shape, table.test_from, table.pixels) == ((70_000, 784), 60_000, True)
