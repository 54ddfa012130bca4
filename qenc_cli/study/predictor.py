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
from qenc_cli.datasets import columns
from qenc_cli.datasets.preparation import transform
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
        self.columns: list[str] = preparation.facts["columns"]
        self.tuned: dict[str, float] = fit.facts["tuned"]

    @property
    def weights(self) -> Array:
        """Of `quclassi`, a row for each class; of `vqc`, one row."""
        return self._fit.arrays["history"][-1]

    def _matrix(self, rows: Any) -> Array:
        frame = pd.DataFrame(rows)
        names = [str(name) for name in frame.columns]
        if not isinstance(frame.columns, pd.RangeIndex):
            frame = frame.iloc[
                :,
                [columns.find(one, names, "the trial needs", "The frame") for one in self.columns],
            ]
        if frame.shape[1] != len(self.columns) or frame.empty:
            raise InputError(
                f"There must be rows of {len(self.columns)} columns, but the shape is "
                f"{frame.shape}."
            )
        frame = frame.set_axis(pd.MultiIndex.from_product([["The data"], range(len(frame))]))
        x = np.empty(frame.shape)
        for at, name in enumerate(self.columns):
            values = frame.iloc[:, at]
            if known := self._preparation.facts["categories"].get(str(at)):
                codes = {columns.category_key(one): code for code, one in enumerate(known)}
                text = columns.as_categories(values, columns.MISSING)
                x[:, at] = text.map(
                    lambda one, codes=codes: codes.get(columns.category_key(one), -1), "ignore"
                )
            elif (numbers := columns.as_numbers(values, name, columns.MISSING, None)) is not None:
                x[:, at] = numbers
            else:
                raise InputError(f"`{name}` must hold numbers, but holds text.")
        return x

    def _decide(self, rows: Any) -> tuple[Array, Array]:
        features = transform(self._preparation.arrays, self._matrix(rows))
        return self._model.predict(self._fit.arrays, features)

    def predict(self, rows: Any) -> Array:
        return self.classes[choose(self._decide(rows)[0], stream(self._fit.facts["seed"], "ties"))]

    def predict_proba(self, rows: Any) -> Array:
        return self._decide(rows)[1]
