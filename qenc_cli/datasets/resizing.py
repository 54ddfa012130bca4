"""Resizing rows of pixels. It is a linear map along each axis, kept as three small matrices."""

import numpy as np

from qenc_cli.arrays import Array, Arrays
from qenc_cli.config.data import image_axes
from qenc_cli.datasets.schema import ImageFormat

# The shares of red, green and blue in brightness (ITU-R 601), as Pillow takes them.
_LUMA = (0.299, 0.587, 0.114)


def _area_weights(old: int, new: int) -> Array:
    """(new, old): the share of each new pixel that each old one covers."""
    edges = np.arange(new + 1)[:, None] * old / new
    return np.diff(np.clip(edges - np.arange(old), 0, 1), axis=0) * new / old


def _channel_weights(old: int, new: int) -> Array:
    """(new, old). A second or a fourth channel is opacity, and is left out."""
    if old < 3:
        return np.eye(1, old).repeat(new, axis=0)
    return np.eye(3, old) if new == 3 else _LUMA @ np.eye(3, old)[None]


def fit_resizing(image: ImageFormat, size: int | str) -> Arrays:
    height, width, channels = image_axes(size)
    return {
        "resize_height": _area_weights(image.height, height),
        "resize_width": _area_weights(image.width, width),
        "resize_channels": _channel_weights(image.channels, channels or 1),
        "channels_first": np.array(image.channels_first),
    }


def resized(fitted: Arrays, pixels: Array) -> Array:
    """(rows, old pixels) → (rows, new pixels): line by line, with a pixel's channels together."""
    matrices = [fitted["resize_height"], fitted["resize_width"], fitted["resize_channels"]]
    height, width, channels = (matrix.shape[1] for matrix in matrices)
    if fitted["channels_first"]:
        images = pixels.reshape(-1, channels, height, width).transpose(0, 2, 3, 1)
    else:
        images = pixels.reshape(-1, height, width, channels)
    for matrix in matrices:
        # Each product takes the first axis after the rows, and puts the new one last.
        images = np.tensordot(images, matrix, (1, 1))
    return images.reshape(len(pixels), -1)


def variance_kept(fitted: Arrays, pixels: Array) -> float:
    """The share of these rows' variance that can be rebuilt from their resized pixels."""
    bases = {
        key: np.linalg.pinv(matrix) @ matrix
        for key, matrix in fitted.items()
        if key.startswith("resize_")
    }
    total = pixels.var(axis=0).sum()
    return float(resized(fitted | bases, pixels).var(axis=0).sum() / total) if total else 1.0
