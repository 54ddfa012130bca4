"""What `run`, `analyze` and `search` all start from: a config, its data and chips, and a folder.

Nothing is written until `begin`, so that bad input touches no earlier result.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qenc_cli.config import claims, yaml_file
from qenc_cli.config.base import CircuitSource
from qenc_cli.config.keys import nested
from qenc_cli.config.study import Config
from qenc_cli.datasets.table import listing
from qenc_cli.execution.devices import Devices
from qenc_cli.results.provenance import UNCONVERGED, convergence_note, with_section
from qenc_cli.store.folder import MANIFEST, Folder
from qenc_cli.store.records import digest
from qenc_cli.study.estimate import Estimate
from qenc_cli.study.plan.grid import Grid
from qenc_cli.study.plan.sources import Sources
from qenc_cli.study.progress import Progress

if TYPE_CHECKING:
    from qenc_cli.workers.pool import Workers

_MOST_ANNOUNCED = 3


@dataclass(frozen=True)
class Options:
    out: str | PathLike[str] | None = None
    jobs: int | None = None
    scheduler: str | None = None
    refresh: bool = False
    progress: Progress = field(default_factory=Progress)


class Workspace:
    def __init__(self, config: Config, options: Options, offline: bool = False) -> None:
        self.config = config
        self.options = options
        self.progress = options.progress
        self.folder = Folder(Path(options.out or Path("results", config.name)))
        self.folder.manifest()
        self.store = self.folder.store
        self.sources = Sources(config, self.store)
        self.devices = Devices(config, self.folder, self.progress, options.refresh, offline)
        self._held = ExitStack()
        self._is_locked = False

    @contextmanager
    def opened(self, *outputs: str) -> Iterator["Workspace"]:
        self.folder.require_free(MANIFEST, *outputs)
        with self._held:
            if self.store.directory.exists():
                self._lock()
            yield self
        if self.folder.removed_report:
            self.progress.say("The results changed, so their old report was removed.")

    def _lock(self) -> None:
        if not self._is_locked:
            self._held.enter_context(self.folder.locked())
            self._is_locked = True

    def grid(self, config: Config | None = None) -> Grid:
        """Of this config, or of another on the same data."""
        if self.sources.is_regression:
            self.config = self.config.for_regression()
        return Grid(config or self.config, self.sources, self.devices)

    @property
    def cores(self) -> int:
        from joblib import cpu_count

        return self.options.jobs or cpu_count()

    def foresee(self, estimate: Estimate) -> None:
        """Say what long work will take, and refuse what would take longer than `max_hours`."""
        is_local = not self.options.scheduler
        if is_local:
            estimate.require_within(self.config.general.max_hours, self.cores)
        for notice in estimate.notices(self.cores if is_local else None):
            self.progress.say(notice)

    @contextmanager
    def workers(self, estimate: Estimate) -> Iterator["Workers"]:
        """For work of this size, and no more of them than fit in memory."""
        from qenc_cli.workers.pool import Workers

        workers = Workers(
            self.sources.table,
            self.cores,
            estimate.most_processes(self.cores),
            self.options.scheduler,
            self.progress.say,
            self.progress.forecast,
        )
        with workers.started():
            workers.expect(estimate.seconds)
            yield workers

    def _rescaling(self) -> list[str]:
        encodings = self.config.encoding
        names = dict.fromkeys(each.title for each in encodings if each.needs_unit_range)
        kept = [setup.scaling.name for setup in self.sources.setups() if setup.scaling.keeps_scale]
        if not (names and kept):
            return []
        return [
            f"`scaling: {kept[0]}` does not hold for {listing(names)}: features outside [0, 1] "
            "are min-max scaled into the range that is needed there."
        ]

    def announce(self) -> None:
        for note in (*self.config.notes, *self._rescaling()):
            self.progress.say(note)
        described = self.sources.described()
        for data in described[:_MOST_ANNOUNCED]:
            for note in data["notes"]:
                self.progress.say(f"{data['name']}: {note}")
            if not data["classes"]:
                sizes = f"{sum(data['train']):,} training and {sum(data['test']):,} test rows"
                self.progress.say(f"{data['name']}: regression, on {sizes}.")
                continue
            pairs = zip(data["classes"], data["train"], data["test"], strict=True)
            counts = listing((f"{name} ({train:,} + {test:,})" for name, train, test in pairs), 12)
            self.progress.say(f"{data['name']}: classes (training + test rows): {counts}.")

    def begin(self, command: str, **facts: Any) -> None:
        """Store what was found while planning, and the resolved config."""
        self._lock()
        for key, record in self.sources.new_summaries.items():
            self.store.put(key, record)
        self.devices.pin()
        for part in nested([self.config.encoding, self.config.model]):
            if isinstance(part, CircuitSource):
                self.folder.write(part.copy_name, part.contents)
        self._describe(command, **facts)
        resolved = self.config.resolved()
        resolved.pop("describes", None)
        resolved |= claims.stamp(self.config)
        if (reference := self.config.general.reference) and command == "study":
            resolved["reference"] = "reference.csv"
            if reference != (self.folder.path / "reference.csv").resolve():
                self.folder.write("reference.csv", reference.read_bytes())
        names = (
            ["config.yaml"] if command == "study" or "study" not in self.folder.manifest() else []
        )
        for name in names + ([f"{command}.yaml"] if command != "study" else []):
            # The file that is being run is the user's, whoever wrote it first.
            if Path(self.config.source).resolve() != (self.folder.path / name).resolve():
                self.folder.write(name, yaml_file.dump(resolved))

    def _describe(self, command: str, **facts: Any) -> None:
        general = self.config.general
        common = {
            "title": general.title
            or (
                "Encodings on "
                f"{listing(dict.fromkeys(variant.title for variant in self.config.dataset), 4)}"
            ),
            "about": general.about,
            "notes": self._rescaling(),
            "datasets": self.sources.described(),
            "features": digest(sorted(variant.key for variant in self.sources.setups())),
            "calibrations": self.devices.described(),
        }
        # These describe the tables, which are still the earlier ones.
        earlier = self.section(command)
        carried: dict[str, Any] = {"versions": {}, UNCONVERGED: []}
        carried |= {key: earlier[key] for key in carried if key in earlier}
        self._write_section(command, common | facts | carried)

    def section(self, command: str) -> dict[str, Any]:
        """What the manifest now says of a command's results."""
        return self.folder.manifest().get(command, {})

    def amend(self, command: str, **facts: Any) -> None:
        self._write_section(command, self.section(command) | facts)

    def _write_section(self, command: str, facts: dict[str, Any]) -> None:
        self.folder.update_manifest(**with_section(self.folder.manifest(), command, facts))

    def warn_of_convergence(self, command: str) -> None:
        if note := convergence_note(self.section(command)):
            self.progress.say(note)
