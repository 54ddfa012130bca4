"""A folder with a subfolder of images for each class, as a table."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.config.data import FileData
from qenc_cli.datasets import grouping
from qenc_cli.datasets.copies import with_copies_handled
from qenc_cli.datasets.image_files import Header, common_format, read_header, read_pixels
from qenc_cli.datasets.image_layout import ImageFile, Layout, find_layout, natural_order
from qenc_cli.datasets.labels import loose_spelling
from qenc_cli.datasets.schema import ImageFormat, Schema
from qenc_cli.datasets.table import MAX_CLASSES, Table, counted, listing
from qenc_cli.errors import InputError

_BY_FOLDER = "folder"


def shown(path: Path, folder: Path) -> str:
    """Its name from `folder` on, as valid text whatever bytes the disk has."""
    name = path.relative_to(folder) if path.is_relative_to(folder) else path
    return _valid(name.as_posix())


def _valid(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")


def left_out_note(why: str, paths: Sequence[Path], folder: Path) -> str:
    names = listing((shown(path, folder) for path in paths), 3)
    return f"Left out {counted(len(paths), 'file')} {why}: {names}."


def read_folder(settings: FileData) -> Table:
    """The test images decide nothing: neither the size, nor whether there is colour."""
    folder = settings.path
    if settings.groups not in (None, "none", _BY_FOLDER):
        raise InputError(
            f"For a folder of images, `groups` must be `{_BY_FOLDER}` or `none`, but is "
            f"`{settings.groups}`."
        )
    layout = find_layout(folder, settings.test)
    left_out = [left_out_note(why, paths, folder) for why, paths in layout.left_out.items()]
    y, classes = _labels(layout, folder, left_out)
    files = [*layout.train, *layout.test]
    paths = [file.path for file in files]
    headers = [read_header(path) for path in paths]
    train = slice(len(layout.train))
    image = common_format(headers[train], settings.image_size, len(files))
    x = read_pixels(paths, headers, image, folder)
    notes = [
        f"Read {counted(len(files), 'image')}; the classes are the folders {listing(classes)}.",
        *layout.notes,
        *left_out,
        _size_note(headers, image),
    ]
    if layout.test and (untested := sorted(set(y[train]) - set(y[train.stop :]))):
        names = listing(f"`{classes[code]}`" for code in untested)
        notes.append(f"The test set has no image of {names}, so test scores say nothing of that.")
    groups = None
    if settings.groups == _BY_FOLDER:
        groups = _groups(layout)
        notes.append(grouping.note("an inner folder", groups))
    elif settings.groups is None and any(len(file.folders) > 1 for file in layout.train):
        notes.append(
            "Images in a class's subfolders are split as any others. If each subfolder is one "
            f"subject, `groups: {_BY_FOLDER}` keeps it on one side of every split."
        )
    test_from = train.stop if layout.test else None
    pixels = settings.pixels is not False
    table = Table(x, y, classes, Schema.of_pixels(image), groups, test_from, pixels, notes)
    return with_copies_handled(table, settings.duplicates)


def _labels(layout: Layout, folder: Path, left_out: list[str]) -> tuple[Array, list[str]]:
    """A class that only the test set has is refused later, unless `classes` leaves it out."""
    names = sorted({file.folders[0] for file in layout.train}, key=natural_order)
    if not 2 <= len(names) <= MAX_CLASSES:
        raise InputError(
            f"{folder} must hold a folder of images for each of 2 to {MAX_CLASSES} classes, but "
            f"has {len(names):,}. {' '.join([*left_out, 'For a table, name the file itself.'])}"
        )
    codes = {name: code for code, name in enumerate(names)}
    for name in dict.fromkeys(file.folders[0] for file in layout.test):
        if name not in codes:
            alike = [known for known in names if loose_spelling(known) == loose_spelling(name)]
            if len(alike) != 1:
                names.append(name)
            codes[name] = names.index(alike[0] if len(alike) == 1 else name)
    y = np.array([codes[file.folders[0]] for file in [*layout.train, *layout.test]])
    return y, [_valid(name) for name in names]


def _size_note(headers: Sequence[Header], image: ImageFormat) -> str:
    size = (image.height, image.width)
    if not (changed := sum((header.height, header.width) != size for header in headers)):
        return f"The images are {image}."
    return (
        f"The images are read as {image}, to which {changed:,} had to be resized. `image_size` "
        "sets another size."
    )


def _subject(file: ImageFile) -> str:
    """The folder below the class's. An image that lies in none stands alone."""
    return file.folders[1] if len(file.folders) > 1 else str(file.path)


def _groups(layout: Layout) -> Array:
    if shared := set(map(_subject, layout.train)) & set(map(_subject, layout.test)):
        raise InputError(
            f"No group may be in both the training and the test set, but {listing(sorted(shared))} "
            "is."
        )
    return grouping.codes_of(np.array([_subject(file) for file in [*layout.train, *layout.test]]))
