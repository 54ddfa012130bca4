"""How each column's cells become numbers. Training rows and new rows are read by this same code."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from qenc_cli.arrays import Array
from qenc_cli.datasets import dates, numbers
from qenc_cli.datasets.columns import find
from qenc_cli.datasets.labels import loose_spelling
from qenc_cli.errors import InputError

DASHES = ("-", "–", "—")
MISSING = ("na", "n/a", "nan", "null", "?", "#n/a", "<na>", ".", *DASHES)
UNSEEN = -1


def as_text(cells: pd.Series) -> pd.Series:
    """With single spaces, and "" for an empty cell."""
    codes, distinct = pd.factorize(cells.astype("str").fillna(""))
    text = distinct.str.normalize("NFKC").str.replace(r"\s+", " ", regex=True).str.strip()
    return pd.Series(text.take(codes), cells.index)


def is_missing(text: pd.Series, missing: Sequence[str]) -> pd.Series:
    return text.str.lower().isin(["", *map(str.lower, missing)])


def stored_as_numbers(cells: pd.Series) -> pd.Series:
    """Which cells the file itself holds as numbers, as a workbook may beside text."""
    if cells.dtype == object:
        return cells.map(lambda cell: isinstance(cell, int | float)) & cells.notna()
    return pd.Series(pd.api.types.is_numeric_dtype(cells), cells.index)


@dataclass(frozen=True)
class Column:
    """A `dash` column is 1 where the file's column of that name holds a dash, and else 0."""

    name: str
    kind: Literal["number", "category", "date", "dash"] = "number"
    categories: Sequence[str] = ()
    decimal: str = "."
    unit: str = ""
    day_first: bool = False

    @property
    def title(self) -> str:
        return f"{self.name} is a dash" if self.kind == "dash" else self.name

    def read(self, cells: pd.Series, missing: Sequence[str], source: str) -> Array:
        """Floats: NaN where a value is missing, and a category as its position or `UNSEEN`."""
        if pd.api.types.is_complex_dtype(cells):
            raise InputError(
                f"{source}: `{self.name}` must hold real numbers, but holds complex ones. Give "
                "the real and imaginary parts a column each."
            )
        if self.kind == "category":
            return self._categories(as_text(cells), missing)
        if self.kind == "dash":
            return numbers.without_unit(as_text(cells), self.unit).isin(DASHES).to_numpy(float)
        if self.kind == "number" and pd.api.types.is_numeric_dtype(cells):
            values = cells.to_numpy(float, na_value=np.nan, copy=True)
        else:
            values = self._parsed(cells, missing, source)
        if codes := [
            float(mark) for mark in missing if numbers.is_number(mark) and "," not in mark
        ]:
            values[np.isin(values, codes)] = np.nan
        if (huge := abs(values) > 1e150).any():
            raise InputError(
                f"{source}, row {cells.index[huge][0]}: `{self.name}` must be finite, but is "
                f"{values[huge][0]}. Correct it, or leave the cell empty."
            )
        return values

    def _categories(self, text: pd.Series, missing: Sequence[str]) -> Array:
        exact = {category: float(code) for code, category in enumerate(self.categories)}
        spellings = Counter(map(loose_spelling, exact))
        loose = {loose_spelling(category): code for category, code in exact.items()}
        distinct = pd.Series(text.unique())
        codes = {}
        for cell, is_absent in zip(distinct, is_missing(distinct, missing), strict=True):
            if cell in exact or is_absent:
                codes[cell] = exact.get(cell, np.nan)
            else:
                key = loose_spelling(cell)
                codes[cell] = loose[key] if spellings[key] == 1 else UNSEEN
        return text.map(codes).to_numpy(float)

    def _parsed(self, cells: pd.Series, missing: Sequence[str], source: str) -> Array:
        text = as_text(cells)
        if self.kind == "date":
            plain = text
            values = dates.days(text, self.day_first)
        else:
            plain = numbers.without_unit(text, self.unit)
            written = numbers.as_python(plain, self.decimal).mask(plain.isin(DASHES), "0")
            values = written.where(written.str.fullmatch(numbers.NUMBER)).astype(object)
            values = values.mask(stored_as_numbers(cells), cells).astype(float)
        absent = is_missing(text, missing) | is_missing(plain, missing)
        if (stray := values.isna() & ~absent).any():
            raise InputError(
                f"{source}, row {cells.index[stray][0]}: `{self.name}` must hold {self.kind}s, but "
                f"this is `{text[stray].iloc[0]}`. Correct it, list it under `missing`, or list "
                "the column under `categorical` or `drop`."
            )
        return values.mask(absent).to_numpy(float, copy=True)


@dataclass(frozen=True)
class Schema:
    columns: Sequence[Column]
    missing: Sequence[str] = MISSING

    @classmethod
    def of_numbers(cls, names: Sequence[str]) -> "Schema":
        return cls([Column(str(name)) for name in names])

    @property
    def names(self) -> list[str]:
        """Of the file's columns that are read."""
        return [column.name for column in self.columns if column.kind != "dash"]

    def read(self, frame: pd.DataFrame, source: str) -> Array:
        """Rows × `columns`, from a frame that has the `names` among its own."""
        present = [str(name) for name in frame.columns]
        if present == self.names:
            positions: Sequence[int] = range(len(present))
        else:
            positions = [
                find(name, present, "the training data has", source) for name in self.names
            ]
        X = np.empty((len(frame), len(self.columns)), order="F")
        # A dash column follows the column that it is taken from.
        taken = np.cumsum([column.kind != "dash" for column in self.columns]) - 1
        for index, column in enumerate(self.columns):
            X[:, index] = column.read(frame.iloc[:, positions[taken[index]]], self.missing, source)
        return X

    def to_json(self) -> dict[str, Any]:
        plain = vars(Column(""))
        columns = [
            {key: value for key, value in vars(column).items() if value != plain[key]}
            | {"name": column.name}
            for column in self.columns
        ]
        return {"columns": columns, "missing": self.missing}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Schema":
        return cls([Column(**column) for column in stored["columns"]], stored["missing"])
