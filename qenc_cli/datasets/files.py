"""The user's own data: from any supported format to frames, and from those to a table."""

import io
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from qenc_cli.config.data import FileData
from qenc_cli.datasets import idx, raw, sheets
from qenc_cli.datasets.cleaning import clean
from qenc_cli.datasets.columns import simplified
from qenc_cli.datasets.table import MAX_BYTES, Table, listing, require_size
from qenc_cli.errors import InputError


def read(settings: FileData) -> Table:
    if settings.path.is_dir():
        if unused := [key for key in ("test", "keep", "drop", "groups") if getattr(settings, key)]:
            raise InputError(f"A folder of IDX files takes no `{unused[0]}`. Remove that key.")
        return idx.read_folder(settings.path)
    if settings.label is None:
        is_npz = raw.kind(settings.path) == ".npz"
        settings = settings.changed(label="y" if is_npz else None)
    frames = _frames(settings.path, settings)
    if settings.test:
        frames = [frames[0], _frames(settings.test, settings)[-1]]
    return clean(frames, settings)


def _frames(path: Path, settings: FileData) -> list[pd.DataFrame]:
    """Each frame's index is the row number that a user would look for in the file."""
    data, kind = raw.contents(path), raw.kind(path)
    if kind in (".xls", ".ods", ".json", ".arff", ".npy", ".zip", ".pkl", ".mat", ".h5"):
        raise InputError(f"{path} must be CSV, TSV, xlsx, Parquet or NPZ, but is {kind}.")
    if kind not in (".xlsx", ".xlsm", ".npz", ".parquet", ".pq"):
        frames = [sheets.read_text(data, path, settings)]
    else:
        try:
            frames = _binary(io.BytesIO(data), kind, path, settings)
        except InputError:
            raise
        except (ValueError, OSError, KeyError, zipfile.BadZipFile) as error:
            raise InputError(f"{path} cannot be read as {kind[1:]}: {error}") from None
    for frame in frames:
        require_size(len(frame), frame.shape[1], path)
        frame.attrs["source"] = str(path)
    return frames


def _binary(data: io.BytesIO, kind: str, path: Path, settings: FileData) -> list[pd.DataFrame]:
    if kind in (".parquet", ".pq"):
        from pyarrow import parquet

        about = parquet.read_metadata(data)
        require_size(about.num_rows, about.num_columns, path)
        frame = pd.read_parquet(data)
        frame = frame.reset_index(drop=frame.index.names == [None])
        return [frame.set_axis(frame.index + 1).rename(columns=str)]
    if sum(member.file_size for member in zipfile.ZipFile(data).infolist()) > MAX_BYTES:
        raise InputError(f"{path} must be at most {MAX_BYTES:,} bytes unpacked, but is larger.")
    data.seek(0)
    if kind == ".npz":
        return _npz(data, path, str(settings.label))
    return [sheets.read_workbook(data, path, settings)]


def _npz(data: io.BytesIO, path: Path, label: str) -> list[pd.DataFrame]:
    arrays = {simplified(name): array for name, array in np.load(data).items()}
    frames: list[pd.DataFrame] = []
    for suffix in ("",) if simplified(label) in arrays else (" train", " test"):
        labels = arrays.get(simplified(label) + suffix)
        matrices = [a for name, a in arrays.items() if name.endswith(suffix) and a is not labels]
        matrices = [array for array in matrices if array.ndim > 1]
        if labels is None and frames:
            break
        if labels is None or len(matrices) != 1 or labels.size != len(matrices[0]):
            found = listing(f"{name} {array.shape}" for name, array in arrays.items())
            raise InputError(
                f"{path} must hold one matrix of rows and an array `{label}` of as many labels (or "
                f"x_train, y_train, x_test, y_test), but holds {found}. Labels must be one a row, "
                "not "
                "one-hot; `label` names their array."
            )
        frame = pd.DataFrame(matrices[0].reshape(labels.size, -1)).add_prefix("x")
        extra = {n: a for n, a in arrays.items() if not suffix and a.shape == (labels.size,)}
        extra.pop(simplified(label), None)
        text = labels.ravel().astype(str) if labels.dtype.kind == "S" else labels.ravel()
        frames.append(pd.concat([frame, pd.DataFrame({**extra, label: text})], axis=1))
    return frames
