"""Folders of earlier formats open, predict, keep their meaning, and cost nothing again."""

import json
import shutil
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import pytest
from processes import qenc
from sklearn.datasets import load_iris

import qenc_cli
from qenc_cli import InputError
from qenc_cli.config import models
from qenc_cli.config.base import Added, Settings
from qenc_cli.config.keys import identity
from qenc_cli.config.loading import load
from qenc_cli.config.sweeps import Section
from qenc_cli.store.records import Store
from qenc_cli.version import FORMAT

FIXTURES = Path(__file__).parents[1] / "fixtures"


def copied(name):
    return shutil.copytree(FIXTURES / name, "old")


@pytest.mark.parametrize("name", sorted(path.name for path in FIXTURES.glob("format-*")))
def test_a_stored_folder_reports_and_predicts_as_it_was_scored(name):
    results = qenc_cli.load(copied(name))
    assert repr(results).startswith("<Results of old, with scores.csv")
    assert results.manifest["format_version"] == int(name.split("-")[1])
    rows = load_iris().data
    if Path("old/trees.csv").exists():
        rows = pd.read_csv("old/trees.csv").set_axis(range(33))
    for row in results.scores.query("scenario == 'ideal'").itertuples():
        where = {"model": row.model, "encoding": row.encoding, "seed": row.seed}
        scored = results.predictions(row.split, scenario="ideal", **where)
        again = results.trial(**where).predict_proba(rows.take(scored.index, axis=0))
        np.testing.assert_allclose(again, scored.filter(like="p_"), atol=1e-6)
    assert results.scores.encoding[0] in qenc("report", "old").out
    assert all(Store(Path("old/store")).get(path.stem) for path in Path("old/store").glob("*.npz"))


@pytest.mark.parametrize("name", ["format-1", "format-2"])
def test_a_stored_config_runs_to_the_same_scores_with_no_new_fit(name):
    before = qenc_cli.load(copied(name)).scores
    stored = {path.name for path in Path("old/store").glob("*.npz")}
    after = qenc_cli.run("old/config.yaml", "old", jobs=1)
    assert after.scores.drop(columns="record").equals(before.drop(columns="record"))
    # Only scores on a simulated chip are made again, by today's rules of layout.
    is_on_chip = before.device.str.startswith("fake_", na=False)
    assert (after.scores.record != before.record).equals(is_on_chip)
    assert {path.name for path in Path("old/store").glob("*.npz")} >= stored
    assert after.manifest["format_version"] == FORMAT


def test_a_format_1_config_keeps_its_meaning_and_pays_for_no_circuit_again():
    """Today's defaults would keep its repeated rows, and leave `angle` its standard scaling."""
    before = qenc_cli.load(copied("format-1-hardware")).scores.query("encoding == 'angle'")
    for _ in range(2):
        qenc("run", "old/config.yaml", "--out", "old", "--set", "encoding=angle")
        after = qenc_cli.load("old").scores
        columns = ["scenario", "split", "accuracy", "loss", "job_ids"]
        assert after[columns].equals(before[columns])


def test_a_new_option_orphans_no_record_and_changes_no_stored_config():
    class Later(models.Knn):
        metric: Annotated[str, Added(FORMAT + 1, before="euclidean")] = "cosine"

    section = Section("model", {"knn": Later})
    stored = section.single("knn", {"format": FORMAT})
    assert stored.metric == "euclidean"
    assert identity(stored) == identity(models.Knn(name="knn"))
    assert identity(section.single("knn", {"format": FORMAT + 1})) != identity(stored)


def _all_settings(kind=Settings):
    for subclass in kind.__subclasses__():
        if subclass.__module__.startswith("qenc_cli"):
            yield subclass
            yield from _all_settings(subclass)


def test_every_option_since_format_1_is_marked_as_added():
    load({"dataset": "iris"})
    known = json.loads((FIXTURES / "options-of-format-1.json").read_text())
    unmarked = {
        f"{kind.__name__}.{key}"
        for kind in _all_settings()
        if kind.__name__ in known and kind.__name__ != "General"
        for key in kind.model_fields
        if key not in known[kind.__name__] and key not in kind.added()
    }
    assert not unmarked


def test_a_folder_from_a_newer_version_is_refused():
    Path("new").mkdir()
    Path("new/manifest.json").write_text(json.dumps({"format_version": FORMAT + 1}))
    for attempt in (partial(qenc_cli.run, {"dataset": "iris"}), qenc_cli.load):
        with pytest.raises(InputError, match=f"{FORMAT + 1}, but this qenc reads up to {FORMAT}"):
            attempt("new")
