"""Image files → rows of pixels of one size, from 0 to 255. One image is open at a time."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import sqrt
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from qenc_cli.arrays import Array
from qenc_cli.config.data import image_axes
from qenc_cli.datasets.schema import ImageFormat
from qenc_cli.datasets.table import MAX_CELLS, require_size
from qenc_cli.errors import InputError

MAX_PIXELS = 64_000_000
# 64 × 64 in grey, or a little over 32 × 32 in colour: far more than any circuit takes.
_DEFAULT_VALUES = 4096
# Pillow goes by a file's contents, and would otherwise hand some formats to other programs.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
_QUARTER_TURNS = (5, 6, 7, 8)
WHITE = 255
_DEEP_WHITE = 65_535


class Header(NamedTuple):
    """Of the image as it is shown."""

    height: int
    width: int
    has_colour: bool
    is_deep: bool


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    too_large = f"{path} must have at most {MAX_PIXELS:,} pixels, but has more. Shrink it."
    try:
        with (
            # Pillow warns of odd metadata, and of sizes that are refused here.
            warnings.catch_warnings(action="ignore"),
            # Given a path, it maps a TIFF file into memory, and then garbles a rotated one.
            path.open("rb") as file,
            Image.open(file, formats=_FORMATS) as image,
        ):
            if image.height * image.width > MAX_PIXELS:
                raise InputError(too_large)
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(too_large) from None
    # Each decoder raises what it meets in a damaged file, with no common base.
    except Exception as error:  # noqa: BLE001
        is_unknown = isinstance(error, UnidentifiedImageError)
        cause = "its format is unknown" if is_unknown else str(error).rstrip(".")
        raise InputError(
            f"{path} must be a whole image, but cannot be read: {cause}. Replace or remove it."
        ) from None


def _is_deep(image: Image.Image) -> bool:
    """Whether it is grey with more than 8 bits."""
    return image.mode.startswith(("I", "F"))


def read_header(path: Path) -> Header:
    with _opened(path) as image:
        width, height = image.size
        # Asked for EXIF data that its header lacks, a PNG file would be decoded whole.
        if (
            "exif" in image.info
            and image.getexif().get(ExifTags.Base.Orientation) in _QUARTER_TURNS
        ):
            width, height = height, width
        return Header(height, width, Image.getmodebase(image.mode) != "L", _is_deep(image))


def common_format(headers: Sequence[Header], size: int | str | None, rows: int) -> ImageFormat:
    """The `size` that is asked for, or else the median size, shrunk if it is large."""
    channels = 3 if any(header.has_colour for header in headers) else 1
    if size is not None:
        height, width, asked = image_axes(size)
        return ImageFormat(height, width, asked or channels, white=WHITE)
    height = median_low(header.height for header in headers)
    width = median_low(header.width for header in headers)
    most = min(_DEFAULT_VALUES, MAX_CELLS // rows) // channels
    if height * width > most:
        height = min(most, max(1, int(sqrt(most * height / width))))
        width = min(width, most // height)
    return ImageFormat(height, width, channels, white=WHITE)


def _on_white(image: Image.Image, mode: str) -> Image.Image:
    if not image.has_transparency_data:
        return image if image.mode == mode else image.convert(mode)
    layer = image if image.mode == "RGBA" else image.convert("RGBA")
    page = Image.new("RGB", image.size, "white")
    page.paste(layer, mask=layer)
    return page if mode == "RGB" else page.convert(mode)


def _pixels(path: Path, format: ImageFormat) -> Array:
    """(height, width, 1 or 3)."""
    size = (format.width, format.height)
    with _opened(path) as image:
        # A JPEG file can be decoded at an eighth of its size, in a fraction of the time.
        image.draft(None, (4 * max(size), 4 * max(size)))
        ImageOps.exif_transpose(image, in_place=True)
        if _is_deep(image):
            unit = 1 if image.mode == "F" else _DEEP_WHITE / WHITE
            grey = Image.fromarray(np.asarray(image, np.float32))
            pixels = np.asarray(grey.resize(size, Image.Resampling.BOX)) / unit
            if not np.isfinite(pixels).all():
                raise ValueError("some pixels are not finite")
        else:
            flat = _on_white(image, "RGB" if format.channels == 3 else "L")
            pixels = np.asarray(flat.resize(size, Image.Resampling.BOX))
    return np.atleast_3d(pixels)


def read_pixels(
    paths: Sequence[Path], headers: Sequence[Header], format: ImageFormat, source: Path
) -> Array:
    """(files, `format.size`). The images are stretched to the format, whatever their shapes."""
    require_size(len(paths), format.size, f"{source}, read as {format},")
    dtype = np.float32 if any(header.is_deep for header in headers) else np.uint8
    images = np.empty((len(paths), format.height, format.width, format.channels), dtype)
    for index, path in enumerate(paths):
        images[index] = _pixels(path, format)
    if format.channels_first:
        images = images.transpose(0, 3, 1, 2)
    return images.reshape(len(paths), -1)
