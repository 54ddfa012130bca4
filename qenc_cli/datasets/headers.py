"""Finding the header of a sheet or text file below any title, and naming the columns by it."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from qenc_cli.config.data import FileData
from qenc_cli.datasets.columns import simplified
from qenc_cli.datasets.numbers import is_number
from qenc_cli.datasets.schema import MISSING, as_text
from qenc_cli.errors import InputError

SAMPLE = 200
Rows = list[list[str]]


@dataclass(frozen=True)
class Header:
    """`rows` lie above the data. `second` is the number of a further header row, as of units."""

    rows: int
    names: list[str]
    second: int | None = None

    def frame(self, cells: pd.DataFrame) -> pd.DataFrame:
        """The rows below the header, indexed by their number in the file."""
        frame = cells.set_axis([*self.names, *[""] * (cells.shape[1] - len(self.names))], axis=1)
        frame.index = range(self.rows + 1, self.rows + 1 + len(frame))
        headers = [self.second] if self.second else []
        # Files that were joined repeat their header, which makes text of every column.
        if not any(map(pd.api.types.is_numeric_dtype, frame.dtypes[frame.columns != ""])):
            repeats = frame
            for position, name in enumerate(self.names):
                repeats = repeats[as_text(repeats.iloc[:, position]) == name]
            headers += list(repeats.index)
            frame = frame.drop(repeats.index)
        frame.attrs["notes"] = [f"Skipped row {row}, a second header." for row in headers[:3]]
        return frame


def used_width(row: list[str]) -> int:
    return max((index + 1 for index, cell in enumerate(row) if cell), default=0)


def row_with_label(sample: Rows, settings: FileData) -> int | None:
    label = simplified(str(settings.label))
    if is_number(label):
        return None
    return next((row for row in _wide_rows(sample) if label in map(simplified, sample[row])), None)


def _wide_rows(sample: Rows) -> list[int]:
    filled = [sum(map(bool, row)) for row in sample]
    usual = Counter(count for count in filled if count > 1).most_common(1)
    return [row for row, count in enumerate(filled) if usual and count > max(1, usual[0][0] // 2)]


def find_header(sample: Rows, path: Path, settings: FileData) -> Header:
    if not (wide := _wide_rows(sample)):
        cause = "has one column. Set `separator`." if any(map(any, sample)) else "is empty."
        raise InputError(f"{path} must have a label and a feature in each row, but {cause}")
    if settings.header and settings.header > len(sample):
        raise InputError(f"`header` must be a row of {path} up to {len(sample)}.")
    if settings.header is None:
        row = row_with_label(sample, settings)
        if row is None and _is_header(sample[wide[0]], [sample[below] for below in wide[1:]]):
            row = wide[0]
    else:
        row = settings.header - 1 if settings.header else None
    if row is None:
        return Header(wide[0], [f"column {i}" for i in range(max(map(used_width, sample)))])
    below = [index for index in wide if index > row]
    data = [sample[index] for index in below]
    second = below[0] + 1 if len(data) > 2 and _is_second_header(data[0], data[1:]) else None
    names = ["", *sample[row]] if _has_row_names(sample[row], data) else sample[row]
    return Header(second or row + 1, names, second)


def _columns(width: int, rows: Rows) -> Rows:
    return [[row[i] for row in rows if i < len(row) and row[i]] for i in range(width)]


def _numeric(columns: Rows) -> list[int]:
    return [i for i, cells in enumerate(columns) if 2 * sum(map(is_number, cells)) > len(cells)]


def _is_header(first: list[str], rest: Rows) -> bool:
    """Words above numbers are names; so are 0, 1, 2, … and words that never recur below."""
    if first[:3] == ["0", "1", "2"] and first == [str(index) for index in range(len(first))]:
        return True
    below = _columns(len(first), rest)
    if numeric := _numeric(below):
        words = sum(bool(first[i]) and not is_number(first[i]) for i in numeric)
        return words > sum(is_number(first[i]) for i in numeric)
    return not any(cell in cells for cell, cells in zip(first, below, strict=True))


def _is_second_header(first: list[str], rest: Rows) -> bool:
    """Words above all the numbers, and nothing that the data has."""
    below = _columns(len(first), rest)
    above = [first[i] for i in _numeric(below) if first[i].lower() not in ("", *MISSING)]
    is_new = not any(cell in cells for cell, cells in zip(first, below, strict=True))
    return (
        len(above) > 1
        and is_new
        and not any(cell[0].isdigit() for cell in above)
        and not any(map(is_number, above))
    )


def _has_row_names(names: list[str], data: Rows) -> bool:
    """R writes a name for each row, and none for that column."""
    if not data or Counter(map(used_width, data)).most_common(1)[0][0] != len(names) + 1:
        return False
    first = [row[0] for row in data]
    is_measured = any(is_number(cell) and not cell.isdigit() for cell in first)
    return len(set(first)) == len(first) and not is_measured
