"""Whether a label is a class or a number, and how its column is read."""

from dataclasses import replace

import numpy as np
import pandas as pd

from qenc_cli.arrays import Array
from qenc_cli.config.data import Data
from qenc_cli.datasets import labels, numbers
from qenc_cli.datasets.inference import Inference
from qenc_cli.datasets.schema import FEW_VALUES, Column
from qenc_cli.datasets.table import MAX_CLASSES, Table
from qenc_cli.errors import InputError

_ALWAYS_ENOUGH_CLASSES = 20
_ROWS_A_CLASS = 5
_LEAST_ROWS_OF_A_CODE = 3
# Counts thin out towards their tail, and classes that are merely numbered do not.
_MOST_UNEVEN_CODES = 20


def label_column(inference: Inference, cells: pd.Series, text: pd.Series, name: str) -> Column:
    """A column of numbers, or of the classes as categories. The choice goes into the notes.

    `text` is the `cells` as text, and none is missing.
    """
    task = inference.settings.task
    is_nominal = isinstance(cells.dtype, pd.CategoricalDtype)
    if task == "regression":
        column, _ = _as_numbers(inference, text if is_nominal else cells, name)
        inference.notes.append(f"`{name}` is a number to predict, as `task` says.")
        return column
    count = text.nunique()
    fault = None
    if task == "auto" and count > FEW_VALUES and not is_nominal:
        noted = len(inference.notes)
        try:
            column, values = _as_numbers(inference, cells, name)
        except InputError as error:
            # Codes such as 250 and V45 are classes, if they are few. A stray word among many
            # numbers is to be pointed out.
            fault = error if text.str.contains(r"^\W{0,2}\d").mean() > 0.5 else None
        else:
            if reason := _why_numbers(values[~np.isnan(values)]):
                cure = " `task: classification` makes them classes." * (count <= MAX_CLASSES)
                inference.notes.append(f"`{name}` is a number to predict, since {reason}.{cure}")
                return column
        del inference.notes[noted:]
    if fault and _are_many(count, len(text)):
        raise fault
    return _as_classes(inference, text, name)


def _are_many(values: int, rows: int) -> bool:
    return values > min(MAX_CLASSES, max(_ALWAYS_ENOUGH_CLASSES, rows / _ROWS_A_CLASS))


def _why_numbers(values: Array) -> str | None:
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= FEW_VALUES:
        return None
    if (distinct % 1).any():
        return f"it has {len(distinct):,} values, with fractions"
    is_numbering = distinct[0] in (0, 1) and (np.diff(distinct) == 1).all()
    is_even = counts.min() >= max(_LEAST_ROWS_OF_A_CODE, counts.max() / _MOST_UNEVEN_CODES)
    if is_numbering and is_even and not _are_many(len(distinct), len(values)):
        return None
    return f"it has {len(distinct):,} whole values, from {distinct[0]:.12g} to {distinct[-1]:.12g}"


def _as_numbers(inference: Inference, cells: pd.Series, name: str) -> tuple[Column, Array]:
    noted = len(inference.notes)
    column = inference.columns(cells, name, is_category=False)[0]
    # They are about a feature, whose gaps would be filled.
    del inference.notes[noted:]
    column = column if column.kind == "number" else Column(name)
    try:
        return column, column.read(cells, inference.missing, inference.source)
    except InputError as error:
        raise InputError(
            str(error).partition(" Correct it")[0] + " Correct it, or list it under `missing`."
        ) from None


def _as_classes(inference: Inference, text: pd.Series, name: str) -> Column:
    """Classes that are numbers stand in their order."""
    classes = labels.in_order(inference.distinct_names(text, name))
    is_numeric = all(map(numbers.is_number, classes))
    is_asked = inference.settings.task == "classification"
    opening = f"The label `{name}` of {inference.source} must"
    if len(classes) > MAX_CLASSES:
        cure = "Write `task: regression`" if is_numeric else "Merge the rare ones"
        raise InputError(
            f"{opening} have at most {MAX_CLASSES} classes, but has {len(classes):,}. {cure}, or "
            "name another column in `label`."
        )
    if not is_asked and _are_many(len(classes), len(text)):
        raise InputError(
            f"{opening} hold numbers or a few classes, but its {len(classes):,} values in "
            f"{len(text):,} rows look like ids or free text. Name another column in `label`."
        )
    if not is_numeric:
        return Column(name, "category", classes)
    if not is_asked and len(classes) > 2:
        why = "are so few" if len(classes) <= FEW_VALUES else "look like the numbers of classes"
        inference.notes.append(
            f"`{name}` is a class to predict, since its {len(classes)} values {why}. "
            "`task: regression` makes it a number."
        )
    return Column(name, "category", sorted(classes, key=_value))


def _value(text: str) -> float:
    return float(text.replace(",", ".").replace("−", "-"))


def as_asked(table: Table, settings: Data) -> Table:
    """For data that comes with its labels made, such as built-in sets and folders of images."""
    if settings.task == "classification" and not table.classes:
        raise InputError(
            f"`{settings.title}` must have classes for `classes` or `task: classification`, but "
            "its label is a number. Remove that key."
        )
    if settings.task != "regression" or not table.classes:
        return table
    if words := [name for name in table.classes if not numbers.is_number(name)]:
        raise InputError(
            f"For `task: regression`, the labels of `{settings.title}` must be numbers, but one is "
            f"`{words[0]}`. Remove `task`."
        )
    values = np.array(list(map(_value, table.classes)))
    return replace(table, y=values[table.y], classes=[])
