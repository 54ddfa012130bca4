"""The input: a result for each scored row, and how two sets of results line up."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.errors import InputError

LEVEL = 0.05


@dataclass(frozen=True)
class Design:
    """How rows were scored.

    `balanced` weighs every class alike. `fixed_test` says that no scored row is ever trained on,
    which is false of cross-validation and of repeated hold-outs. If the field is the best part of
    a larger one, `kept_share` is that part, and tests allow for the rest by Bonferroni's rule.
    """

    balanced: bool
    fixed_test: bool
    kept_share: float = 1.0


@dataclass(frozen=True, eq=False)
class RowResults:
    """One contender in one scenario. Each array has shape (entries,): one a seed and scored row.

    `seed` and `row` are whole numbers from 0, and `label` is the row's true class. `value` is 1 for
    a right answer and 0 for a wrong one, or anything between. Rows of one `group` are dependent;
    by default each row is a group. With `any_seed`, the one seed given stands for every seed, as
    a deterministic model's does on a fixed test set. Entries are kept sorted by seed, then row.

    With `squared_errors`, `label` is the row's true number, `value` its squared error, and the
    score is R².
    """

    seed: Array
    row: Array
    value: Array
    label: Array
    group: Array | None = None
    any_seed: bool = False
    squared_errors: bool = False

    def __post_init__(self) -> None:
        names = ["seed", "row", "value", "label"] + ([] if self.group is None else ["group"])
        shapes = {name: getattr(self, name).shape for name in names}
        if set(shapes.values()) != {(self.row.size,)} or not self.row.size:
            raise InputError(f"Results must be flat arrays of one length above 0, not {shapes}.")
        most = np.finfo(float).max if self.squared_errors else 1
        if not 0 <= self.value.min() <= self.value.max() <= most:
            allowed = "finite and not negative" if self.squared_errors else "from 0 to 1"
            raise InputError(
                f"Values must be {allowed}, not from {self.value.min()} to {self.value.max()}."
            )
        if self.any_seed and np.ptp(self.seed):
            raise InputError("Results that stand for any seed must have one seed, not several.")
        if (steps := np.diff(self.keys)).min(initial=0) < 0:
            order = np.argsort(self.keys)
            for name in names:
                object.__setattr__(self, name, getattr(self, name)[order])
            steps = np.diff(self.keys)
        if not steps.all():
            raise InputError("A seed must score a row once, but one scores a row twice.")

    @property
    def least_score(self) -> float:
        """The highest is always 1."""
        return -np.inf if self.squared_errors else 0.0

    def terms(self, index: Array) -> Array:
        """For the entries at `index`: terms that have the score's mean, and vary as it does.

        R² is a ratio of two means, and the labels' variance is as uncertain as the errors are. So
        its terms are those of the ratio's first-order expansion.
        """
        if not self.squared_errors:
            return self.value[index]
        labels = self.label[index]
        if not np.ptp(labels):
            return np.zeros(len(index))
        variance = labels.var()
        errors = self.value[index] / variance
        unexplained = errors.mean()
        return 1 - unexplained - errors + unexplained * (labels - labels.mean()) ** 2 / variance

    def guessed(self) -> "RowResults":
        """The results of always naming the commonest class, or the labels' mean."""
        if self.squared_errors:
            return replace(self, value=(self.label - self.label.mean()) ** 2)
        classes, counts = np.unique(self.label, return_counts=True)
        return replace(self, value=self.label == classes[counts.argmax()])

    def is_whole(self, index: Array) -> bool:
        """Whether `index` names all entries, in their order."""
        return len(index) == len(self.row) and bool((index[1:] > index[:-1]).all())

    @property
    def keys(self) -> Array:
        """Each entry's seed and row as one number, of shape (entries,)."""
        return (self.seed.astype(np.int64, copy=False) << 32) + self.row

    @cached_property
    def layout(self) -> tuple[bytes, bool]:
        """Equal for results that have the same entries."""
        return hashlib.sha256(self.keys.tobytes()).digest(), self.any_seed

    @cached_property
    def sample(self) -> tuple[object, ...]:
        """Equal for results that have the same entries, with the same labels and groups."""
        known = [self.label] if self.group is None else [self.label, self.group]
        return self.layout, *(hashlib.sha256(array.tobytes()).digest() for array in known)


def by_layout(field: Sequence[RowResults]) -> list[list[int]]:
    """The positions in `field`, gathered into lists of results that have the same entries."""
    positions = defaultdict(list)
    for position, results in enumerate(field):
        positions[results.layout].append(position)
    return list(positions.values())


def shared_entries(first: RowResults, second: RowResults) -> tuple[Array, Array]:
    """Indices into each side, both of shape (shared,), of the (seed, row) pairs that both have."""
    if first.layout == second.layout:
        return np.arange(len(first.row)), np.arange(len(first.row))
    if first.any_seed and not second.any_seed:
        second_index, first_index = shared_entries(second, first)
        return first_index, second_index
    wanted = first.row if second.any_seed else first.keys
    offered = second.row if second.any_seed else second.keys
    nearest = np.searchsorted(offered, wanted).clip(max=len(offered) - 1)
    is_shared = offered[nearest] == wanted
    return np.flatnonzero(is_shared), nearest[is_shared]
