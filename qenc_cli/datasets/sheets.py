"""Delimited text and workbooks: finding the separator, and the header below any title."""

import csv
import io
import re
import warnings
from collections import Counter
from itertools import islice
from pathlib import Path

import pandas as pd

from qenc_cli.config.data import FileData
from qenc_cli.datasets.columns import is_number, position_of, simplified
from qenc_cli.datasets.table import MAX_ROWS, listing, require_size
from qenc_cli.errors import InputError

_SAMPLE = 200
# In order of trust: a comma may also be a decimal mark, and a space part of a name.
_SEPARATORS = "\t;|, "
# Trying the wrong separator makes one field of a whole line.
csv.field_size_limit(2**31 - 1)
Rows = list[list[str]]


def read_text(data: bytes, path: Path, settings: FileData) -> pd.DataFrame:
    try:
        text = data.decode(settings.text_encoding)
    except LookupError:
        raise InputError(
            f"`text_encoding` must name a codec, but is {settings.text_encoding}."
        ) from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"{path}, line {line}: the file must be {settings.text_encoding.removesuffix('-sig')} "
            "text, but is not. Save it as UTF-8, or set `text_encoding` (often cp1252 or utf-16)."
        ) from None
    if "\0" in text[:10_000]:
        raise InputError(
            f"{path} holds zero bytes. If it is UTF-16, set `text_encoding: utf-16-le`."
        )
    source = io.StringIO(text, newline=None)
    lines = list(islice(source, _SAMPLE))
    try:
        separator = settings.separator or max(_SEPARATORS, key=lambda s: _regularity(lines, s))
        sample = _split(lines, separator)
        width = max(map(len, sample), default=0)
        require_size(text.count("\n") - _SAMPLE, width, path)
        skipped, names = _header(sample, path, settings)
        decimal = settings.decimal or _decimal_mark(sample[skipped:])
        source.seek(0)
        as_text = _text_columns(names, settings)
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            frame = pd.read_csv(
                source,
                sep=separator,
                names=range(width),
                index_col=False,
                skiprows=skipped,
                skip_blank_lines=False,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=[""],
                dtype=dict.fromkeys(as_text, str),
                # Where commas may be decimal marks, points must be judged beside them.
                decimal=decimal or ".",
                low_memory=False,
            )
    except (csv.Error, pd.errors.ParserError, pd.errors.ParserWarning) as error:
        cause = str(error).strip().removeprefix("Error tokenizing data. C error: ")
        raise InputError(f"{path}: {cause}. Check the quotes there, or set `separator`.") from None
    frame.attrs["decimal"] = decimal
    frame = _named(frame, names, skipped)
    _require_even_rows(sample, skipped, names, path)
    return frame


def _require_even_rows(sample: Rows, skipped: int, names: list[str], path: Path) -> None:
    """An unquoted separator inside a value shifts the rest of its row into the wrong columns."""
    used = Counter(_used(row) for row in sample[skipped:] if any(row))
    named = max(_used(names), used.most_common(1)[0][0] if used else 0)
    for number, row in enumerate(sample[skipped:], skipped + 1):
        if _used(row) > named:
            raise InputError(
                f"{path}, row {number}: a row must have {named} fields, but this has {_used(row)}. "
                "Put quotes around a value that holds the separator."
            )


def _used(row: list[str]) -> int:
    return max((index + 1 for index, cell in enumerate(row) if cell), default=0)


def _decimal_mark(sample: Rows) -> str | None:
    """The mark of any number in which it cannot be a separator of thousands."""
    for mark in ",.":
        digits = rf"\d*[{mark}](\d\d?|\d{{4,}})|(0|\d{{4,}})[{mark}]\d+"
        telling = re.compile(rf"[-+]?({digits})([eE][-+]?\d+)?")
        if any(mark in cell and telling.fullmatch(cell) for row in sample for cell in row):
            return mark
    return None


def _text_columns(names: list[str], settings: FileData) -> list[int]:
    given = [settings.label, settings.groups, *settings.categorical]
    return [at for one in given if one is not None and (at := position_of(one, names)) is not None]


def _split(lines: list[str], separator: str) -> Rows:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in reader]


def _regularity(lines: list[str], separator: str) -> int:
    """How many rows the separator splits into the same number of fields."""
    widths = Counter(len(row) for row in _split(lines, separator) if len(row) > 1)
    regular = max(widths.values(), default=0)
    return regular // 2 if separator == " " else regular


def read_workbook(data: io.BytesIO, path: Path, settings: FileData) -> pd.DataFrame:
    with pd.ExcelFile(data, engine="openpyxl") as book:
        filled = [
            name
            for name in book.sheet_names
            if not pd.read_excel(book, name, header=None, nrows=_SAMPLE).empty
        ]
        if settings.sheet not in filled and (settings.sheet or len(filled) != 1):
            raise InputError(
                f"{path} has data on the sheets: {listing(filled) or 'none'}. Name one in `sheet`."
            )
        grid = pd.read_excel(
            book,
            settings.sheet or filled[0],
            header=None,
            dtype=object,
            keep_default_na=False,
            na_values=[""],
            nrows=MAX_ROWS + _SAMPLE,
        )
    sample = [
        [str(cell).strip() for cell in row] for row in grid.head(_SAMPLE).fillna("").to_numpy()
    ]
    skipped, names = _header(sample, path, settings)
    return _named(grid.iloc[skipped:].infer_objects(), names, skipped)


def _named(frame: pd.DataFrame, names: list[str], skipped: int) -> pd.DataFrame:
    frame.columns = [*names, *[""] * (frame.shape[1] - len(names))]
    frame.index = range(skipped + 1, skipped + 1 + len(frame))
    return frame


def _header(sample: Rows, path: Path, settings: FileData) -> tuple[int, list[str]]:
    """How many rows lie above the data, and the columns' names."""
    filled = [sum(map(bool, row)) for row in sample]
    if max(filled, default=0) < 2:
        raise InputError(
            f"{path} must have a label and at least one feature in each row, but "
            + ("has one column. Set `separator`." if any(filled) else "is empty.")
        )
    usual = Counter(count for count in filled if count > 1).most_common(1)[0][0]
    wide = [index for index, count in enumerate(filled) if count > max(1, usual // 2)]
    numbered = [f"column {index}" for index in range(max(map(_used, sample)))]
    if settings.header is not None:
        if settings.header > len(sample):
            raise InputError(f"`header` must be a row of {path} up to {len(sample)}.")
        return (
            (settings.header, sample[settings.header - 1])
            if settings.header
            else (wide[0], numbered)
        )
    label = simplified(str(settings.label))
    if not is_number(label):
        for index in wide:
            if label in map(simplified, sample[index]):
                return index + 1, sample[index]
    first, rest = sample[wide[0]], [sample[index] for index in wide[1:]]
    return (wide[0] + 1, first) if _is_header(first, rest) else (wide[0], numbered)


def _is_header(first: list[str], rest: Rows) -> bool:
    """Words above numbers are names; so are 0, 1, 2, … and words that never recur below."""
    if first[:3] == ["0", "1", "2"] and first == [str(index) for index in range(len(first))]:
        return True
    below = [[row[at] for row in rest if at < len(row) and row[at]] for at in range(len(first))]
    numeric = [at for at, cells in enumerate(below) if 2 * sum(map(is_number, cells)) > len(cells)]
    if numeric:
        words = sum(bool(first[at]) and not is_number(first[at]) for at in numeric)
        return words > sum(is_number(first[at]) for at in numeric)
    return not any(cell in cells for cell, cells in zip(first, below, strict=True))
