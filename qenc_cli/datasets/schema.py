"""How each column's cells become numbers. Training rows and new rows are read by this same code."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from math import prod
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
# A column with at most so many distinct values may well hold categories, even if they are numbers.
FEW_VALUES = 10
_MOST_CHANNELS = 4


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
            values = cells.to_numpy(float, na_value=np.nan)
        else:
            values = self._parsed(cells, missing, source)
        if codes := [
            float(mark) for mark in missing if numbers.is_number(mark) and "," not in mark
        ]:
            values = np.where(np.isin(values, codes), np.nan, values)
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
class ImageFormat:
    """How a row's columns make an image. `white` is a white pixel's value, if black is 0."""

    height: int
    width: int
    channels: int = 1
    channels_first: bool = False
    white: float | None = None

    @classmethod
    def of_axes(cls, axes: Sequence[int], X: Array) -> "ImageFormat | None":
        """Of rows `X` that were flattened from these axes, if those are an image's."""
        if len(axes) == 2 or (len(axes) == 3 and axes[2] <= _MOST_CHANNELS):
            return cls(axes[0], axes[1], prod(axes[2:])).with_white_of(X)
        if len(axes) == 3 and axes[0] <= _MOST_CHANNELS:
            return cls(axes[1], axes[2], axes[0], channels_first=True).with_white_of(X)
        return None

    def with_white_of(self, X: Array) -> "ImageFormat":
        """An array does not say its scale: it is taken for bytes, or else to reach white."""
        brightest = float(np.nanmax(X))
        if np.nanmin(X) < 0 or not brightest > 0:
            return self
        return replace(self, white=255.0 if 127 < brightest <= 255 else brightest)

    @property
    def size(self) -> int:
        return self.height * self.width * self.channels

    def __str__(self) -> str:
        return f"{self.height} × {self.width} pixels in {'grey' if self.channels < 3 else 'colour'}"


@dataclass(frozen=True)
class Schema:
    columns: Sequence[Column]
    missing: Sequence[str] = MISSING
    image: ImageFormat | None = None

    @classmethod
    def of_numbers(cls, names: Sequence[str], image: ImageFormat | None = None) -> "Schema":
        return cls([Column(str(name)) for name in names], image=image)

    @classmethod
    def of_pixels(cls, image: ImageFormat) -> "Schema":
        return cls.of_numbers([f"pixel{index}" for index in range(image.size)], image)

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
        image = {"image": asdict(self.image)} if self.image else {}
        return {"columns": columns, "missing": self.missing, **image}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Schema":
        image = ImageFormat(**stored["image"]) if "image" in stored else None
        return cls([Column(**column) for column in stored["columns"]], stored["missing"], image)
