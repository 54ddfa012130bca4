"""CSV files in which users' text stays text, also in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import repeat
from typing import TYPE_CHECKING, Any

from qenc_cli.results.columns import IN_LABEL_UNITS
from qenc_cli.store.folder import Folder

if TYPE_CHECKING:
    import pandas as pd

Row = Mapping[str, Any]
_FORMULA = ("=", "+", "-", "@", "\t", "\r", "'")
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?")
_TEXT = "dataset encoding model scenario device split trial record physical_qubits job_ids circuit"


def cell(value: Any) -> Any:
    """As it is written: text that a spreadsheet would run gets a leading apostrophe."""
    if isinstance(value, float):
        # Digits past these may depend on the BLAS library, or on what was computed alongside.
        return f"{round(value, 10) + 0.0:.10g}"
    if isinstance(value, str) and value.startswith(_FORMULA):
        return f"'{value}"
    return value


def _cell_of(column: str, value: Any) -> Any:
    """A label's units may be so small that `cell` would round them away."""
    return f"{value:.10g}" if column in IN_LABEL_UNITS and value is not None else cell(value)


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return "+".join(map(str, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value if isinstance(value, str) else f"{value:g}"


def tuned_text(tuned: Mapping[str, Any]) -> str:
    """Such as `scale=0.5 C=10`."""
    return " ".join(f"{name}={_shown(value)}" for name, value in tuned.items())


class Writer:
    def __init__(self, text: io.TextIOWrapper, columns: Sequence[str]) -> None:
        self._rows = csv.writer(text, lineterminator="\n")
        self._columns = columns
        self._rows.writerow(columns)

    def add(self, row: Row) -> None:
        self._rows.writerow([_cell_of(column, row.get(column)) for column in self._columns])

    def add_series(self, shared: Row, series: Mapping[str, Sequence[Any]]) -> None:
        """A row for each position in the `series`. What they all share is formatted once."""
        cells = [
            map(partial(_cell_of, column), series[column])
            if column in series
            else repeat(_cell_of(column, shared.get(column)))
            for column in self._columns
        ]
        self._rows.writerows(zip(*cells, strict=False))


@contextmanager
def writer(folder: Folder, name: str, columns: Sequence[str]) -> Iterator[Writer]:
    with folder.writing(name) as file, io.TextIOWrapper(file, "utf-8", newline="") as text:
        yield Writer(text, columns)


def write(folder: Folder, name: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
    with writer(folder, name, columns) as table:
        for row in rows:
            table.add(row)


def _value(text: str, numeric: bool) -> Any:
    if numeric and _NUMBER.fullmatch(text):
        return int(text) if text.isdigit() else float(text)
    return text.removeprefix("'")


def parse(contents: bytes) -> "pd.DataFrame":
    """In a column that mixes numbers and words, as `pca` may, the numbers are numbers."""
    import pandas as pd

    names = _TEXT.split()
    frame = pd.read_csv(
        io.BytesIO(contents),
        dtype=dict.fromkeys(names, "str"),
        keep_default_na=False,
        na_values=[""],
        low_memory=False,
    )
    for column in frame.select_dtypes("str"):
        values = {
            text: _value(text, column not in names) for text in frame[column].dropna().unique()
        }
        if any(text != value for text, value in values.items()):
            frame[column] = frame[column].map(pd.Series(values, dtype=object))
    return frame
