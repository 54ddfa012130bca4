"""The user's own data: from any supported format to frames, and from those to a table."""

import io
import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, TextIO

import pandas as pd
from charset_normalizer import from_bytes

from qenc_cli.config.data import FileData
from qenc_cli.datasets import delimited, idx, image_layout, images, matrices, raw, workbooks
from qenc_cli.datasets.cleaning import clean
from qenc_cli.datasets.copies import with_copies_handled
from qenc_cli.datasets.table import MAX_BYTES, Table, require_size
from qenc_cli.engine.memory import release_freed_memory
from qenc_cli.errors import InputError

Reader = Callable[[bytes, Path, FileData], list[pd.DataFrame]]
_USUAL_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_BLOCK = 1 << 22
_LIBSVM_LINE = re.compile(rb"(#.*\n)*[-+.\d]+( +\d+:[-+.\deE]+)+ *(#.*)?\r?\n")


def read(settings: FileData) -> Table:
    if settings.path.is_dir():
        return _read_folder(settings)
    has_no_names = _kind(settings.path) in (".npz", ".mat", ".libsvm")
    if settings.label is None and has_no_names:
        settings = settings.changed(label="y")
    frames = read_frames(settings.path, settings)
    if settings.test:
        frames = [frames[0], read_frames(settings.test, settings)[-1]]
    table = clean(frames, settings)
    # They are as large as the table, and finding copies needs room too.
    del frames
    release_freed_memory()
    return with_copies_handled(table, settings.duplicates)


def _read_folder(settings: FileData) -> Table:
    is_idx = image_layout.holds_idx(settings.path)
    keys = ("test", "groups", "image_size") if is_idx else ("categorical",)
    if unused := [key for key in ("keep", "drop", *keys) if getattr(settings, key)]:
        kind = "IDX files" if is_idx else "images"
        raise InputError(f"A folder of {kind} takes no `{unused[0]}`. Remove that key.")
    return idx.read_folder(settings.path) if is_idx else images.read_folder(settings)


def read_frames(path: Path, settings: FileData) -> list[pd.DataFrame]:
    """Each frame's index is the row number that a user would look for in the file."""
    kind = _kind(path)
    if kind in (".xls", ".ods", ".zip", ".pkl", ".h5"):
        raise InputError(
            f"{path} must be of a format that qenc reads, but is {kind}. Save it as CSV."
        )
    try:
        frames = _parsed(kind, path, settings)
    except InputError:
        raise
    # Each library raises what it meets in a damaged file, with no common base.
    except Exception as error:  # noqa: BLE001
        raise InputError(f"{path} cannot be read as {kind[1:] or 'text'}: {error}") from None
    for frame in frames:
        require_size(len(frame), frame.shape[1], path)
        frame.columns = [str(name) for name in frame.columns]
        if len(frame) and frame.index[0] == 0:
            frame.index += 1
        frame.attrs["source"] = str(path)
    return frames


def _parsed(kind: str, path: Path, settings: FileData) -> list[pd.DataFrame]:
    if kind not in _READERS:
        with raw.opened(path) as file, _text(file, path, settings) as text:
            return [delimited.read(text, path, settings)]
    data = raw.contents(path)
    if kind in (".xlsx", ".xlsm", ".npz"):
        members = zipfile.ZipFile(io.BytesIO(data)).infolist()
        if sum(member.file_size for member in members) > MAX_BYTES:
            raise InputError(f"{path} must be at most {MAX_BYTES:,} bytes unpacked.")
    return _READERS[kind](data, path, settings)


def _kind(path: Path) -> str:
    """LIBSVM's files go by any name."""
    with raw.opened(path) as file:
        is_libsvm = _LIBSVM_LINE.match(file.read(_BLOCK))
    return ".libsvm" if is_libsvm or raw.kind(path) == ".svm" else raw.kind(path)


def _text(file: BinaryIO, path: Path, settings: FileData) -> TextIO:
    """Decoded as it is read, so that a large file is never held whole."""
    if settings.text_encoding:
        return io.TextIOWrapper(file, settings.text_encoding)
    match = from_bytes(_telling_part(file), cp_isolation=_USUAL_ENCODINGS, threshold=10.0).best()
    if match is None or "\0" in str(match)[:10_000]:
        raise InputError(
            f"{path} must be text in UTF-8, UTF-16 or cp1252, but is not. Save it as UTF-8, or "
            "name its encoding in `text_encoding`."
        )
    file.seek(0)
    return io.TextIOWrapper(file, "utf_8_sig" if match.encoding == "utf_8" else match.encoding)


def _telling_part(file: BinaryIO) -> bytes:
    """The start, and the next lines that are not ASCII, which the usual encodings all agree on."""
    part = file.read(_BLOCK)
    # UTF-16 is known by its start, and cannot be cut at a line feed's byte.
    if b"\0" in part:
        return part
    part += file.readline()
    while len(part) < 2 * _BLOCK and (lines := file.readlines(_BLOCK)):
        part += b"".join(line for line in lines if not line.isascii())
    return part


def _read_workbook(data: bytes, path: Path, settings: FileData) -> list[pd.DataFrame]:
    return [workbooks.read(data, path, settings)]


def _read_parquet(data: bytes, path: Path, settings: FileData) -> list[pd.DataFrame]:
    from pyarrow import parquet

    metadata = parquet.read_metadata(io.BytesIO(data))
    require_size(metadata.num_rows, metadata.num_columns, path)
    frame = pd.read_parquet(io.BytesIO(data))
    return [frame.reset_index(drop=frame.index.names == [None])]


def _read_json(data: bytes, path: Path, settings: FileData) -> list[pd.DataFrame]:
    frame = pd.read_json(
        _text(io.BytesIO(data), path, settings),
        lines=raw.kind(path) != ".json",
        dtype=False,
        precise_float=True,
    )
    return [frame.reset_index(drop=True)]


def _read_arff(data: bytes, path: Path, settings: FileData) -> list[pd.DataFrame]:
    from scipy.io.arff import loadarff

    rows, attributes = loadarff(_text(io.BytesIO(data), path, settings))
    frame = pd.DataFrame(rows)
    for name, kind in zip(attributes.names(), attributes.types(), strict=True):
        if kind == "nominal":
            frame[name] = pd.Categorical(rows[name].astype(str))
    return [frame]


_READERS: dict[str, Reader] = {
    ".xlsx": _read_workbook,
    ".xlsm": _read_workbook,
    ".parquet": _read_parquet,
    ".pq": _read_parquet,
    ".json": _read_json,
    ".jsonl": _read_json,
    ".ndjson": _read_json,
    ".arff": _read_arff,
    ".npz": matrices.read_npz,
    ".npy": matrices.read_npy,
    ".mat": matrices.read_mat,
    ".libsvm": matrices.read_libsvm,
}
