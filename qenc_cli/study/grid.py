"""A config's trials and the cells that they are scored in, each with its key in the store."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import product
from typing import Any

from qenc_cli.config.base import Named
from qenc_cli.config.data import Pca, Scaling
from qenc_cli.config.encodings import FromPython
from qenc_cli.config.models import Logistic, Svm, Trained, Training, Tune
from qenc_cli.config.recipe import Candidate, Recipe
from qenc_cli.config.scenarios import SCENARIOS, Chip, Device, Scenario, Textbook
from qenc_cli.config.study import Config
from qenc_cli.store.records import digest
from qenc_cli.study.columns import Sweeps
from qenc_cli.study.identity import essence, nested
from qenc_cli.study.sources import Setup
from qenc_cli.study.workspace import Workspace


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
    def sequence(self) -> str | None:
        return getattr(self.scenario, "sequence", None)


@dataclass(frozen=True, eq=False)
class Group:
    """Trials that differ only in their seed. `venue` is where they train."""

    setup: Setup
    recipe: Recipe
    candidates: list[Candidate]
    tune: Tune | None
    venue: Cell
    key: str
    columns: dict[str, Any]
    seeds: list[int] = field(repr=False)
    cells: list[Cell] = field(repr=False)
    # For an encoding from Python, what it makes of each seed's rows.
    behaviour: dict[int, str] = field(repr=False)

    def fit_key(self, seed: int) -> str:
        return digest(self.key, seed, self.behaviour.get(seed))

    def score_key(self, seed: int, cell: Cell) -> str:
        return digest(self.key, seed, self.behaviour.get(seed), cell.key)

    def exhibit_key(self, seed: int, cell: Cell) -> str:
        return digest(self.score_key(seed, cell), "exhibit")

    def cells_of(self, seed: int) -> list[Cell]:
        return [cell for cell in self.cells if cell.seeds is None or seed in cell.seeds]

    def exhibitor(self, cell: Cell) -> int | None:
        """The seed whose circuits and decision regions stand for the cell."""
        scored = (seed for seed in self.seeds if cell.seeds is None or seed in cell.seeds)
        return next(scored) if self.recipe.encoding else None


class Grid:
    """Of the workspace's config, or of another on the same data."""

    def __init__(self, workspace: Workspace, config: Config | None = None) -> None:
        self._workspace, self._config = workspace, config or workspace.config
        config = self._config
        self.setups = workspace.sources.setups()
        self._seeds = config.seeds
        self.sweeps = Sweeps(config)
        self._cell = cache(self._make_cell)

    def _devices(self, scenario: Scenario) -> list[Any]:
        if scenario.is_hardware:
            return [Chip(name="backend")]
        if not scenario.is_simulated_device:
            return [None]
        decoupled = scenario.name.endswith("_dd")
        return [one for one in self._config.device if not (decoupled and isinstance(one, Textbook))]

    def _make_cell(self, scenario: Scenario, asked: Device | None, count: int | str) -> Cell:
        config, devices = self._config, self._workspace.devices
        device, shots = asked and devices.named(asked), count if isinstance(count, int) else None
        engine = config.general.engine if scenario.is_simulated_device else None
        # Counts from hardware stay valid under any later calibration.
        calibration = device and scenario.is_simulated_device and devices.keys.get(device.name)
        what = essence([scenario.changed(shots=None, seeds=None), device])
        columns = {
            "scenario": scenario.title,
            "device": device and device.title,
            "shots": count,
            **self.sweeps.of(
                scenario=scenario, device=asked if scenario.is_simulated_device else None
            ),
        }
        seeds = frozenset(config.seeds_of(scenario)) if scenario.seeds else None
        return Cell(
            scenario, device, shots, seeds, digest(what, shots, engine, calibration), columns
        )

    @cached_property
    def cells(self) -> list[Cell]:
        cells = (
            self._cell(scenario, device, scenario.shots or count.shots)
            for scenario in self._config.scenario
            for device in self._devices(scenario)
            for count in self._config.shots
        )
        return list(dict.fromkeys(cells))

    def _venues(self, training: Training) -> list[Cell]:
        """They owe nothing to the study's scenarios, so that adding one retrains nothing."""
        plain = SCENARIOS[training.scenario].model_validate({"name": training.scenario})
        scenario = plain.changed(
            sequence=training.sequence, readout_mitigation=training.readout_mitigation
        )
        shots = training.shots or (
            "exact" if training.scenario == "ideal" else self._config.shots[0].shots
        )
        return [self._cell(scenario, device, shots) for device in self._devices(scenario)]

    def _group(
        self, setup: Setup, recipe: Recipe, venue: Cell, cells: list[Cell], **columns: Any
    ) -> Group:
        candidates = recipe.candidates(self._config.tune)
        tune = self._config.tune if candidates else None
        tuning = tune and [candidates, tune.folds, tune.shots]
        is_baseline = recipe.encoding is None
        what = essence([recipe.encoding, recipe.model, recipe.training])
        key = digest(setup.key, what, tuning, venue.key)
        columns = {
            "dataset": setup.data.title,
            "pca": setup.pca.components,
            "encoding": "none" if is_baseline else recipe.encoding.title,
            "model": recipe.model.title,
            **columns,
        }
        seeds = self._seeds[:1] if is_baseline and not setup.varies else self._seeds
        return Group(
            setup,
            recipe,
            candidates,
            tune,
            venue,
            key,
            columns,
            seeds,
            cells,
            self.behaviour(setup, recipe, seeds),
        )

    def behaviour(self, setup: Setup, recipe: Recipe, seeds: list[int]) -> dict[int, str]:
        """A Python function has no contents to hash, so it is known by its results."""
        if not any(isinstance(part, FromPython) for part in nested(recipe.encoding)):
            return {}
        from qenc_cli.study.fitting import fingerprint

        table = self._workspace.sources.table(setup.table)
        return {seed: fingerprint(table, setup, recipe, seed) for seed in seeds}

    def setup_columns(self, setup: Setup) -> dict[str, Any]:
        swept = self.sweeps.of(dataset=setup.data, pca=setup.pca, scaling=setup.scaling)
        return {"dataset": setup.data.title, "pca": setup.pca.components, **swept}

    def quantum(self, setup: Setup) -> Iterator[Group]:
        config = self._config
        for encoding, model in product(config.encoding, config.model):
            is_trained = isinstance(model, Trained)
            for training in dict.fromkeys(_bearing(one, is_trained) for one in config.training):
                venues = self._venues(training)
                for venue in venues:
                    swept = self.sweeps.of(encoding=encoding, model=model, training=training)
                    if not is_trained:
                        swept = {k: v for k, v in swept.items() if self._bears_on_all(k)}
                    cells = self.cells
                    if len(venues) > 1:
                        # Trained under one of several devices, and scored under that one.
                        swept |= self.sweeps.of(device=venue.device) | {
                            "trained_on": venue.columns["device"]
                        }
                        cells = [
                            c
                            for c in cells
                            if not c.scenario.is_simulated_device or c.device == venue.device
                        ]
                    recipe = Recipe(encoding, model, training)
                    yield self._group(
                        setup, recipe, venue, cells, **self.setup_columns(setup), **swept
                    )

    def _bears_on_all(self, column: str) -> bool:
        is_training = self.sweeps.sections[column] == "training"
        return not is_training or column.removeprefix("training_") in _FOR_EVERY_MODEL

    def baselines(self, setup: Setup, raw: bool = False) -> Iterator[Group]:
        cell = self._cell(Scenario(name="ideal"), None, "exact")
        scored = Cell(cell.scenario, None, None, None, cell.key, {"scenario": "ideal"})
        training = Training(class_weight=self._config.training[0].class_weight)
        suffix = "_raw" if raw else ""
        models: list[Named] = [
            Logistic(name="logistic", label=f"logistic{suffix}"),
            Svm(name="svm", label=f"svm{suffix}"),
        ]
        columns = self.sweeps.of(dataset=setup.data) if raw else self.setup_columns(setup)
        for model in models if raw else [*models, Named(name="majority")]:
            yield self._group(setup, Recipe(None, model, training), cell, [scored], **columns)

    @cached_property
    def groups(self) -> list[Group]:
        groups: list[Group] = []
        projected = {}
        for setup in self.setups:
            groups += self.quantum(setup)
            if self._config.general.baselines:
                groups += self.baselines(setup)
                if setup.pca.components != "none":
                    projected[setup.data] = setup
        for data, setup in projected.items():
            name = "none" if setup.summary.pixels else "standard"
            scaling = Scaling().changed(name=name, outliers=setup.scaling.outliers)
            groups += self.baselines(
                self._workspace.sources.setup(data, Pca(components="none"), scaling), raw=True
            )
        return groups

    @property
    def swept(self) -> dict[str, str]:
        """Each extra column, and the section of the config that it comes from."""
        several = any("trained_on" in group.columns for group in self.groups)
        return self.sweeps.sections | ({"trained_on": "training"} if several else {})


_FOR_EVERY_MODEL = ("class_weight", "scenario", "shots", "sequence", "readout_mitigation")


def _bearing(training: Training, is_trained: bool) -> Training:
    """Without the options that do not bear on the model, so that they multiply nothing."""
    if not is_trained:
        return Training(**{key: getattr(training, key) for key in _FOR_EVERY_MODEL})
    return (
        training.changed(batch_size="full")
        if training.scenario.startswith("hardware")
        else training
    )
