"""From a config as it is written to a `Config`, with the checks that span its sections."""

from collections.abc import Mapping
from math import prod
from typing import Any

from qenc_cli.config.base import ConfigError
from qenc_cli.config.data import Data, FileData
from qenc_cli.config.study import KEYS, SECTIONS, TUNE, Config, General, given_or_default
from qenc_cli.config.sweeps import Context, check_keys, validate

MAX_CELLS = 1_000_000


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
        None if tune is None or tune is False else TUNE.single(tune, context),
        **sections,
        names_no_model=raw.get("model") is None,
    )
    _check_size(config)
    _check_features(config)
    _check_labels(config)
    _check_scenarios(config)
    _check_training(config)
    _check_tuning(config)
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
