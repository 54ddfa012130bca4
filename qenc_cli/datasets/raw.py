"""A file's bytes, unzipped and bounded."""

import gzip
import io
import zlib
from pathlib import Path
from typing import BinaryIO

from qenc_cli.datasets.table import MAX_BYTES
from qenc_cli.errors import InputError


def contents(path: Path) -> bytes:
    with opened(path) as file:
        return file.read()


def opened(path: Path) -> BinaryIO:
    too_large = InputError(f"{path} must be at most {MAX_BYTES:,} bytes unpacked, but is larger.")
    if path.stat().st_size > MAX_BYTES:
        raise too_large
    if path.suffix.lower() != ".gz":
        return path.open("rb")
    try:
        with gzip.open(path) as file:
            data = file.read(MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} must be a whole gzip file, but is not: {error}.") from None
    if len(data) > MAX_BYTES:
        raise too_large
    return io.BytesIO(data)


def kind(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix
