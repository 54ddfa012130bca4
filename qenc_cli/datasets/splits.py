"""Which rows train and which test, for a seed."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from qenc_cli.arrays import Array, stream
from qenc_cli.config.data import Data
from qenc_cli.datasets.labels import loose_spelling
from qenc_cli.datasets.table import Table, listing
from qenc_cli.errors import InputError, suggest

_TEST_SHARE = 0.3
_LEAST_TO_TRAIN = 2
_LEAST_NUMBERS = 8


@dataclass(frozen=True, eq=False)
class Split:
    """Row numbers in the table. `y` is every row's position in `classes`, −1, or its number."""

    classes: list[str]
    y: Array
    train: Array
    test: Array
    # How many rows the training file has, how many `first` leaves, and how many `classes` then.
    file_rows: int
    first_rows: int
    drawn_from: int

    # Made on demand, since many splits are kept and each would otherwise be as long as the file.
    @property
    def other_classes(self) -> Array:
        """The rows that `classes` leaves out, which are never tested."""
        return np.flatnonzero(self.y[: self.first_rows if self.classes else 0] < 0)

    @property
    def past_first(self) -> Array:
        """The rows of the training file that `first` leaves out, which are never tested."""
        return np.arange(self.first_rows, self.file_rows)


def interleaved(y: Array, rng: np.random.Generator, least: int = 1) -> Array:
    """A shuffle of which every prefix is stratified, starting with `least` of each class."""
    order = rng.permutation(len(y))
    keys = np.empty(len(y))
    for label in np.unique(y):
        members = np.flatnonzero(y[order] == label)
        rank = np.arange(len(members))
        keys[members] = np.where(rank < least, rank - least, (rank + 0.5) / len(members))
    return order[np.argsort(keys, kind="stable")]


def subsample(y: Array, count: int | None, rng: np.random.Generator, least: int = 1) -> Array:
    """Positions of at most `count` rows, stratified and in order; a larger count adds to them."""
    if count is None or count >= len(y):
        return np.arange(len(y))
    return np.sort(interleaved(y, rng, least)[:count])


def _chosen_classes(table: Table, settings: Data) -> list[int]:
    asked = []
    for name in map(str, settings.classes or ()):
        alike = [known for known in table.classes if loose_spelling(known) == loose_spelling(name)]
        if name not in table.classes and len(alike) != 1:
            raise InputError(
                f"`{settings.title}` has no class `{name}`. {suggest(name, table.classes)}"
            )
        asked.append(table.classes.index(name if name in table.classes else alike[0]))
    chosen = list(dict.fromkeys(asked)) or list(range(len(table.classes)))
    if len(chosen) < 2:
        raise InputError(
            f"`{settings.title}` must have at least two classes, but has only "
            f"`{table.classes[chosen[0]]}`. Check `label` and `classes`."
        )
    return chosen


def _count(settings: Data, key: str, whole: int, least: int, most: int) -> int:
    size = getattr(settings, key)
    count = round(size * whole) if isinstance(size, float) else size
    if not least <= count <= most:
        cure = " Lower `test_size` to leave more." if count > most and key == "train_size" else ""
        raise InputError(
            f"`{key}` of `{settings.title}` must come to between {least} and {most:,} rows, but "
            f"comes to {count:,}.{cure}"
        )
    return count


def _require_each_class(y: Array, classes: list[str], least: int, where: str) -> None:
    counts = np.bincount(y, minlength=len(classes))
    if small := [f"`{name}` has {n}" for name, n in zip(classes, counts, strict=True) if n < least]:
        raise InputError(
            f"Each class must have at least {least} rows in {where}, but {listing(small)}. "
            "Correct such labels, list the classes to keep under `classes`, or, if that is "
            "the header, set `header: 1`."
        )


def _test_rows(table: Table, y: Array, pool: Array, count: int, seed: int) -> Array:
    rng = stream(seed, "split")
    if table.groups is None:
        return pool[subsample(y[pool], count, rng)]
    _, first, member, sizes = np.unique(
        table.groups[pool], return_index=True, return_inverse=True, return_counts=True
    )
    # Whole groups can miss a class by bad luck, so draw until both sides have every class.
    for draw in range(100):
        order = interleaved(y[pool][first], rng, least=0)
        nearest = 1 + int(np.argmin(abs(np.cumsum(sizes[order]) - count)))
        # A few large groups may need more than the test share to hold every class.
        taken = order[: nearest if draw < 50 else max(nearest, y.max() + 1)]
        is_test = np.isin(member, taken)
        tested, trained = (
            np.bincount(y[pool][s], minlength=y.max() + 1) for s in (is_test, ~is_test)
        )
        if tested.min() >= 1 and trained.min() >= _LEAST_TO_TRAIN:
            return pool[is_test]
    raise InputError(
        f"The {len(sizes)} groups must allow a split with every class on both sides, but do not. "
        "Each class needs rows in at least two groups. Name another column in `groups`, or write "
        "`groups: none` if the rows are unrelated."
    )


