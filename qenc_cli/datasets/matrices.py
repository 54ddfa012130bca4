"""Files of bare arrays: NumPy's, MATLAB's and LIBSVM's."""

import io
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from qenc_cli.arrays import Array
from qenc_cli.config.data import ColumnRef, FileData
from qenc_cli.datasets.columns import simplified
from qenc_cli.datasets.table import listing, require_size
from qenc_cli.errors import InputError

_LEAST_IMAGE_SIDE = 4


def read_npz(data: bytes, path: Path, settings: FileData) -> list[pd.DataFrame]:
    return _frames(np.load(io.BytesIO(data)), path, settings.label)


def read_mat(data: bytes, path: Path, settings: FileData) -> list[pd.DataFrame]:
    from scipy.io import loadmat

    variables = loadmat(io.BytesIO(data), squeeze_me=True, chars_as_strings=True).items()
    arrays = {name: array for name, array in variables if isinstance(array, np.ndarray)}
    return _frames(arrays, path, settings.label)


def read_npy(data: bytes, path: Path, settings: FileData) -> list[pd.DataFrame]:
    array = np.load(io.BytesIO(data))
    if array.ndim != (1 if array.dtype.names else 2):
        raise InputError(
            f"{path} must hold a matrix with the label in one column, but has the shape "
            f"{array.shape}. For features and labels apart, use `numpy.savez`."
        )
    frame = pd.DataFrame(array)
    return [frame if array.dtype.names else frame.add_prefix("column ")]


def read_libsvm(data: bytes, path: Path, settings: FileData) -> list[pd.DataFrame]:
    from sklearn.datasets import load_svmlight_file

    X, y = load_svmlight_file(io.BytesIO(data), zero_based=True)
    require_size(X.shape[0], X.shape[1] - 1, path)
    # Named by their index in the file, which may count from 0 or from 1.
    frame = pd.DataFrame(X.toarray()).add_prefix("x").iloc[:, int(0 not in X.indices) :]
    frame[str(settings.label)] = y
    frame.attrs["sparse"] = True
    return [frame]


def _frames(named: Mapping[str, Array], path: Path, column: ColumnRef | None) -> list[pd.DataFrame]:
    """With no label `column`, the rows are new ones, which need none."""
    arrays = {simplified(name): array for name, array in named.items()}
    label = str(column)
    if column is None:
        matrices = [array for array in arrays.values() if array.ndim > 1]
        if len(matrices) != 1:
            raise InputError(f"{path} must hold one matrix of rows, but holds {len(matrices)}.")
        rows = len(matrices[0])
        frame = pd.DataFrame(matrices[0].reshape(rows, -1)).add_prefix("x")
        return [frame.assign(**{name: a for name, a in arrays.items() if a.shape == (rows,)})]
    frames: list[pd.DataFrame] = []
    for suffix in ("",) if simplified(label) in arrays else (" train", " test"):
        labels = arrays.get(simplified(label) + suffix)
        matrices = [a for name, a in arrays.items() if name.endswith(suffix) and a is not labels]
        matrices = [array for array in matrices if array.ndim > 1]
        if labels is None and frames:
            break
        if labels is None or len(matrices) != 1 or labels.size != len(matrices[0]):
            held = listing(f"{name} {array.shape}" for name, array in arrays.items())
            raise InputError(
                f"{path} must hold one matrix of rows and an array `{label}` of as many labels (or "
                f"x_train, y_train, x_test, y_test), but holds {held}. Labels must be one a row, "
                "not one-hot; `label` names their array."
            )
        frame = pd.DataFrame(matrices[0].reshape(labels.size, -1)).add_prefix("x")
        extra = {n: a for n, a in arrays.items() if not suffix and a.shape == (labels.size,)}
        extra.pop(simplified(label), None)
        text = labels.ravel().astype(str) if labels.dtype.kind == "S" else labels.ravel()
        frame = pd.concat([frame, pd.DataFrame({**extra, label: text})], axis=1)
        axes = matrices[0].shape[1:]
        frame.attrs["images"] = axes if sum(side >= _LEAST_IMAGE_SIDE for side in axes) > 1 else ()
        frames.append(frame)
    return frames
