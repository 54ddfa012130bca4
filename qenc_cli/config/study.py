"""A whole config: its sections, the checks that span them, and its resolved form."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import prod
from typing import Annotated, Any, Literal

from pydantic import Field

from qenc_cli.config.base import (
    Added,
    ConfigError,
    File,
    Positive,
    Seeds,
    Settings,
    Shots,
    option,
    seed_list,
)
from qenc_cli.config.data import DATASETS, Data, FileData, Pca, QubitBudget, Scaling
from qenc_cli.config.encoding_base import EncodingSettings
from qenc_cli.config.encodings import ENCODING
from qenc_cli.config.models import MODELS, BaselineName, ModelSettings, Training, Tune
from qenc_cli.config.scenarios import (
    CHANNELS,
    SCENARIOS,
    Chip,
    Device,
    Scenario,
    chip_class,
)
from qenc_cli.config.sweeps import Context, Section, check_keys, validate
from qenc_cli.version import FORMAT

MAX_CELLS = 1_000_000


class General(Settings):
    format: Annotated[int, Field(ge=1, le=FORMAT)] | None = option(
        None, "written by qenc: the format whose defaults this config was written with"
    )
    title: str | None = option(None, "the report's heading")
    about: str | None = option(None, "a few sentences for the report")
    describes: str | None = option(
        None, "written by qenc: the data and protocol that `title`, `about` and `reference` are for"
    )
    seeds: Seeds = option(10, "how many seeds to run, counted from 0, or a list of them")
    engine: Literal["auto", "aer"] = option("auto", "the noise simulator: qenc's, or Qiskit Aer")
    baselines: bool | tuple[BaselineName, ...] = option(
        True, "classical models to score too; true is logistic, svm and majority"
    )
    reference: File | None = option(None, "a CSV file of published figures to show")
    backend: str = option("least_busy", "the IBM machine for the hardware scenarios")
    instance: str | None = option(None, "the IBM instance; a paid one is used only if named here")
    max_hours: Annotated[Positive | None, Added(3, before=None)] = option(
        24.0, "a run that is expected to take longer on this machine is refused"
    )
    max_qpu_seconds: Positive | None = option(None, "the most QPU time for all of a study's jobs")


class ShotCount(Settings):
    shots: Shots = option(10_000, "shots for each circuit when scoring, in every scenario")


class Search(Settings):
    """Options of `qenc search`."""

    population: Annotated[int, Field(ge=4, le=10_000)] = option(100, "circuits in each generation")
    generations: Annotated[int, Field(ge=1, le=100_000)] = option(
        50, "how many generations, counting the first"
    )
    reps: Annotated[int, Field(ge=1, le=6)] = option(2, "the most repetitions a circuit may have")
    objectives: Literal["separate", "weighted"] = option(
        "separate", "minimise local gates and CNOTs separately, or as one weighted cost"
    )
    scenario: Literal["ideal", "noisy", "noisy_dd"] = option("ideal", "where circuits are scored")
    cnot_weight: Positive = option(5.0, "what a CNOT costs in local gates, if weighted")
    C: Positive = option(1.0, "the SVM's inverse strength of regularisation")


class Analysis(Settings):
    """Options of `qenc analyze`."""

    samples: Annotated[int, Field(ge=10, le=2000)] = option(
        2000, "the most rows that pairwise measures use"
    )


MODEL = Section("model", MODELS)
DEVICE = Section("device", CHANNELS, by_name=chip_class, examples=("fake_torino",))
TRAINING = Section("training", Training, bare=None)
_TUNE = Section("tune", Tune, bare=None)
_SECTIONS_AND_DEFAULTS: tuple[tuple[Section, Any], ...] = (
    (Section("dataset", DATASETS, by_key=("path", FileData)), None),
    (Section("pca", Pca, bare="components"), {}),
    (Section("qubits", QubitBudget, bare="max_qubits"), {}),
    (Section("scaling", Scaling), {}),
    (ENCODING, ["basis", "rotation", "amplitude"]),
    (MODEL, "quclassi"),
    (Section("scenario", SCENARIOS), "ideal"),
    (DEVICE, "fake_torino"),
    (Section("shots", ShotCount, bare="shots"), {}),
    (TRAINING, {}),
    (Section("search", Search, bare=None), {}),
    (Section("analysis", Analysis, bare=None), {}),
)
SECTIONS = {section.key: section for section, _ in _SECTIONS_AND_DEFAULTS}
_DEFAULTS = {section.key: default for section, default in _SECTIONS_AND_DEFAULTS}
_TUNABLE = {*Tune.model_fields} - {"shots", "folds"}
_TUNABLE |= {"bits", "split", "levels", "code", "per_qubit", "center", "constant"}
KEYS = [*SECTIONS, "tune", *General.model_fields]


@dataclass(frozen=True)
class Config:
    """Each section's variants.

    `name` is the default name of the study's folder, and `notes` say what loading left out.
    """

    name: str
    source: str
    general: General
    tune: Tune | None
    dataset: list[Data]
    pca: list[Pca]
    qubits: list[QubitBudget]
    scaling: list[Scaling]
    encoding: list[EncodingSettings]
    model: list[ModelSettings]
    scenario: list[Scenario]
    device: list[Device]
    shots: list[ShotCount]
    training: list[Training]
    search: list[Search]
    analysis: list[Analysis]
    notes: tuple[str, ...] = ()
    names_no_model: bool = False

    @property
    def seeds(self) -> list[int]:
        return seed_list(self.general.seeds)

    @property
    def names_a_device(self) -> bool:
        default = Chip(name="fake_torino")
        # Configs that were stored before anything was assumed spell the default as the bare chip.
        return self.device not in ([default], [default.bare()])

    @property
    def all_scenarios(self) -> list[Scenario]:
        """Those that score, and those that train."""
        return [*self.scenario, *(training.where for training in self.training)]

    @property
    def has_own_features(self) -> bool:
        """Whether encodings may differ in their features."""
        is_tuned = self.tune and (self.tune.pca or self.tune.select)
        budgets = [budget.max_qubits for budget in self.qubits]
        return any([is_tuned, *budgets, *(encoding.pca for encoding in self.encoding)])

    @property
    def baselines(self) -> tuple[str, ...]:
        chosen = self.general.baselines
        return (
            ("logistic", "svm", "majority")
            if chosen is True
            else tuple(dict.fromkeys(chosen or ()))
        )

    def for_regression(self) -> "Config":
        """The default model, QuClassi, only tells classes apart."""
        if not self.names_no_model:
            return self
        return replace(self, model=MODEL.expand("qsvm"), names_no_model=False)

    def seeds_of(self, scenario: Scenario) -> list[int]:
        if isinstance(scenario.seeds, tuple):
            return seed_list(scenario.seeds)
        return self.seeds[: scenario.seeds]

    def resolved(self) -> dict[str, Any]:
        """A config that gives the same grid, with defaults and paths written out."""
        document = self.general.changed(format=FORMAT).model_dump(mode="json", exclude_none=True)
        # An option that is written out is not tuned.
        tunable = _TUNABLE if self.tune else set()
        for key in SECTIONS:
            entries = [
                variant.model_dump(
                    mode="json", exclude_none=True, exclude=tunable - variant.model_fields_set
                )
                for variant in getattr(self, key)
            ]
            entries = [entry["shots"] for entry in entries] if key == "shots" else entries
            if key == "qubits" and not any(entries):
                continue
            entries = [entry["max_qubits"] for entry in entries] if key == "qubits" else entries
            document[key] = entries if len(entries) > 1 else entries[0]
        if self.tune:
            document["tune"] = self.tune.model_dump(mode="json", exclude_none=True)
        return document


def given_or_default(raw: Mapping[str, Any], key: str) -> Any:
    """What a section says, or else what it is taken to say."""
    if raw.get(key) is not None:
        return raw[key]
    # An empty `pca:` or `scaling:` means none, as in Python.
    if key in ("pca", "scaling") and key in raw:
        return "none"
    if key == "device":
        scenarios = SECTIONS["scenario"].expand(given_or_default(raw, "scenario"))
        if any(scenario.is_hardware for scenario in scenarios):
            return "backend"
    return _DEFAULTS[key]


def build(raw: Any, name: str, source: str, context: Context) -> Config:
    if not isinstance(raw, Mapping):
        raise ConfigError((), "A config must be a mapping of keys, such as `dataset: iris`.")
    check_keys(KEYS, raw, (), "a config")
    if raw.get("dataset") is None:
        raise ConfigError((), "A config must have a `dataset`, such as `dataset: iris`.")
    sections: dict[str, Any] = {
        key: section.expand(given_or_default(raw, key), context)
        for key, section in SECTIONS.items()
    }
    sections["dataset"] = _with_room_to_train(sections["dataset"])
    general = {key: raw[key] for key in General.model_fields if key in raw}
    tune = {} if raw.get("tune") is True else raw.get("tune")
    config = Config(
        name,
        source,
        validate(General, general, (), context),
        None if tune is None or tune is False else _TUNE.single(tune, context),
        **sections,
        names_no_model=raw.get("model") is None,
    )
    for check in (
        _check_size,
        _check_features,
        _check_labels,
        _check_scenarios,
        _check_training,
        _check_tuning,
    ):
        check(config)
    return config


def _with_room_to_train(datasets: list[Data]) -> list[Data]:
    """Training fractions past 0.7 shrink the default test set, alike for a whole sweep."""
    largest: dict[str, float] = {}
    for data in datasets:
        if isinstance(data.train_size, float) and data.train_size > 0.7:
            largest[data.title] = max(data.train_size, largest.get(data.title, 0))
    return [
        data.changed(test_size=round(1 - largest[data.title], 9))
        if data.title in largest
        and data.test_size is None
        and not data.folds
        and data.name != "mnist"
        and not getattr(data, "test", None)
        else data
        for data in datasets
    ]


def _check_size(config: Config) -> None:
    keys = ("dataset", "pca", "qubits", "scaling", "encoding", "model", "training")
    seeds = config.general.seeds
    trials = prod(len(getattr(config, key)) for key in keys)
    trials *= seeds if isinstance(seeds, int) else len(seeds)
    scorings = sum(
        len(scenario.devices(config.device)) * (1 if scenario.shots else len(config.shots))
        for scenario in config.scenario
    )
    if trials * scorings > MAX_CELLS:
        raise ConfigError(
            (),
            f"A study must have at most {MAX_CELLS:,} cells, but {trials:,} trials × "
            f"{scorings:,} scenarios make {trials * scorings:,}. Sweep fewer values.",
        )


def _check_features(config: Config) -> None:
    is_counted = any(pca.components != "auto" for pca in config.pca)
    if is_counted and any(budget.max_qubits for budget in config.qubits):
        raise ConfigError(
            ("qubits",),
            "Only one of `qubits` and a number for `pca` may set the number of features, but both "
            "are given. Remove one. A single encoding may still have a `pca`.",
        )


def _check_labels(config: Config) -> None:
    for key in ("dataset", "encoding", "model", "scenario", "device"):
        first: dict[str, Any] = {}
        for thing in getattr(config, key):
            other = first.setdefault(thing.title, thing)
            clash = type(other) is not type(thing) or other.name != thing.name
            if clash or (other is not thing and other.options() == thing.options()):
                cure = "Give one a `name`." if isinstance(thing, FileData) else "Relabel one."
                raise ConfigError(
                    (key,), f"Two entries of `{key}` are both shown as `{thing.title}`. {cure}"
                )
        if key == "encoding" and "none" in first:
            raise ConfigError((key,), "The label `none` marks classical baselines. Choose another.")


def _check_scenarios(config: Config) -> None:
    for index, scenario in enumerate(config.all_scenarios):
        if fault := scenario.fault:
            raise ConfigError(("scenario" if index < len(config.scenario) else "training",), fault)
    for scenario in config.scenario:
        if strays := set(config.seeds_of(scenario)) - set(config.seeds):
            raise ConfigError(
                ("scenario",),
                f"The seeds of `{scenario.title}` must be among the study's `seeds`, but "
                f"{min(strays)} is not.",
            )
        shots = [scenario.shots or count.shots for count in config.shots]
        if scenario.is_hardware and "exact" in shots:
            raise ConfigError(
                ("scenario",),
                f"`{scenario.title}` must have a number of shots, but has `exact`. "
                f"Write `{{name: {scenario.name}, shots: 512}}`.",
            )
    if config.general.backend.startswith(("fake", "aer")):
        cure = (
            "Name it under `device`"
            if config.general.backend.startswith("fake_")
            else "Remove it, and write `engine: aer`"
        )
        raise ConfigError(
            ("backend",),
            f"`backend` must be a real IBM machine, but `{config.general.backend}` is a "
            f"simulator. {cure}, for the noisy scenarios.",
        )
    if not all(scenario.devices(config.device) for scenario in config.all_scenarios):
        raise ConfigError(
            ("scenario",),
            "`noisy_dd` must have an IBM device, but a textbook channel has no idle time to "
            "decouple. Use `noisy`, or add a device such as `fake_torino`.",
        )


def _check_training(config: Config) -> None:
    for training in config.training:
        if not training.where.is_hardware:
            continue
        if training.optimizer in ("original", "cobyla"):
            raise ConfigError(
                ("training", "optimizer"),
                f"On hardware the optimizer must be adam, sgd or spsa, but `{training.optimizer}` "
                "would wait in the queue for every single evaluation.",
            )
        if (training.shots or config.shots[0].shots) == "exact":
            raise ConfigError(("training",), "Training on hardware must have a number of `shots`.")


def _check_tuning(config: Config) -> None:
    things = [*config.encoding, *config.model, *config.training]
    for key in config.tune.listed() if config.tune else ():
        having = [thing for thing in things if key in type(thing).model_fields]
        if having and all(key in thing.model_fields_set for thing in having):
            raise ConfigError(
                ("tune", key), f"`{key}` is both tuned and set to a value. Remove one of the two."
            )
