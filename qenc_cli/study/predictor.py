"""A stored trial, with its preprocessing, applied to new rows."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from qenc_cli.arrays import Array, stream
from qenc_cli.config.base import Named
from qenc_cli.config.encodings import ENCODING
from qenc_cli.config.recipe import Recipe
from qenc_cli.config.study import MODEL, TRAINING
from qenc_cli.datasets.preparation import transform
from qenc_cli.datasets.schema import Schema
from qenc_cli.errors import InputError
from qenc_cli.models.base import choose
from qenc_cli.store.records import Record
from qenc_cli.study.fitting import model_of


class Predictor:
    """Takes a data frame with the data's columns, or an array of the `columns` in order."""

    def __init__(self, folder: Path, fit: Record, preparation: Record, given: Any) -> None:
        written, context = fit.facts["recipe"], {"folder": folder}
        encoding = written["encoding"]
        if encoding and encoding["name"] == "python" and given is None:
            raise InputError(
                f"`{encoding['label']}` came from Python, and no code is stored. Pass it again: "
                "`results.trial(encoding, seed=…)`."
            )
        if encoding:
            encoding = ENCODING.single(encoding if given is None else given, context)
            model = MODEL.single(written["model"], context)
        else:
            model = Named(name=written["model"]["name"])
        tuned = fit.facts["tuned"] if encoding else {}
        recipe = Recipe(encoding, model, TRAINING.single(written["training"]))
        self._model = model_of(recipe, Record(fit.facts | {"tuned": tuned}))
        self._fit, self._preparation = fit, preparation
        self.classes = np.array(fit.facts["classes"])
        self._schema = Schema.from_json(preparation.facts["schema"])
        self.columns = self._schema.names
        self.tuned: dict[str, float] = fit.facts["tuned"]

    @property
    def weights(self) -> Array:
        """Of `quclassi`, a row for each class; of `vqc`, one row."""
        return self._fit.arrays["history"][-1]

    def _matrix(self, rows: Any) -> Array:
        frame = pd.DataFrame(rows)
        is_unnamed = isinstance(frame.columns, pd.RangeIndex)
        if frame.empty or (is_unnamed and frame.shape[1] != len(self.columns)):
            raise InputError(
                f"There must be rows of {len(self.columns)} columns, but the shape is "
                f"{frame.shape}."
            )
        frame = frame.set_axis(self.columns, axis=1) if is_unnamed else frame
        return self._schema.read(frame.infer_objects(), "The data")

    def _decide(self, rows: Any) -> tuple[Array, Array]:
        features = transform(self._preparation.arrays, self._matrix(rows))
        return self._model.predict(self._fit.arrays, features)

    def predict(self, rows: Any) -> Array:
        return self.classes[choose(self._decide(rows)[0], stream(self._fit.facts["seed"], "ties"))]

    def predict_proba(self, rows: Any) -> Array:
        return self._decide(rows)[1]
