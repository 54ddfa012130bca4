"""A stored trial, with its preprocessing, applied to new rows."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from qiskit.circuit import QuantumCircuit

from qenc_cli.arrays import Array, stream
from qenc_cli.datasets.labels import in_label_units
from qenc_cli.datasets.preparation import transform
from qenc_cli.encodings.base import Encoding
from qenc_cli.engine import pure
from qenc_cli.engine.machine import chunks
from qenc_cli.errors import InputError
from qenc_cli.execution.backends.base import Backend
from qenc_cli.execution.backends.ideal import IDEAL
from qenc_cli.models.base import Decision
from qenc_cli.results.migration import schema_of
from qenc_cli.results.stored_model import model_of, recipe_of
from qenc_cli.store.records import Record


class Predictor:
    """A fitted model. Its methods take `rows`: a data frame, or an array of the `columns` in order.

    Example:
        >>> trial = qenc_cli.load("results/iris").trial(encoding="angle", seed=0)  # doctest: +SKIP
        >>> trial.predict([[5.1, 3.5, 1.4, 0.2]])  # doctest: +SKIP
        array(['setosa'])
    """

    def __init__(
        self, folder: Path, dataset: str, fit: Record, preparation: Record, given: Any
    ) -> None:
        self.recipe = recipe_of(fit, folder, given)
        self.model = model_of(self.recipe, fit)
        self.dataset = dataset
        self.fit = fit
        self.preparation = preparation.arrays
        self.schema = schema_of(preparation, folder, dataset)
        self.classes = np.array(fit.facts["classes"])
        self.columns = self.schema.names
        self.tuned: dict[str, Any] = fit.facts["tuned"]

    @property
    def weights(self) -> Array:
        """Of `quclassi`, a row for each class; of `vqc`, one row."""
        return self.fit.arrays["history"][-1]

    @property
    def encoding(self) -> Encoding:
        if self.model.encoding is None:
            raise InputError(
                f"The trial must have an encoding, but `{self.recipe.model.title}` is a classical "
                "baseline, with no circuit."
            )
        return self.model.encoding

    @property
    def circuit(self) -> QuantumCircuit:
        """The encoding's circuit, whose parameters `parameters` gives for each row."""
        return self.encoding.circuit.copy()

    def parameters(self, rows: Any) -> Array:
        """The values of `circuit.parameters`, (rows, parameters)."""
        return self.encoding.values(self._features(rows), self.fit.arrays)

    def kernel(self, rows: Any, others: Any = None) -> Array:
        """The exact fidelities |⟨φ(x)|φ(y)⟩|², (rows, others); by default, among the `rows`."""
        right = None if others is None else self.parameters(others)
        return pure.kernel(self.encoding.circuit, self.parameters(rows), right)

    def _features(self, rows: Any) -> Array:
        frame = pd.DataFrame(rows)
        is_unnamed = isinstance(frame.columns, pd.RangeIndex)
        if frame.empty or (is_unnamed and frame.shape[1] != len(self.columns)):
            raise InputError(
                f"There must be rows of {len(self.columns)} columns, but the shape is "
                f"{frame.shape}."
            )
        frame = frame.set_axis(self.columns, axis=1) if is_unnamed else frame
        return transform(self.preparation, self.schema.read(frame.infer_objects(), "The data"))

    def decide(self, X: Array, backend: Backend = IDEAL, at_once: bool = False) -> Decision:
        """The labels, (rows,), and probabilities, (rows, classes), of prepared features.

        With `at_once` there is one request however many rows there are, so hardware has one bill.
        """
        model = self.model
        fit = self.fit.arrays
        seed = self.fit.facts["seed"]
        rng = stream(seed, "prediction shots")
        row_bytes = 64 * len(fit.get("vectors", ()))
        decisions = []
        for block in [slice(None)] if at_once else chunks(len(X), row_bytes):
            request = model.request(fit, X[block])
            answer = backend.run([replace(request, rng=rng)])[0] if request else X[block]
            decisions.append(model.decode(fit, answer, backend.shots))
        scores, probabilities = map(np.concatenate, zip(*decisions, strict=True))
        predicted = model.task.predict(scores, stream(seed, "ties"))
        return model.task.labels(in_label_units(self.preparation, predicted)), probabilities

    def predict(self, rows: Any) -> Array:
        """Each row's class or number, (rows,), from ideal circuits with no shot noise."""
        return self.decide(self._features(rows))[0]

    def predict_proba(self, rows: Any) -> Array:
        """The probabilities of the `classes`, (rows, classes)."""
        if not len(self.classes):
            raise InputError(
                "Probabilities must be of classes, but this model predicts a number. Use `predict`."
            )
        return self.decide(self._features(rows))[1]
