"""A stored trial, with its preprocessing, applied to new rows."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from qenc_cli.arrays import Array, stream
from qenc_cli.datasets.preparation import transform
from qenc_cli.errors import InputError
from qenc_cli.models.base import Decision
from qenc_cli.results.migration import schema_of
from qenc_cli.results.stored_model import model_of, recipe_of
from qenc_cli.store.records import Record


class Predictor:
    """Takes a data frame with the data's columns, or an array of the `columns` in order."""

    def __init__(
        self, folder: Path, dataset: str, fit: Record, preparation: Record, given: Any
    ) -> None:
        self._model = model_of(recipe_of(fit, folder, given), fit)
        self._fit = fit
        self._preparation = preparation
        self._schema = schema_of(preparation, folder, dataset)
        self.classes = np.array(fit.facts["classes"])
        self.columns = self._schema.names
        self.tuned: dict[str, float] = fit.facts["tuned"]

    @property
    def weights(self) -> Array:
        """Of `quclassi`, a row for each class; of `vqc`, one row."""
        return self._fit.arrays["history"][-1]

    def _features(self, rows: Any) -> Array:
        frame = pd.DataFrame(rows)
        is_unnamed = isinstance(frame.columns, pd.RangeIndex)
        if frame.empty or (is_unnamed and frame.shape[1] != len(self.columns)):
            raise InputError(
                f"There must be rows of {len(self.columns)} columns, but the shape is "
                f"{frame.shape}."
            )
        frame = frame.set_axis(self.columns, axis=1) if is_unnamed else frame
        cells = self._schema.read(frame.infer_objects(), "The data")
        return transform(self._preparation.arrays, cells)

    def _decide(self, rows: Any) -> Decision:
        return self._model.predict(self._fit.arrays, self._features(rows))

    def predict(self, rows: Any) -> Array:
        task = self._model.task
        ties = stream(self._fit.facts["seed"], "ties")
        return task.labels(task.predict(self._decide(rows)[0], ties))

    def predict_proba(self, rows: Any) -> Array:
        return self._decide(rows)[1]
