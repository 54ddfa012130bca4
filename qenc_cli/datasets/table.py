"""A data set in memory, and the limits on its size."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from qenc_cli.arrays import Array
from qenc_cli.errors import InputError

if TYPE_CHECKING:
    from qenc_cli.datasets.schema import Schema

MAX_BYTES = 2_000_000_000
MAX_ROWS = 2_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 250_000_000
MAX_CLASSES = 256


@dataclass(frozen=True, eq=False)
class Table:
    """Missing values are NaN, and a text column holds positions in its `schema`'s categories.

    `y` holds positions in `classes` or, if there are none, numbers. Rows from `test_from` on are
    the data's own test set.
    """

    x: Array
    y: Array
    classes: list[str]
    schema: "Schema"
    groups: Array | None = None
    test_from: int | None = None
    pixels: bool = False
    notes: list[str] = field(default_factory=list)

    @property
    def columns(self) -> list[str]:
        return [column.title for column in self.schema.columns]

    @property
    def categories(self) -> dict[int, list[str]]:
        columns = enumerate(self.schema.columns)
        return {index: list(c.categories) for index, c in columns if c.kind == "category"}

    def subset(self, is_kept: Array) -> "Table":
        return replace(
            self,
            x=self.x[is_kept],
            y=self.y[is_kept],
            groups=None if self.groups is None else self.groups[is_kept],
            test_from=self.test_from and int(is_kept[: self.test_from].sum()),
        )


def require_size(rows: int, columns: int, source: object) -> None:
    for size, limit, noun in (
        (columns, MAX_COLUMNS, "columns"),
        (rows, MAX_ROWS, "rows"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if size > limit:
            raise InputError(
                f"{source} must have at most {limit:,} {noun}, but has {size:,}. Use a part of it."
            )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(names: Iterable[object], most: int = 8) -> str:
    shown = [str(name) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest
