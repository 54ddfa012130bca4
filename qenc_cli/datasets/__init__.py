"""Files → split, scaled features."""

import hashlib
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from qenc_cli.config.base import BUNDLED
from qenc_cli.config.data import Data, FileData, Rows
from qenc_cli.datasets import image_layout

if TYPE_CHECKING:
    from qenc_cli.datasets.table import Table

# Raise this when some file would be read otherwise; results stored for files are then not reused.
_READING = 2


def load(settings: Data) -> "Table":
    from qenc_cli.datasets import builtin, files, targets

    table = files.read(settings) if isinstance(settings, FileData) else builtin.read(settings)
    return targets.as_asked(table, settings)


def source_of(settings: Data) -> Data:
    """The settings without those that only pick rows, which many studies of one table vary."""
    if settings.classes and settings.task == "auto":
        settings = settings.changed(task="classification")
    return settings.changed(**dict.fromkeys(Rows.model_fields))


def fingerprint(settings: Data) -> list[object]:
    """All that determines the table, found without parsing it: contents count, and paths do not."""
    options = source_of(settings).keyed_options()
    if isinstance(settings, FileData):
        for key in ("path", "test"):
            options[key] = options[key] and [options[key].suffix.lower(), _digest(options[key])]
        return [options, _READING]
    if settings.name == "mnist":
        return [_digest(BUNDLED / "data" / "mnist")]
    library = "qiskit-machine-learning" if settings.name == "ad_hoc" else "scikit-learn"
    return [settings.name, options, version(library)]


def _digest(path: Path) -> list[str]:
    if path.is_dir() and not image_layout.holds_idx(path):
        # Here the names count too: they give the images their classes and their order.
        images = image_layout.list_files(path)[0]
        return [f"{file.relative_to(path).as_posix()!a} {_sha256(file)}" for file in images]
    files = sorted(path.glob("*ubyte*")) if path.is_dir() else [path]
    return [_sha256(file) for file in files if file.is_file()]


def _sha256(file: Path) -> str:
    with file.open("rb") as contents:
        return hashlib.file_digest(contents, "sha256").hexdigest()
