"""Which files of a folder are images, of which class, and which are for testing. None is opened."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from qenc_cli.datasets.table import listing
from qenc_cli.errors import InputError

MAX_FILES = 200_000
MAX_FOLDER_BYTES = 20_000_000_000
NO_IMAGE = "of no image format that qenc reads"
_SUFFIX = re.compile(r"\.(png|jpe?g|jfif|bmp|gif|tiff?|webp|p[bgp]m)", re.IGNORECASE)
_CLUTTER = ("__macosx", "thumbs.db", "desktop.ini", "@eadir")
_ROLES = {"train": "train(ing)?", "test": "test(ing)?", "validation": "val|valid|validation|dev"}


class ImageFile(NamedTuple):
    """`folders` lead to it from its class's folder, which is the first."""

    path: Path
    folders: tuple[str, ...]


@dataclass(frozen=True)
class Layout:
    """`left_out` has the files that are not used, under the reason."""

    train: list[ImageFile]
    test: list[ImageFile]
    left_out: dict[str, list[Path]]
    notes: list[str]


def holds_idx(folder: Path) -> bool:
    return any(folder.glob("*ubyte*"))


def is_image(path: Path) -> bool:
    return bool(_SUFFIX.fullmatch(path.suffix)) and path.is_file()


def natural_order(name: str) -> tuple[list[str | int], str]:
    """2.png comes before 10.png."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    """Links are followed, but not in a circle."""
    # A study that was written among the images has plots, which are no class.
    is_study = (folder / "store").is_dir() and any(folder.glob("*.yaml"))
    if (target := folder.resolve()) in above or (above and is_study):
        return
    with os.scandir(folder) as scan:
        entries = sorted(scan, key=lambda entry: natural_order(entry.name))
    for entry in entries:
        if entry.name.startswith(".") or entry.name.casefold() in _CLUTTER:
            continue
        if entry.is_dir():
            yield from _walk(folder / entry.name, above | {target})
        else:
            yield folder / entry.name


def list_files(folder: Path) -> tuple[list[Path], list[Path]]:
    """The images at any depth, in order, and the other files. Hidden files are neither."""
    images: list[Path] = []
    others: list[Path] = []
    size = 0
    try:
        for path in _walk(folder, frozenset()):
            # A link to nothing is an error, and a pipe is no image.
            if is_image(path) or (_SUFFIX.fullmatch(path.suffix) and not path.exists()):
                images.append(path)
                size += path.stat().st_size
            else:
                others.append(path)
            if len(images) + len(others) > MAX_FILES or size > MAX_FOLDER_BYTES:
                raise InputError(
                    f"{folder} must have at most {MAX_FILES:,} files and {MAX_FOLDER_BYTES:,} "
                    "bytes of images, but has more. Use a part of it."
                )
    except OSError as error:
        raise InputError(
            f"{error.filename} must be readable, but is not: {error.strerror}."
        ) from None
    return images, others


def _by_folder(files: list[ImageFile]) -> dict[str, list[ImageFile]]:
    """What lies in each top folder."""
    contents = defaultdict(list)
    for path, folders in files:
        if folders:
            contents[folders[0]].append(ImageFile(path, folders[1:]))
    return contents


def _unwrapped(files: list[ImageFile]) -> list[ImageFile]:
    """Without the lone folders that unpacking an archive leaves around the classes."""
    while len(contents := _by_folder(files)) == 1:
        [inner] = contents.values()
        if not any(file.folders for file in inner):
            break
        files = inner
    return [file for file in files if file.folders]


def _by_role(files: list[ImageFile], folder: Path) -> dict[str, dict[str, list[ImageFile]]]:
    """The top folders that are named like a split, each with the images in its classes."""
    roles: dict[str, dict[str, list[ImageFile]]] = defaultdict(dict)
    for name, inner in _by_folder(files).items():
        for role, pattern in _ROLES.items():
            if re.search(rf"(?<![a-z])({pattern})(set)?(?![a-z])", name.casefold()):
                roles[role][name] = _unwrapped(inner)
                break
    if "train" not in roles or len(roles) == 1:
        # Beside `car` and `ship`, `train` is a class.
        return {}
    if not any(roles["train"].values()):
        raise InputError(
            f"`{listing(roles['train'])}` in {folder} must hold a folder for each class, but holds "
            "the images themselves. Sort them into such folders."
        )
    return roles


def _listed(folder: Path) -> tuple[list[ImageFile], list[Path]]:
    images, others = list_files(folder)
    files = []
    for path in images:
        # macOS and Linux spell an accent differently.
        names = path.parts[len(folder.parts) : -1]
        files.append(ImageFile(path, tuple(unicodedata.normalize("NFKC", name) for name in names)))
    return files, others


def find_layout(folder: Path, test_folder: Path | None = None) -> Layout:
    """Rows go class by class, and within a class by their paths."""
    files, others = _listed(folder)
    train = _unwrapped(files)
    test: list[ImageFile] = []
    notes = []
    if roles := _by_role(train, folder):
        parts = {role: [f for inner in roles[role].values() for f in inner] for role in _ROLES}
        names = {role: " and ".join(f"`{name}`" for name in roles[role]) for role in _ROLES}
        tested = "test" if parts["test"] or test_folder else "validation"
        train = parts["train"]
        test = [] if test_folder else parts[tested]
        if test:
            notes.append(f"The test set is {names[tested]}.")
        if tested == "test" and parts["validation"]:
            train += parts["validation"]
            notes.append(f"{names['validation']} trains too, since tuning makes its own folds.")
    if test_folder:
        if not test_folder.is_dir():
            raise InputError(f"`test` must be a folder, as {folder} is, but is {test_folder}.")
        test_files, test_others = _listed(test_folder)
        if not (test := _unwrapped(test_files)):
            raise InputError(f"{test_folder} must have a folder of images for each class.")
        files += test_files
        others += test_others
    used = {file.path for file in [*train, *test]}
    left_out = {
        "in no class's folder": [file.path for file in files if file.path not in used],
        NO_IMAGE: others,
    }
    return Layout(train, test, {why: paths for why, paths in left_out.items() if paths}, notes)
