"""Published figures that a report shows beside qenc's own."""

import csv
from pathlib import Path
from typing import NamedTuple

from qenc_cli.errors import InputError

_NEEDED = ("scenario", "encoding", "accuracy")


class Published(NamedTuple):
    scenario: str
    encoding: str
    accuracy: float
    split: str
    source: str


def read_reference(path: Path, contents: bytes | None = None) -> list[Published]:
    """`contents` are the file's, if it has been read already."""
    try:
        text = (path.read_bytes() if contents is None else contents).decode("utf-8-sig")
        reader = csv.DictReader(text.splitlines(), restval="")
    except (UnicodeError, OSError):
        raise InputError(f"{path} must be a CSV file in UTF-8, but is not.") from None
    reader.fieldnames = [name.strip().lower() for name in reader.fieldnames or ()]
    if not set(_NEEDED) <= set(reader.fieldnames):
        raise InputError(
            f"{path} must start with a header of the comma-separated columns {', '.join(_NEEDED)}, "
            f"but starts with `{','.join(reader.fieldnames)}`."
        )
    figures = []
    for cells in reader:
        row = {key: value.strip() for key, value in cells.items() if key}
        if not any(row.values()):
            continue
        text = row["accuracy"]
        split = row.get("split", "").lower() or "train"
        is_fraction = text.replace(".", "", 1).isdecimal() and float(text) <= 1
        if not is_fraction or split not in ("train", "test") or any(cells.get(None) or ()):
            raise InputError(
                f"{path}, line {reader.line_num}: a row must have an `accuracy` from 0 to 1 and a "
                f"`split` of train or test, but has `{text}` and `{split}`."
            )
        figures.append(
            Published(row["scenario"], row["encoding"], float(text), split, row.get("source", ""))
        )
    return figures