def _fold(table: Table, y: Array, pool: Array, folds: int, seed: int) -> Array:
    """The test rows of repeated, stratified cross-validation that keeps groups whole."""
    units = pool if table.groups is None else table.groups[pool]
    member = np.unique(units, return_inverse=True)[1]
    class_sizes = np.bincount(y[pool])
    # A group goes by the rarest class that it holds, so that this class is spread over the folds.
    rarity = np.argsort(np.argsort(class_sizes, kind="stable"))
    strata = np.full(member.max() + 1, len(rarity))
    np.minimum.at(strata, member, rarity[y[pool]])
    folds = max(2, min(folds, len(strata) // len(rarity)))
    repeat, fold = divmod(seed, folds)
    order = np.lexsort((stream(repeat, "folds").random(len(strata)), strata))
    return pool[np.isin(member, order[fold::folds])]


def _at_most(size: float | None, whole: int) -> int | None:
    return round(size * whole) if isinstance(size, float) else size


@lru_cache(2)
def _positions(table: Table, chosen: tuple[int, ...]) -> Array:
    """Each row's class among the chosen ones, or −1. All seeds share it."""
    codes = np.full(len(table.classes), -1)
    codes[list(chosen)] = range(len(chosen))
    return codes[table.y]


def split(table: Table, settings: Data, seed: int) -> Split:
    chosen = _chosen_classes(table, settings)
    classes = [table.classes[code] for code in chosen]
    return _stratified(table, _positions(table, tuple(chosen)), classes, settings, seed)


def split_numbers(table: Table, settings: Data, seed: int) -> Split:
    """At random, as if all rows were of one class."""
    y = table.y[: table.test_from][: settings.first]
    if settings.classes:
        raise InputError(
            f"`classes` must pick among classes, but the label of `{settings.title}` is a number. "
            "Remove it."
        )
    if len(y) < _LEAST_NUMBERS or not np.ptp(y):
        raise InputError(
            f"`{settings.title}` must have at least {_LEAST_NUMBERS} rows, and a label that varies "
            f"among them, but has {len(y):,} with {len(np.unique(y)):,} distinct."
        )
    if table.groups is not None and not np.ptp(table.groups[: len(y)]) and not table.test_from:
        raise InputError(
            f"`{settings.title}` must have at least two groups, but has one. Name another column "
            "in `groups`, or write `groups: none`."
        )
    drawn = _stratified(table, np.zeros(len(table.y), int), ["all"], settings, seed)
    return replace(drawn, classes=[], y=table.y)


def _stratified(table: Table, y: Array, classes: list[str], settings: Data, seed: int) -> Split:
    title = f"`{settings.title}`"
    file_rows = table.test_from or len(y)
    first = y[:file_rows][: settings.first]
    pool = np.flatnonzero(first >= 0)
    least = _LEAST_TO_TRAIN * len(classes)
    whole = len(pool)
    if table.test_from is None and settings.folds:
        _require_each_class(y[pool], classes, _LEAST_TO_TRAIN + 1, title)
        test = _fold(table, y, pool, settings.folds, seed)
        pool = np.setdiff1d(pool, test, assume_unique=True)
        most = _at_most(settings.test_size, whole)
        test = test[subsample(y[test], most, stream(seed, "test subset"))]
    elif table.test_from is None:
        _require_each_class(y[pool], classes, _LEAST_TO_TRAIN + 1, title)
        count = max(len(classes), round(_TEST_SHARE * whole))
        if settings.test_size is not None:
            count = _count(settings, "test_size", whole, len(classes), whole - least)
        test = _test_rows(table, y, pool, count, seed)
        pool = np.setdiff1d(pool, test, assume_unique=True)
    else:
        test = table.test_from + np.flatnonzero(y[table.test_from :] >= 0)
        if not len(test):
            raise InputError(f"The test set of {title} must have new rows of the chosen classes.")
        if settings.test_size is not None:
            count = _count(settings, "test_size", len(test), len(classes), len(test))
            # A fixed test set stays fixed: the same part of it for every seed.
            test = test[subsample(y[test], count, stream(0, "test subset"))]
    _require_each_class(y[pool], classes, _LEAST_TO_TRAIN, f"the training set of {title}")
    if settings.train_size is not None:
        is_share = isinstance(settings.train_size, float)
        count = _count(
            settings, "train_size", whole, least, whole if settings.folds else len(pool) + is_share
        )
        pool = pool[subsample(y[pool], count, stream(seed, "train subset"), _LEAST_TO_TRAIN)]
    return Split(classes, y, pool, test, file_rows, len(first), whole)
