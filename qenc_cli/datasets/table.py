"""A data set in memory, and the limits on its size."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.errors import InputError

MAX_BYTES = 2_000_000_000
MAX_ROWS = 2_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 250_000_000
MAX_CLASSES = 256


@dataclass(frozen=True, eq=False)
class Table:
    """Missing values are NaN, and a text column holds positions in its list of `categories`.

    `y` holds positions in `classes`. Rows from `test_from` on are the data's own test set.
    """

    x: Array
    y: Array
    classes: list[str]
    columns: list[str]
    categories: dict[int, list[str]] = field(default_factory=dict)
    groups: Array | None = None
    test_from: int | None = None
    pixels: bool = False
    notes: list[str] = field(default_factory=list)


def require_size(rows: int, columns: int, source: object) -> None:
    for found, limit, noun in (
        (columns, MAX_COLUMNS, "columns"),
        (rows, MAX_ROWS, "rows"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if found > limit:
            raise InputError(
                f"{source} must have at most {limit:,} {noun}, but has {found:,}. Use a part of it."
            )


def number_text(value: object) -> str:
    """Text in which 3, 3.0 and 03 are the same."""
    text = str(value).strip()
    try:
        number = float(text)
    except ValueError:
        return text
    return str(int(number)) if number.is_integer() and abs(number) < 2**53 else text


def encode_labels(labels: Array) -> tuple[Array, list[str]]:
    values, y = np.unique(labels, return_inverse=True)
    return y, [number_text(value) for value in values]


def listing(names: Iterable[object], most: int = 8) -> str:
    shown = [str(name) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest
