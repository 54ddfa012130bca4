"""A study's folder: its manifest, its lock, and the rule that qenc replaces only its own files."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import IO, Any

from qenc_cli.errors import InputError
from qenc_cli.store.records import Store, replacing
from qenc_cli.version import FORMAT

MANIFEST = "manifest.json"
# With the manifest, all that a report is made from, but for records, which never change.
TABLES = (
    "scores.csv",
    "epochs.csv",
    "resources.csv",
    "analysis.csv",
    "front.csv",
    "rivals.csv",
    "reference.csv",
)
REPORT = "report"
# Made with the report, and removed with it.
ANSWER = "answer.json"
_WRITTEN = "written.txt"
_PREAMBLE = "Files that qenc wrote here, and so may replace:"


class Folder:
    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} must be a folder, but is a file. Choose another `--out`.")
        self.path = path
        self.store = Store(path / "store")
        self._written = self._read_written()
        self._has_changed = False
        self.removed_report = False

    def _read_written(self) -> set[str]:
        if not (listing := self.path / _WRITTEN).exists():
            return set()
        text = listing.read_text("utf-8", "replace")
        if text[: len(_PREAMBLE)] != _PREAMBLE[: len(text)]:
            raise self._foreign(_WRITTEN)
        return set(text.splitlines()[1:])

    def _foreign(self, name: str) -> InputError:
        return InputError(
            f"{self.path / name} was not written by qenc, which will not overwrite it. Move it, or "
            "choose another `--out`."
        )

    def manifest(self) -> dict[str, Any]:
        """Empty if there is none, or if it is damaged."""
        try:
            manifest = json.loads((self.path / MANIFEST).read_bytes())
            version = int(manifest["format_version"])
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return {}
        if version > FORMAT:
            raise InputError(
                f"{self.path} has format version {version}, but this qenc reads up to {FORMAT}. "
                "Upgrade qenc."
            )
        return manifest

    def require_free(self, *names: str) -> None:
        for name in names:
            if name not in self._written and (self.path / name).exists():
                raise self._foreign(name)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system drops this lock with the process, however that ends."""
        from filelock import FileLock, Timeout

        self.store.directory.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.store.directory / "qenc.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise InputError(
                f"Another qenc is already running in {self.path}. Wait for it, or choose another "
                "`--out`."
            ) from None
        try:
            for draft in self.store.directory.glob("[0-9]*-*.part"):
                draft.unlink()
            yield
        finally:
            # A report made meanwhile was of use until now, and said that it was incomplete.
            if self._has_changed:
                with suppress(OSError):
                    self._remove_report()
            lock.release()

    @contextmanager
    def writing(self, name: str) -> Iterator[IO[bytes]]:
        self.require_free(name)
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if name not in self._written:
            # Claimed first, so that a kill never leaves a file of ours that looks foreign.
            with (self.path / _WRITTEN).open("a", encoding="utf-8") as listing:
                listing.write(f"{_PREAMBLE[listing.tell() :]}\n{name}")
            self._written.add(name)
        is_report = name == ANSWER or name.startswith(f"{REPORT}/")
        scratch = path.parent if is_report else self.store.directory
        with replacing(path, scratch) as file:
            yield file
            if name in (MANIFEST, *TABLES) and not self._has_changed:
                file.close()
                self._before_replacing(path, Path(file.name))

    def _before_replacing(self, path: Path, draft: Path) -> None:
        """The report goes first, so that not even a kill leaves it beside other results."""
        is_reported = (self.path / REPORT).exists() or (self.path / ANSWER).exists()
        if not (is_reported and path.exists() and path.read_bytes() == draft.read_bytes()):
            self._has_changed = True
            self._remove_report()

    def _remove_report(self) -> None:
        # `qenc report` takes no lock, and may have added to the list.
        self._written |= self._read_written()
        if ANSWER in self._written:
            (self.path / ANSWER).unlink(missing_ok=True)
        self.removed_report |= self.remove_others(REPORT, set())

    def write_config(self, stem: str, text: str) -> Path:
        """A file of that name that says anything else is left as it is, and this one numbered."""
        with self.locked():
            for attempt in count(1):
                path = self.path / (f"{stem}-{attempt}.yaml" if attempt > 1 else f"{stem}.yaml")
                if not path.exists():
                    self.write(path.name, text)
                if path.read_bytes() == text.encode():
                    break
        return path

    def write(self, name: str, contents: str | bytes) -> None:
        with self.writing(name) as file:
            file.write(contents.encode() if isinstance(contents, str) else contents)

    def remove_others(self, directory: str, kept: set[str]) -> bool:
        """Delete what qenc wrote under `directory`, but for `kept`. Returns whether any was."""
        stale = [
            path
            for path in (self.path / directory).rglob("*")
            if (name := path.relative_to(self.path).as_posix()) in self._written
            and name not in kept
        ]
        for path in stale:
            path.unlink()
        for parent in sorted({path.parent for path in stale}, reverse=True):
            with suppress(OSError):
                parent.rmdir()
        return bool(stale)

    def update_manifest(self, **sections: Any) -> None:
        manifest = self.manifest() | {"format_version": FORMAT} | sections
        self.write(MANIFEST, json.dumps(manifest, indent=1, ensure_ascii=False) + "\n")
