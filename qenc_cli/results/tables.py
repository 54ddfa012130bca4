"""CSV files in which users' text stays text, also in a spreadsheet."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, repeat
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


def _in_label_units(value: float | None) -> str | None:
    """A label's units may be so small that `cell` would round them away."""
    return None if value is None else f"{value:.10g}"


def _formatter(column: str) -> Callable[[Any], Any]:
    return _in_label_units if column in IN_LABEL_UNITS else cell


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return "+".join(map(str, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value if isinstance(value, str) else f"{value:g}"


def tuned_text(tuned: Mapping[str, Any]) -> str:
    """Such as `scale=0.5 C=10`."""
    return " ".join(f"{name}={_shown(value)}" for name, value in tuned.items())


def _text(cells: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(cells)
    return text.getvalue()


def lines(columns: Sequence[str], rows: Iterable[Row]) -> str:
    return _text([_formatter(column)(row.get(column)) for column in columns] for row in rows)


def series_lines(columns: Sequence[str], shared: Row, series: Mapping[str, Sequence[Any]]) -> str:
    """A line for each position in the `series`. What they all share is formatted once."""
    cells = [
        map(_formatter(column), series[column])
        if column in series
        else repeat(_formatter(column)(shared.get(column)))
        for column in columns
    ]
    return _text(zip(*cells, strict=False))


def write_lines(folder: Folder, name: str, columns: Sequence[str], texts: Iterable[str]) -> None:
    with folder.writing(name) as file:
        file.writelines(text.encode() for text in chain([_text([columns])], texts))


def write(folder: Folder, name: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
    write_lines(folder, name, columns, [lines(columns, rows)])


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
