"""A small config that takes a study's winner to hardware within IBM's free plan."""

import shlex
from pathlib import Path
from typing import Any

from qenc_cli.compare.answer import answer_of
from qenc_cli.config import yaml_file
from qenc_cli.config.base import Settings
from qenc_cli.config.building import build
from qenc_cli.errors import InputError
from qenc_cli.results.snapshot import Results
from qenc_cli.store.records import Record
from qenc_cli.study.plan.trials import TrialGroup
from qenc_cli.study.preview import preview
from qenc_cli.study.workspace import Options
from qenc_cli.using.stored_study import planned

FREE_SECONDS = 600
# IBM may charge more than its formula says, and a job that overruns the plan is lost.
_SHARE_TO_SPEND = 0.9
# Training rows (None for the study's), test rows and shots, from the most telling to the cheapest.
# A kernel runs a circuit for each pair of a test and a training row, and so gets fewer.
_SIZES = (
    (None, 100, 4096),
    (None, 100, 1024),
    (None, 50, 1024),
    (None, 40, 512),
    (150, 50, 1024),
    (150, 40, 512),
    (150, 30, 256),
    (150, 30, 128),
    (100, 20, 64),
    (100, 10, 32),
)
_HEADING = """\
# Written by `qenc compare`: its recommended model, sized for the {seconds} s of IBM's free plan.
# All three scenarios score the same test rows, and the second simulates the backend's calibration.
"""


def _written(settings: Settings, *always: str) -> dict[str, Any]:
    """The options that differ from their defaults, and those named."""
    every = settings.model_dump(mode="json", exclude_none=True, context="copied")
    changed = settings.model_dump(mode="json", exclude_defaults=True)
    keys = dict.fromkeys([*always, *changed])
    return {key: every[key] for key in keys if key in every}


def _winner(group: TrialGroup, fit: Record) -> dict[str, Any]:
    """The trial's own seed, so that no row that tuning saw is a test row."""
    tuned = fit.facts["tuned"]
    setup = group.setup_of(fit)
    recipe = group.recipe.changed(tuned)
    assert recipe.encoding is not None
    training = recipe.training
    if training.where.is_hardware:
        training = training.changed(scenario="ideal", shots=None)
    sections = {
        "dataset": _written(setup.data, "name", "path"),
        "pca": _written(setup.pca, "components"),
        "scaling": _written(setup.scaling, "name"),
        "encoding": _written(recipe.encoding, "name", *tuned),
        "model": _written(recipe.model, "name", *filter(recipe.model.is_tunable, tuned)),
        "training": _written(training),
    }
    return {key: value for key, value in sections.items() if value} | {"seeds": [fit.facts["seed"]]}


def _sized(
    winner: dict[str, Any], has_dd: bool, train: int | None, samples: int, shots: int
) -> dict[str, Any]:
    scenarios = (
        {"name": "ideal"},
        {"name": "noisy_dd" if has_dd else "noisy", "copies": "auto"},
        {"name": "hardware_dd" if has_dd else "hardware", "copies": "auto"},
    )
    return winner | {
        "dataset": winner["dataset"] | ({"train_size": train} if train else {}),
        "scenario": [where | {"splits": ["test"], "samples": samples} for where in scenarios],
        "shots": shots,
        # They would be scored on other rows.
        "baselines": False,
        "backend": "least_busy",
        "max_qpu_seconds": FREE_SECONDS,
    }


def _largest_that_fits(
    group: TrialGroup, fit: Record, has_dd: bool, folder: Path
) -> dict[str, Any]:
    winner = _winner(group, fit)
    summary = group.setup.summary
    for train, samples, shots in _SIZES:
        # Too few rows could not give the features, or show each class.
        least = max(fit.facts["features"], 4 * len(summary.classes))
        rows = train and max(train, least)
        if rows and rows >= sum(summary.train):
            rows = None
        raw = _sized(winner, has_dd, rows, min(samples, sum(summary.test)), shots)
        config = build(raw, "hardware", "hardware.yaml", {"folder": folder})
        # In an empty folder, so that counts which are already paid for change nothing.
        bill = preview(config, Options(folder / "store" / "none")).bill
        if bill is None or bill.usage.seconds <= _SHARE_TO_SPEND * FREE_SECONDS:
            return raw
    raise InputError(f"The recommended model does not fit in {FREE_SECONDS} s of QPU time.")


def write_hardware_config(results: Results) -> str | None:
    """Write hardware.yaml into the study's folder, and return the command that runs it.

    A file of that name that says anything else is left as it is, and the new one is numbered.
    The result is None if no model is recommended.

    Example:
        >>> write_hardware_config(qenc_cli.load("results/penguins"))  # doctest: +SKIP
        'qenc run results/penguins/hardware.yaml --out results/penguins-hardware'
    """
    answer = answer_of(results)
    if (recommended := answer["recommended"]) is None:
        return None
    trial = recommended["trial"]
    # Without two-qubit gates no qubit waits, and DD would have nothing to do.
    has_dd = bool(answer["with_decoupling"] and recommended["two_qubit_gates"])
    folder = results.folder
    home = results.path if results.path.name not in ("", "..") else results.path.resolve()
    out = home.with_name(f"{home.name}-hardware")
    group = planned(results, trial)[1]
    raw = _largest_that_fits(group, results.record(trial), has_dd, folder.path)
    text = _HEADING.format(seconds=FREE_SECONDS) + yaml_file.dump(raw)
    name = folder.write_config("hardware", text).name
    return shlex.join(["qenc", "run", str(results.path / name), "--out", str(out)])
