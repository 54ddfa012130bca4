"""A large text file is read in pieces, and must give what it would give read whole."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from qenc_cli import datasets
from qenc_cli.config.data import FileData, Pca, Scaling
from qenc_cli.config.loading import load
from qenc_cli.datasets import files, splits
from qenc_cli.datasets.preparation import prepare, transform


def frame_of(contents):
    path = Path("data.csv")
    path.write_bytes(contents)
    return files.read_frames(path, FileData.model_construct(path=path, label="y"))[0]


@pytest.mark.parametrize("encoding", ["utf_8", "utf_8_sig", "cp1252", "utf_16"])
def test_the_encoding_is_found_from_a_letter_far_down(encoding, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK", 256)
    text = "x,town,y\r\n" + "1,Bern,a\r\n" * 500 + "2,Zürich,b\r\n3,Genève,b\r\n"
    frame = frame_of(text.encode(encoding))
    assert list(frame.columns) == ["x", "town", "y"]
    assert list(frame.town[-3:]) == ["Bern", "Zürich", "Genève"]


def test_a_word_in_the_last_piece_keeps_its_whole_column_as_written():
    # With this many columns, pandas takes 2,048 rows at a time.
    padding = ",1" * 300
    rows = [f"y,code,late_fraction,flag{padding.replace('1', 'c')}"]
    rows += [f"a,007,2,TRUE{padding}"] * 2500 + [f"b,none,2.5,maybe{padding}"]
    frame = frame_of("\n".join(rows).encode())
    assert set(frame.code) == {"007", "none"}
    assert set(frame.flag) == {"TRUE", "maybe"}
    assert frame.late_fraction.dtype == np.float64


def test_small_splits_of_a_large_table_are_small():
    settings = load({"dataset": {"name": "mnist", "classes": [3, 6], "train_size": 100}}).dataset[0]
    table = datasets.load(settings)
    tracemalloc.start()
    kept = [splits.split(table, settings, seed) for seed in range(20)]
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 2 * 8 * len(table.y)
    assert set(table.y[kept[0].other_classes]) == {0, 1, 2, 4, 5, 7, 8, 9}


@pytest.mark.parametrize(("components", "is_shared"), [("none", True), (2, False)])
def test_seeds_share_test_features_only_if_they_fit_the_same(components, is_shared):
    config = load({"dataset": {"name": "mnist", "classes": [3, 6], "train_size": 20}})
    table = datasets.load(config.dataset[0])
    steps = (Pca(components=components), Scaling(name="none"))
    both = [prepare(table, splits.split(table, config.dataset[0], s), *steps, s) for s in (0, 1)]
    assert (both[0].x["test"] is both[1].x["test"]) == is_shared
    for prepared in both:
        for split, rows in prepared.rows.items():
            assert (prepared.x[split] == transform(prepared.fitted, table.x[rows])).all()
