"""Delimited text: its separator, and rows that have too few or too many fields."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from qenc_cli.config.data import FileData
from qenc_cli.datasets import numbers
from qenc_cli.datasets.columns import position_of
from qenc_cli.datasets.headers import SAMPLE, Header, Rows, find_header, used_width
from qenc_cli.datasets.table import require_size
from qenc_cli.engine.memory import release_freed_memory
from qenc_cli.errors import InputError

# In order of trust: a comma may also be a decimal mark, and a space part of a name.
_SEPARATORS = "\t;|, "
_BLOCK = 1 << 22
# Trying the wrong separator makes one field of a whole line.
csv.field_size_limit(2**31 - 1)


def read(source: TextIO, path: Path, settings: FileData) -> pd.DataFrame:
    lines = list(islice(source, SAMPLE))
    try:
        separator = settings.separator or max(_SEPARATORS, key=lambda s: _regularity(lines, s))
        sample = _split(lines, separator)
        width = max(map(len, sample), default=0)
        blocks = iter(partial(source.read, _BLOCK), "")
        require_size(sum(block.count("\n") for block in blocks), width, path)
        header = find_header(sample, path, settings)
        cells = list(chain.from_iterable(sample[header.rows :]))
        decimal = settings.decimal or numbers.decimal_mark(cells)
        # pandas would take 1.045 for a little over one, whatever stands beside it.
        is_doubtful = not decimal and any(map(re.compile(numbers.THREE_DIGITS_ON).fullmatch, cells))
        names = range(max(width, len(header.names)))
        frame = _parse(
            source,
            names,
            names if is_doubtful else _text_columns(header, settings),
            sep=separator,
            skiprows=header.rows,
            decimal=decimal or ".",
        )
        frame = header.frame(frame)
        _require_even_rows(frame, header, sample, source, separator, path)
    except (csv.Error, pd.errors.ParserError, pd.errors.ParserWarning) as error:
        cause = str(error).strip().removeprefix("Error tokenizing data. C error: ")
        raise InputError(f"{path}: {cause}. Check the quotes there, or set `separator`.") from None
    frame.attrs["decimal"] = decimal
    return frame


def _parse(source: TextIO, names: range, texts: Sequence[int], **layout: Any) -> pd.DataFrame:
    """A column holds numbers only if all its cells do, though the file is read in pieces."""
    source.seek(0)
    with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        frame = pd.read_csv(
            source,
            names=names,
            index_col=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=[""],
            dtype=dict.fromkeys(texts, str),
            **layout,
        )
    # The pieces were as large as the whole frame.
    release_freed_memory()
    mixed = [
        position
        for position, dtype in frame.dtypes.items()
        if pd.api.types.is_object_dtype(dtype)
        and pd.api.types.infer_dtype(frame[position]).startswith("mixed")
    ]
    if not mixed:
        return frame
    del frame
    return _parse(source, names, [*texts, *mixed], **layout)


def _require_even_rows(
    frame: pd.DataFrame,
    header: Header,
    sample: Rows,
    source: TextIO,
    separator: str,
    path: Path,
) -> None:
    """A separator too many or too few shifts the rest of its row into the wrong columns."""
    data = [row for row in sample[header.rows :] if any(row)]
    if not data:
        return
    width = max(used_width(header.names), Counter(map(used_width, data)).most_common(1)[0][0])
    filled = frame.notna().to_numpy(bool)
    if (is_long := filled[:, width:].any(axis=1)).any():
        raise InputError(
            f"{path}, row {frame.index[is_long][0]}: a row must have {width} fields, but this has "
            "more. Put quotes around a value that holds the separator."
        )
    # pandas pads a short row, so rows that end empty are looked at again.
    doubtful = set(frame.index[filled.any(axis=1) & ~filled[:, width - 1]])
    last_of_data = np.max(frame.index[2 * filled.sum(axis=1) > width].to_numpy(int), initial=0)
    source.seek(0)
    rows = csv.reader(source, delimiter=separator, skipinitialspace=True)
    for number, row in enumerate(islice(rows, max(doubtful, default=0)), 1):
        if number in doubtful and len(row) < width:
            is_remark = row[0].startswith("#") or number > last_of_data
            if not is_remark:
                raise InputError(
                    f"{path}, row {number}: a row must have {width} fields, but this has "
                    f"{len(row)}. Give a missing value an empty field of its own."
                )


def _text_columns(header: Header, settings: FileData) -> list[int]:
    given = [settings.label, settings.groups, *settings.categorical]
    positions = (position_of(name, header.names) for name in given if name is not None)
    return [position for position in positions if position is not None]


def _split(lines: list[str], separator: str) -> Rows:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in reader]


def _regularity(lines: list[str], separator: str) -> int:
    """How many rows the separator splits into the same number of fields."""
    widths = Counter(len(row) for row in _split(lines, separator) if len(row) > 1)
    regular = max(widths.values(), default=0)
    return regular // 2 if separator == " " else regular
