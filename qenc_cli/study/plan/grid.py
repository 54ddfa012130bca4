"""A config's trials and the cells that they are scored in, each with its key in the store."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import product
from typing import Any

from qenc_cli.config.candidates import search_space
from qenc_cli.config.data import Data, Pca, Scaling
from qenc_cli.config.encoding_base import EncodingSettings
from qenc_cli.config.encodings import FromPython
from qenc_cli.config.keys import identity, nested
from qenc_cli.config.models import BASELINES, RAW, Training, Tune
from qenc_cli.config.recipe import Recipe
from qenc_cli.config.scenarios import Device, Scenario
from qenc_cli.config.study import Config
from qenc_cli.execution.devices import Devices
from qenc_cli.store.records import digest
from qenc_cli.study.plan import controls, features
from qenc_cli.study.plan.features import FeaturePlan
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
        plan: FeaturePlan,
        recipe: Recipe,
        training_cell: Cell,
        cells: list[Cell],
        columns: dict[str, Any],
        tune: Tune | None,
    ) -> TrialGroup:
        setup = plan.setup
        space = search_space(recipe, tune, setup.features, plan.axes)
        proxy = ["proxy"] if tune and tune.uses_proxy(recipe.model) else []
        tuning = tune and space and [space.identity, tune.folds, tune.shots, *proxy]
        what = identity([recipe.encoding, recipe.model, recipe.training])
        names = {
            "dataset": setup.data.title,
            "pca": setup.pca.components,
            "encoding": recipe.encoding.title if recipe.encoding else "none",
            "model": recipe.model.title,
        }
        is_seeded = recipe.encoding or setup.varies or recipe.model.is_random
        seeds = self._seeds if is_seeded else self._seeds[:1]
        return TrialGroup(
            setup,
            recipe,
            space,
            tune if space else None,
            training_cell,
            digest(setup.key, what, tuning, training_cell.key),
            names | columns,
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

    def _context(self, setup: DataSetup, plan: FeaturePlan) -> dict[str, Any]:
        """`pca` is the study's, under which encodings are ranked together."""
        columns = self.sweeps.setup_columns(setup)
        if self._config.has_own_features:
            columns["max_features"] = plan.most(self._config.tune)
        return columns

    def quantum(self, setup: DataSetup) -> Iterator[TrialGroup]:
        config = self._config
        for encoding, model in product(config.encoding, config.model):
            plan = features.of_encoding(setup, encoding, self._sources)
            is_trained = model.is_trained or encoding.is_learned
            bearing = (_bearing(training, is_trained) for training in config.training)
            for training in dict.fromkeys(bearing):
                swept = self.sweeps.of(encoding=encoding, model=model, training=training)
                if not is_trained:
                    swept = {k: v for k, v in swept.items() if self._bears_on_all(k)}
                recipe = Recipe(encoding.in_study(setup.budget.max_qubits), model, training)
                recipes = [recipe]
                if config.baselines and not training.where.is_hardware:
                    recipes += controls.without_entanglement(recipe, plan.setup.features)
                training_cells = self._training_cells(training)
                for recipe, training_cell in product(recipes, training_cells):
                    columns = self._context(setup, plan) | swept
                    cells = self.cells
                    if recipe is not recipes[0]:
                        # No QPU time is spent on a control that nobody asked for.
                        cells = [cell for cell in cells if not cell.scenario.is_hardware]
                    if len(training_cells) > 1:
                        # Trained under one of several devices, and scored under that one.
                        columns |= self.sweeps.of(device=training_cell.device)
                        columns["trained_on"] = training_cell.columns["device"]
                        cells = [
                            cell
                            for cell in cells
                            if not cell.scenario.is_simulated_device
                            or cell.device == training_cell.device
                        ]
                    yield self._group(plan, recipe, training_cell, cells, columns, config.tune)

    def _bears_on_all(self, column: str) -> bool:
        is_training = self.sweeps.sections[column] == "training"
        return not is_training or column.removeprefix("training_") in _FOR_EVERY_MODEL

    def baseline(
        self, name: str, plan: FeaturePlan, suffix: str, columns: dict[str, Any], tune: Tune | None
    ) -> TrialGroup:
        training = Training(class_weight=self._config.training[0].class_weight)
        recipe = Recipe(None, BASELINES[name](name=name, label=name + suffix), training)
        return self._classical(plan, recipe, columns, tune)

    def _classical(
        self, plan: FeaturePlan, recipe: Recipe, columns: dict[str, Any], tune: Tune | None
    ) -> TrialGroup:
        cell = self._cell(Scenario(name="ideal"), None, "exact")
        scored = Cell(cell.scenario, None, None, None, cell.key, {"scenario": "ideal"})
        return self._group(plan, recipe, cell, [scored], columns, tune)

    def _classical_heads(self, setup: DataSetup, quantum: list[TrialGroup]) -> list[TrialGroup]:
        heads: dict[str, TrialGroup] = {}
        for group in quantum if self._config.baselines else ():
            plan = FeaturePlan(group.setup, [])
            for recipe in controls.classical_head(group.recipe, group.setup.features):
                head = self._classical(plan, recipe, self._context(setup, plan), None)
                heads.setdefault(recipe.model.title, head)
        return list(heads.values())

    def _baselines(self, setup: DataSetup, quantum: list[TrialGroup]) -> Iterator[TrialGroup]:
        """On the features of each encoding, as `svm_6` if these differ among the encodings."""
        config = self._config
        names = [name for name in config.baselines if not name.endswith(RAW)]
        if not config.has_own_features:
            plan = FeaturePlan(setup, [])
            for name in names:
                yield self.baseline(name, plan, "", self._context(setup, plan), config.tune)
            return
        counts = sorted({group.columns["max_features"] for group in quantum})
        for count, name in product(counts, names):
            plan = features.of_baseline(setup, count)
            columns = self._context(setup, plan) | {"max_features": count}
            if name != "majority":
                yield self.baseline(name, plan, f"_{count}", columns, config.tune)
            elif count == counts[0]:
                yield self.baseline(name, plan, "", columns | {"max_features": None}, None)

    def _raw_baselines(self, setup: DataSetup, is_reduced: bool) -> Iterator[TrialGroup]:
        """On all columns; unless they are asked for by name, only if the others see fewer."""
        config = self._config
        asked = (name for name in config.baselines if is_reduced or name.endswith(RAW))
        scaling = Scaling(name="none" if setup.summary.pixels else "standard", rescale="always")
        scaling = scaling.changed(outliers=setup.scaling.outliers)
        plan = FeaturePlan(self._sources.setup(setup.data, Pca(components="none"), scaling), [])
        tune = config.tune and config.tune.changed(pca=None, select=None)
        for name in dict.fromkeys(name.removesuffix(RAW) for name in asked if name != "majority"):
            yield self.baseline(name, plan, RAW, self.sweeps.of(dataset=setup.data), tune)

    @cached_property
    def groups(self) -> list[TrialGroup]:
        groups: list[TrialGroup] = []
        by_data: dict[Data, list[DataSetup]] = defaultdict(list)
        for setup in self.setups:
            quantum = list(self.quantum(setup))
            groups += [*quantum, *self._baselines(setup, quantum)]
            groups += self._classical_heads(setup, quantum)
            by_data[setup.data].append(setup)
        for setups in by_data.values():
            reduced = [s for s in setups if s.pca.components != "none" or s.pca.resize]
            groups += self._raw_baselines((reduced or setups)[-1], bool(reduced))
        return groups

    @property
    def swept(self) -> dict[str, str]:
        """Each extra column, and the section of the config that it comes from."""
        several = any("trained_on" in group.columns for group in self.groups)
        return self.sweeps.sections | ({"trained_on": "training"} if several else {})


_FOR_EVERY_MODEL = (
    "class_weight",
    "scenario",
    "shots",
    "sequence",
    "readout_mitigation",
    "copies",
    "twirling",
)


def _bearing(training: Training, is_trained: bool) -> Training:
    """Without the options that do not bear on the model, so that they multiply nothing."""
    if not is_trained:
        return Training(**{key: getattr(training, key) for key in _FOR_EVERY_MODEL})
    return training.changed(batch_size="full") if training.where.is_hardware else training
