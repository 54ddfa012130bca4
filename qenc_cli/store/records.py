"""Finished work, one file under the hash of all that determines it.

A record is an .npz file whose extra member `facts.json` holds what is not an array. Zip's
checksums reveal damage, and a damaged record counts as one that is missing.
"""

import hashlib
import io
import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np

from qenc_cli.arrays import Arrays
from qenc_cli.store.versions import Versions, installed

_FACTS = "facts.json"
_DAMAGE = (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, RuntimeError, OSError)


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


@dataclass(frozen=True, eq=False)
class Record:
    """`versions` are those of the process that made it; a record of format 1 has none."""

    facts: dict[str, Any]
    arrays: Arrays = field(default_factory=dict)
    versions: Versions | None = field(default_factory=installed)


@contextmanager
def replacing(path: Path, scratch: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` whole, or not at all."""
    draft = scratch / f"{os.getpid()}-{path.name}.part"
    try:
        with draft.open("wb") as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


class Store:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._prefix = f"{directory}{os.sep}"

    def _path(self, key: str) -> str:
        """As text, since making a `Path` takes longer than finding the file."""
        return f"{self._prefix}{key}.npz"

    def __contains__(self, key: str) -> bool:
        return os.path.exists(self._path(key))  # noqa: PTH110

    def outline(self) -> str:
        """Changes whenever a record is added, removed or written to."""
        with os.scandir(self.directory) as files:
            seen = [
                (f.name, (s := f.stat()).st_size, s.st_mtime_ns)
                for f in files
                if f.name.endswith(".npz")
            ]
        return digest(sorted(seen))

    def put(self, key: str, record: Record) -> None:
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            head = {
                "key": key,
                "arrays": list(record.arrays),
                "facts": record.facts,
                "versions": record.versions,
            }
            archive.writestr(zipfile.ZipInfo(_FACTS), json.dumps(head))
            for name, array in record.arrays.items():
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                    np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)
        with replacing(Path(self._path(key)), self.directory) as file:
            file.write(packed.getbuffer())

    def put_missing(self, records: dict[str, Record]) -> None:
        for key, record in records.items():
            if key not in self:
                self.put(key, record)

    def get(self, key: str, only: str | None = None, check_all: bool = False) -> Record | None:
        """With `only`, just the array of that name is read. `check_all` finds damage to any."""
        try:
            with open(self._path(key), "rb", buffering=0) as file:  # noqa: PTH123
                data = file.read()
        except FileNotFoundError:
            return None
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                head = json.loads(archive.read(_FACTS))
                wanted = [name for name in head["arrays"] if only in (None, name)]
                checked = head["arrays"] if check_all else wanted
                members = {name: archive.read(f"{name}.npy") for name in checked}
            if head["key"] != key:
                return None
            arrays = {name: np.lib.format.read_array(io.BytesIO(members[name])) for name in wanted}
            return Record(head["facts"], arrays, head.get("versions"))
        except _DAMAGE:
            return None

    def sound(self, key: str, only: str = "") -> Record | None:
        """A record's facts, and the array `only`. A damaged record is removed, to be made again."""
        if key not in self:
            return None
        if (record := self.get(key, only, check_all=True)) is None:
            self.remove(key)
        return record

    def remove(self, key: str) -> None:
        Path(self._path(key)).unlink(missing_ok=True)
