"""A config's trials and the cells that they are scored in, each with its key in the store."""

from collections.abc import Iterator
from functools import cache, cached_property
from itertools import product
from typing import Any

from qenc_cli.config.data import Pca, Scaling
from qenc_cli.config.encodings import EncodingSettings, FromPython
from qenc_cli.config.keys import identity, nested
from qenc_cli.config.models import Logistic, ModelSettings, Svm, Training
from qenc_cli.config.recipe import Recipe
from qenc_cli.config.scenarios import Device, Scenario
from qenc_cli.config.study import Config
from qenc_cli.execution.devices import Devices
from qenc_cli.store.records import digest
from qenc_cli.study.plan.sources import DataSetup, Sources
from qenc_cli.study.plan.sweeps import Sweeps
from qenc_cli.study.plan.trials import Cell, TrialGroup


class Grid:
    def __init__(self, config: Config, sources: Sources, devices: Devices) -> None:
        self._config = config
        self._sources = sources
        self._devices = devices
        self.setups = sources.setups()
        self._seeds = config.seeds
        self.sweeps = Sweeps(config)
        self._cell = cache(self._make_cell)

    def _make_cell(self, scenario: Scenario, asked: Device | None, count: int | str) -> Cell:
        config = self._config
        devices = self._devices
        device = asked and devices.named(asked)
        shots = count if isinstance(count, int) else None
        engine = config.general.engine if scenario.is_simulated_device else None
        # Counts from hardware stay valid under any later calibration.
        calibration = device and scenario.is_simulated_device and devices.keys.get(device.name)
        what = identity([scenario.changed(shots=None, seeds=None), device])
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
            for device in scenario.devices(self._config.device)
            for count in self._config.shots
        )
        return list(dict.fromkeys(cells))

    def _training_cells(self, training: Training) -> list[Cell]:
        scenario = training.where
        devices = scenario.devices(self._config.device)
        shots = training.shots or (self._config.shots[0].shots if any(devices) else "exact")
        return [self._cell(scenario, device, shots) for device in devices]

    def _group(
        self,
        setup: DataSetup,
        recipe: Recipe,
        training_cell: Cell,
        cells: list[Cell],
        **columns: Any,
    ) -> TrialGroup:
        candidates = recipe.candidates(self._config.tune)
        tune = self._config.tune if candidates else None
        tuning = tune and [candidates, tune.folds, tune.shots]
        is_baseline = recipe.encoding is None
        what = identity([recipe.encoding, recipe.model, recipe.training])
        key = digest(setup.key, what, tuning, training_cell.key)
        columns = {
            "dataset": setup.data.title,
            "pca": setup.pca.components,
            "encoding": recipe.encoding.title if recipe.encoding else "none",
            "model": recipe.model.title,
            **columns,
        }
        seeds = self._seeds[:1] if is_baseline and not setup.varies else self._seeds
        return TrialGroup(
            setup,
            recipe,
            candidates,
            tune,
            training_cell,
            key,
            columns,
            seeds,
            cells,
            self.fingerprints(setup, recipe.encoding, seeds),
        )

    def fingerprints(
        self, setup: DataSetup, encoding: EncodingSettings | None, seeds: list[int]
    ) -> dict[int, str]:
        if not encoding or not any(isinstance(part, FromPython) for part in nested(encoding)):
            return {}
        from qenc_cli.study.plan.fingerprints import fingerprint

        table = self._sources.table(setup.table)
        return {seed: fingerprint(table, setup, encoding, seed) for seed in seeds}

    def setup_columns(self, setup: DataSetup) -> dict[str, Any]:
        swept = self.sweeps.of(dataset=setup.data, pca=setup.pca, scaling=setup.scaling)
        return {"dataset": setup.data.title, "pca": setup.pca.components, **swept}

    def quantum(self, setup: DataSetup) -> Iterator[TrialGroup]:
        config = self._config
        for encoding, model in product(config.encoding, config.model):
            is_trained = model.is_trained
            for training in dict.fromkeys(_bearing(one, is_trained) for one in config.training):
                training_cells = self._training_cells(training)
                for training_cell in training_cells:
                    swept = self.sweeps.of(encoding=encoding, model=model, training=training)
                    if not is_trained:
                        swept = {k: v for k, v in swept.items() if self._bears_on_all(k)}
                    cells = self.cells
                    if len(training_cells) > 1:
                        # Trained under one of several devices, and scored under that one.
                        swept |= self.sweeps.of(device=training_cell.device) | {
                            "trained_on": training_cell.columns["device"]
                        }
                        cells = [
                            c
                            for c in cells
                            if not c.scenario.is_simulated_device
                            or c.device == training_cell.device
                        ]
                    recipe = Recipe(encoding, model, training)
                    yield self._group(
                        setup, recipe, training_cell, cells, **self.setup_columns(setup), **swept
                    )

    def _bears_on_all(self, column: str) -> bool:
        is_training = self.sweeps.sections[column] == "training"
        return not is_training or column.removeprefix("training_") in _FOR_EVERY_MODEL

    def baselines(self, setup: DataSetup, raw: bool = False) -> Iterator[TrialGroup]:
        cell = self._cell(Scenario(name="ideal"), None, "exact")
        scored = Cell(cell.scenario, None, None, None, cell.key, {"scenario": "ideal"})
        training = Training(class_weight=self._config.training[0].class_weight)
        suffix = "_raw" if raw else ""
        models: list[ModelSettings] = [
            Logistic(name="logistic", label=f"logistic{suffix}"),
            Svm(name="svm", label=f"svm{suffix}"),
        ]
        columns = self.sweeps.of(dataset=setup.data) if raw else self.setup_columns(setup)
        for model in models if raw else [*models, ModelSettings(name="majority")]:
            yield self._group(setup, Recipe(None, model, training), cell, [scored], **columns)

    @cached_property
    def groups(self) -> list[TrialGroup]:
        groups: list[TrialGroup] = []
        projected = {}
        for setup in self.setups:
            groups += self.quantum(setup)
            if self._config.general.baselines:
                groups += self.baselines(setup)
                if setup.pca.components != "none":
                    projected[setup.data] = setup
        for data, setup in projected.items():
            name = "none" if setup.summary.pixels else "standard"
            scaling = Scaling().changed(
                name=name, outliers=setup.scaling.outliers, rescale="always"
            )
            groups += self.baselines(
                self._sources.setup(data, Pca(components="none"), scaling), raw=True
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
    return training.changed(batch_size="full") if training.where.is_hardware else training
