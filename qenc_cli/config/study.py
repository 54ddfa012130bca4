"""A whole config: its sections and its resolved form."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from pydantic import Field

from qenc_cli.config.base import (
    Added,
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
from qenc_cli.config.sweeps import Section
from qenc_cli.version import FORMAT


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
TUNE = Section("tune", Tune, bare=None)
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
