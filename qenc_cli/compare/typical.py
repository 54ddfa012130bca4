"""Tuning gives each seed its own values, so one typical trial stands for a contender."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from math import log10
from typing import Any

import numpy as np
import pandas as pd

from qenc_cli.compare.context import Context
from qenc_cli.compare.numbers import is_blank
from qenc_cli.errors import InputError
from qenc_cli.execution.billing import MAX_EXECUTIONS, SECONDS_A_JOB, qpu_seconds
from qenc_cli.results.columns import TRIAL
from qenc_cli.store.records import Record


def typical_position(tuned: list[str]) -> int:
    """Of texts such as `C=1 scale=2`, the first whose values are commonest. No score has a say."""
    counts = Counter(value for text in tuned for value in text.split())
    commonness = [np.mean([counts[value] for value in text.split()] or [0]) for text in tuned]
    return int(np.argmax(commonness))


def _plain(value: Any) -> Any:
    """As JSON takes it. A column with blanks holds its whole numbers as floats."""
    value = value.item() if isinstance(value, np.generic) else value
    if is_blank(value):
        return None
    return int(value) if isinstance(value, float) and value.is_integer() else value


@dataclass(frozen=True, eq=False)
class TypicalTrial:
    """`row` is its line of the scores. Sizes are those of the whole circuit that is measured."""

    context: Context
    row: pd.Series

    @classmethod
    def of(cls, context: Context, contender: str, cell: str) -> "TypicalTrial":
        scores = context.scores(contender, cell, context.split)
        tuned = list(scores.tuned.fillna("")) if "tuned" in scores else [""]
        return cls(context, scores.iloc[typical_position(tuned)])

    @cached_property
    def _fit(self) -> Record:
        return self.context.study.results.record(self.row.trial, "")

    @cached_property
    def _first_seed(self) -> dict[str, Any]:
        study = self.context.study
        place = study.place_of(self.row.cell)
        return study.circuits.get((self.context.name, self.row.contender, place), {})

    @cached_property
    def _sizes(self) -> dict[str, Any]:
        """Scores that an earlier version stored lack theirs, and take the first seed's."""
        facts = self.context.study.results.record(self.row.record, "").facts[self.row.split]
        return self._first_seed | facts

    def size(self, name: str) -> int | None:
        """`qubits`, `two_qubit_gates`, `transpiled_two_qubit_gates` or `circuits_per_row`."""
        return _plain(self._sizes.get(name))

    @property
    def gates(self) -> int | None:
        """Two-qubit gates: on the device if it ran on one, and else as written."""
        transpiled = self.size("transpiled_two_qubit_gates")
        return self.size("two_qubit_gates") if transpiled is None else transpiled

    @property
    def cost(self) -> tuple[float, ...]:
        # A few support vectors more or less are no reason to give up accuracy.
        circuits = round(log10(self.size("circuits_per_row") or 1))
        return (np.inf if self.gates is None else self.gates, circuits, self.size("qubits") or 0)

    @property
    def tuned(self) -> dict[str, Any]:
        return self._fit.facts["tuned"]

    @property
    def features(self) -> int:
        return self._fit.facts["features"]

    @property
    def variance_kept(self) -> float | None:
        return self._fit.facts.get("variance_kept")

    @property
    def shots(self) -> int | None:
        """For each circuit; None if they were exact."""
        return None if self.row.shots == "exact" else int(self.row.shots)

    @property
    def shots_per_row(self) -> int | None:
        circuits = self.size("circuits_per_row")
        return circuits * self.shots if circuits and self.shots else None

    @property
    def qpu_seconds_per_row(self) -> float | None:
        """By IBM's formula for a usual chip, without the overhead of a job, which rows share."""
        circuits = self.size("circuits_per_row")
        if not (circuits and self.shots and self.shots <= MAX_EXECUTIONS):
            return None
        duration = 1e-6 * (_plain(self._sizes.get("duration_us")) or 0)
        copies = _plain(self.row.get("copies_placed")) or 1
        return circuits * (qpu_seconds(1, -(-self.shots // copies), duration) - SECONDS_A_JOB)

    @property
    def has_linear_map(self) -> bool:
        """Whether its angles are a trained, classical function of all its features."""
        return (self._fit.facts["recipe"]["encoding"] or {}).get("trainable") == "linear"

    @cached_property
    def is_entangling(self) -> bool | None:
        """Whether the encoding itself has two-qubit gates; None if that cannot be told."""
        if self.size("two_qubit_gates") == 0:
            return False
        sizes = ("qubits", "two_qubit_gates")
        if self._first_seed and all(self._first_seed[name] == self.size(name) for name in sizes):
            return bool(self._first_seed["encoding_two_qubit_gates"])
        from qenc_cli.execution.resources import logical
        from qenc_cli.results.stored_model import model_of, recipe_of

        try:
            recipe = recipe_of(self._fit, self.context.study.results.folder.path)
        except InputError:
            # An encoding from Python is not stored.
            return None
        encoding = model_of(recipe, self._fit).encoding
        return bool(logical(encoding.circuit)["two_qubit_gates"]) if encoding else None

    @property
    def where(self) -> dict[str, Any]:
        """The columns that pick its contender. With a `seed`, `Results.trial` takes them."""
        study = self.context.study
        stored = study.results.scores.loc[self.row.name]
        is_trained_on_device = not is_blank(stored.get("trained_on"))
        skipped = ("scenario",) if is_trained_on_device else ("scenario", "device")
        swept = [column for column, section in study.sweeps.items() if section not in skipped]
        columns = {column: _plain(stored[column]) for column in (*TRIAL, *swept)}
        return {column: value for column, value in columns.items() if value is not None}
