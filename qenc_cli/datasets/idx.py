"""A folder of IDX files, named as MNIST's are."""

from math import prod
from pathlib import Path

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.datasets.labels import encode_labels
from qenc_cli.datasets.raw import contents
from qenc_cli.datasets.schema import ImageFormat, Schema
from qenc_cli.datasets.table import Table, require_size
from qenc_cli.errors import InputError


def _array(path: Path) -> Array:
    data = contents(path)
    start = 4 + 4 * data[3] if len(data) > 3 else 4
    if data[:3] == b"\0\0\x08" and len(data) >= start > 4:
        shape = np.frombuffer(data[4:start], ">u4").tolist()
        if prod(shape) == len(data) - start > 0:
            return np.frombuffer(data, np.uint8, offset=start).reshape(shape)
    raise InputError(f"{path} must be a whole IDX file of unsigned bytes, but is not.")


def _pair(folder: Path, *prefixes: str) -> tuple[Array, Array] | None:
    matches = [
        [p for prefix in prefixes for p in folder.glob(f"*{prefix}-{part}*ubyte*") if p.is_file()]
        for part in ("images", "labels")
    ]
    if not any(matches):
        return None
    if any(len({path.name.removesuffix(".gz") for path in paths}) != 1 for paths in matches):
        raise InputError(
            f"{folder} must hold one `{prefixes[0]}-images-idx3-ubyte` file and one "
            f"`{prefixes[0]}-labels-idx1-ubyte` file, but has {len(matches[0])} and "
            f"{len(matches[1])}."
        )
    images, labels = (_array(min(paths)) for paths in matches)
    if labels.size != len(images):
        raise InputError(f"{folder} has {len(images):,} images, but {labels.size:,} labels.")
    return images, labels.ravel()


def read_folder(folder: Path) -> Table:
    train = _pair(folder, "train")
    test = _pair(folder, "t10k", "test")
    if train is None:
        raise InputError(
            f"A folder must hold IDX files such as `train-images-idx3-ubyte.gz`, but {folder} has "
            "none. For a table, name the file itself."
        )
    if test and test[0].shape[1:] != train[0].shape[1:]:
        raise InputError(f"The training and test images of {folder} must be of one size.")
    x, labels = map(np.concatenate, zip(train, test, strict=True)) if test else train
    image = ImageFormat.of_axes(x.shape[1:], train[0])
    x = x.reshape(len(x), -1)
    require_size(len(x), x.shape[1], folder)
    schema = Schema.of_numbers([f"pixel{index}" for index in range(x.shape[1])], image)
    test_from = len(train[0]) if test else None
    return Table(x, *encode_labels(labels), schema, test_from=test_from, pixels=True)
