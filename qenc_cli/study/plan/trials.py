"""Trials, the cells that they are scored in, and the keys of their records."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from qenc_cli.config.candidates import SearchSpace
from qenc_cli.config.keys import PLACEMENT
from qenc_cli.config.models import Tune
from qenc_cli.config.recipe import Recipe
from qenc_cli.config.scenarios import Chip, Device, Scenario
from qenc_cli.execution.devices import Devices
from qenc_cli.store.records import Record, digest
from qenc_cli.study.plan.sources import DataSetup

if TYPE_CHECKING:
    from qenc_cli.execution.backends.base import Backend

# Planning, storing and exporting each ask for a trial's keys several times.
_key = lru_cache(1 << 15)(digest)


@dataclass(frozen=True, eq=False)
class Cell:
    """A scenario on one device with one number of shots. `seeds` is None for all of them."""

    scenario: Scenario
    device: Device | None
    shots: int | None
    seeds: frozenset[int] | None
    key: str
    columns: dict[str, Any]

    @property
    def placement(self) -> list[int]:
        """For keys: on a simulated chip, the version of the rules that lay circuits out."""
        is_laid_out = self.scenario.is_simulated_device and isinstance(self.device, Chip)
        return [PLACEMENT] if is_laid_out else []

    @property
    def has_several_layouts(self) -> bool:
        return isinstance(self.device, Chip) and self.device.layouts > 1

    def backend(self, devices: Devices) -> "Backend":
        from qenc_cli.execution.registry import build_backend

        return build_backend(self.scenario, self.device, self.shots, devices)


@dataclass(frozen=True, eq=False)
class TrialGroup:
    """Trials that differ only in their seed."""

    setup: DataSetup
    recipe: Recipe
    space: SearchSpace | None
    tune: Tune | None
    training_cell: Cell
    key: str
    columns: dict[str, Any]
    seeds: list[int] = field(repr=False)
    cells: list[Cell] = field(repr=False)
    # For an encoding from Python, what it makes of each seed's rows.
    fingerprints: dict[int, str] = field(repr=False)

    def setup_of(self, fit: Record) -> DataSetup:
        """With the features that tuning chose."""
        return self.setup.with_features(fit.facts["tuned"])

    def fit_key(self, seed: int) -> str:
        return _key(self.key, seed, self.fingerprints.get(seed))

    def score_key(self, seed: int, cell: Cell) -> str:
        return _key(self.key, seed, self.fingerprints.get(seed), cell.key, *cell.placement)

    def illustration_key(self, seed: int, cell: Cell) -> str:
        return digest(self.score_key(seed, cell), "exhibit")

    def cells_of(self, seed: int) -> list[Cell]:
        return [cell for cell in self.cells if cell.seeds is None or seed in cell.seeds]

    def illustrated_seed(self, cell: Cell) -> int | None:
        """The seed whose circuits and decision regions stand for the cell."""
        scored = (seed for seed in self.seeds if cell.seeds is None or seed in cell.seeds)
        return next(scored) if self.recipe.encoding else None

    @property
    def uses_hardware(self) -> bool:
        return any(cell.scenario.is_hardware for cell in (self.training_cell, *self.cells))
