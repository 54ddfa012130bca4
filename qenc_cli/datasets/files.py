"""The user's own data: from any supported format to frames, and from those to a table."""

import io
import re
import zipfile
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from charset_normalizer import from_bytes

from qenc_cli.config.data import FileData
from qenc_cli.datasets import delimited, idx, image_layout, images, matrices, raw, workbooks
from qenc_cli.datasets.cleaning import clean
from qenc_cli.datasets.table import MAX_BYTES, Table, require_size
from qenc_cli.errors import InputError

Reader = Callable[[bytes, Path, FileData], list[pd.DataFrame]]
_USUAL_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_LIBSVM_LINE = re.compile(rb"(#.*\n)*[-+.\d]+( +\d+:[-+.\deE]+)+ *(#.*)?\r?\n")


def read(settings: FileData) -> Table:
    if settings.path.is_dir():
        return _read_folder(settings)
    data = raw.contents(settings.path)
    has_no_names = _kind(settings.path, data) in (".npz", ".mat", ".libsvm")
    if settings.label is None and has_no_names:
        settings = settings.changed(label="y")
    frames = read_frames(data, settings.path, settings)
    if settings.test:
        frames = [frames[0], read_frames(raw.contents(settings.test), settings.test, settings)[-1]]
    return clean(frames, settings)


def _read_folder(settings: FileData) -> Table:
    is_idx = image_layout.holds_idx(settings.path)
    keys = ("test", "groups", "image_size") if is_idx else ("categorical",)
    if unused := [key for key in ("keep", "drop", *keys) if getattr(settings, key)]:
        kind = "IDX files" if is_idx else "images"
        raise InputError(f"A folder of {kind} takes no `{unused[0]}`. Remove that key.")
    return idx.read_folder(settings.path) if is_idx else images.read_folder(settings)


def read_frames(data: bytes, path: Path, settings: FileData) -> list[pd.DataFrame]:
    """Each frame's index is the row number that a user would look for in the file."""
    kind = _kind(path, data)
    if kind in (".xls", ".ods", ".zip", ".pkl", ".h5"):
        raise InputError(
            f"{path} must be of a format that qenc reads, but is {kind}. Save it as CSV."
        )
    try:
        if kind in (".xlsx", ".xlsm", ".npz"):
            members = zipfile.ZipFile(io.BytesIO(data)).infolist()
            if sum(member.file_size for member in members) > MAX_BYTES:
                raise InputError(f"{path} must be at most {MAX_BYTES:,} bytes unpacked.")
        frames = _READERS.get(kind, _read_delimited)(data, path, settings)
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


def _kind(path: Path, data: bytes) -> str:
    """LIBSVM's files go by any name."""
    return ".libsvm" if _LIBSVM_LINE.match(data) or raw.kind(path) == ".svm" else raw.kind(path)


def _text(data: bytes, path: Path, settings: FileData) -> str:
    if settings.text_encoding:
        return data.decode(settings.text_encoding)
    text = from_bytes(data, cp_isolation=_USUAL_ENCODINGS, threshold=10.0).best()
    if text is None or "\0" in str(text)[:10_000]:
        raise InputError(
            f"{path} must be text in UTF-8, UTF-16 or cp1252, but is not. Save it as UTF-8, or "
            "name its encoding in `text_encoding`."
        )
    return str(text)


def _read_delimited(data: bytes, path: Path, settings: FileData) -> list[pd.DataFrame]:
    return [delimited.read(_text(data, path, settings), path, settings)]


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
        io.StringIO(_text(data, path, settings)),
        lines=raw.kind(path) != ".json",
        dtype=False,
        precise_float=True,
    )
    return [frame.reset_index(drop=True)]


def _read_arff(data: bytes, path: Path, settings: FileData) -> list[pd.DataFrame]:
    from scipy.io.arff import loadarff

    rows, attributes = loadarff(io.StringIO(_text(data, path, settings), newline=None))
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
