"""Excel workbooks."""

import io
from pathlib import Path

import pandas as pd

from qenc_cli.config.data import FileData
from qenc_cli.datasets.headers import SAMPLE, Rows, find_header, row_with_label
from qenc_cli.datasets.numbers import decimal_mark
from qenc_cli.datasets.table import MAX_ROWS, listing
from qenc_cli.errors import InputError


def read(data: bytes, path: Path, settings: FileData) -> pd.DataFrame:
    with pd.ExcelFile(io.BytesIO(data), engine="openpyxl") as book:
        heads = {name: _cells(book, name, SAMPLE) for name in book.sheet_names}
        samples = {name: _as_rows(head) for name, head in heads.items() if not head.empty}
        sheet = _chosen_sheet(samples, path, settings)
        _require_stored_values(data, sheet, heads[sheet], path)
        grid = _cells(book, sheet, MAX_ROWS + SAMPLE)
    header = find_header(samples[sheet], path, settings)
    frame = header.frame(grid.iloc[header.rows :].infer_objects())
    typed = [cell for cell in frame.head(SAMPLE).to_numpy().ravel() if isinstance(cell, str)]
    frame.attrs["decimal"] = settings.decimal or decimal_mark(map(str.strip, typed))
    return frame


def _cells(book: pd.ExcelFile, sheet: str, rows: int) -> pd.DataFrame:
    return pd.read_excel(
        book, sheet, header=None, dtype=object, keep_default_na=False, na_values=[""], nrows=rows
    )


def _as_rows(cells: pd.DataFrame) -> Rows:
    return [[str(cell).strip() for cell in row] for row in cells.fillna("").to_numpy()]


def _chosen_sheet(samples: dict[str, Rows], path: Path, settings: FileData) -> str:
    if settings.sheet:
        sheets = [settings.sheet] if settings.sheet in samples else []
    else:
        sheets = [
            name for name, rows in samples.items() if row_with_label(rows, settings) is not None
        ]
        sheets = sheets or list(samples)
    if len(sheets) != 1:
        cause = f"has data on the sheets {listing(samples)}. Name one in `sheet`"
        raise InputError(f"{path} {cause if samples else 'is empty'}.")
    return sheets[0]


def _require_stored_values(data: bytes, sheet: str, head: pd.DataFrame, path: Path) -> None:
    """A program that writes formulas often leaves it to Excel to work them out."""
    with pd.ExcelFile(io.BytesIO(data), "openpyxl", engine_kwargs={"data_only": False}) as book:
        written = _cells(book, sheet, SAMPLE)
    is_formula = written.map(lambda cell: str(cell).startswith("="))
    if is_formula.any(axis=None) and head.reindex_like(written)[is_formula].isna().all(axis=None):
        raise InputError(
            f"The formulas of {path} have no stored values. Open it in a spreadsheet program and "
            "save it again."
        )
