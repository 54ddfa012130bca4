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
    """One fitted model of a study, with its cleaning, scaling and PCA. `Results.trial` makes it.

    The methods take `rows` as they were in the data, before any preparation. Give a data frame, or
    an array of shape (rows, columns) in the order of `columns`.

    Args:
        folder: The study's folder.
        dataset: The data set's name in the study's tables.
        fit: The stored model.
        preparation: The stored cleaning, scaling and PCA.
        given: The encoding, if it came from Python, and otherwise None.

    Attributes:
        columns: The names of the columns that the model reads.
        classes: The labels, (classes,). It is empty if the model predicts a number.
        tuned: The options that tuning chose.

    Example:
        >>> import qenc_cli
        >>> config = {"dataset": "iris", "encoding": "angle", "model": "qsvm", "seeds": 1}
        >>> trial = qenc_cli.run(config, out="results/iris").trial(encoding="angle", seed=0)
        >>> trial.predict([[5.1, 3.5, 1.4, 0.2]]).tolist()
        ['setosa']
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
        """The trained circuit's angles: (classes, weights) for `quclassi`, else (1, weights)."""
        if "history" not in self.fit.arrays:
            raise InputError(
                "The model must train a circuit to have `weights`, but "
                f"`{self.recipe.model.title}` does not."
            )
        return self.fit.arrays["history"][-1]

    @property
    def encoding(self) -> Encoding:
        """The model's `Encoding`. A classical baseline has none, and raises `InputError`."""
        if self.model.encoding is None:
            raise InputError(
                f"The trial must have an encoding, but `{self.recipe.model.title}` is a classical "
                "baseline, with no circuit."
            )
        return self.model.encoding

    @property
    def circuit(self) -> QuantumCircuit:
        """A copy of the encoding's Qiskit circuit. `parameters` gives its values for each row."""
        return self.encoding.circuit.copy()

    def parameters(self, rows: Any) -> Array:
        """The values of `circuit.parameters` for these `rows`, (rows, parameters)."""
        return self.encoding.values(self._features(rows), self.fit.arrays)

    def kernel(self, rows: Any, others: Any = None) -> Array:
        """The exact fidelities |⟨φ(x)|φ(y)⟩|² between `rows` and `others`, (rows, others).

        Without `others`, it is the Gram matrix of `rows`.
        """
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
        """The labels, (rows,), and the probabilities, (rows, classes), on any backend.

        Args:
            X: Features that are already scaled and reduced, (rows, features).
            backend: What runs the circuits. By default it is the ideal simulator.
            at_once: Whether all rows go in one request, so that hardware makes one bill.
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
        predicted = in_label_units(self.preparation, predicted)
        return model.task.labels(predicted, self.fit.facts["classes"]), probabilities

    def predict(self, rows: Any) -> Array:
        """The class or number of each of the `rows`, (rows,), from ideal and exact circuits."""
        return self.decide(self._features(rows))[0]

    def predict_proba(self, rows: Any) -> Array:
        """The probabilities of the `classes` for these `rows`, (rows, classes)."""
        if not len(self.classes):
            raise InputError(
                "Probabilities must be of classes, but this model predicts a number. Use `predict`."
            )
        return self.decide(self._features(rows))[1]
