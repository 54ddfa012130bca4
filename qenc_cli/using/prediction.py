"""What `qenc predict` does: new rows → a backend → CSV."""

import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from qenc_cli.config import loading, yaml_file
from qenc_cli.config.overrides import key_of
from qenc_cli.config.study import Config
from qenc_cli.datasets.numbers import is_number
from qenc_cli.datasets.preparation import transform
from qenc_cli.datasets.table import counted, listing
from qenc_cli.errors import InputError
from qenc_cli.execution.backends.base import Backend
from qenc_cli.execution.backends.ideal import IDEAL
from qenc_cli.execution.devices import Devices
from qenc_cli.execution.registry import build_backend
from qenc_cli.results import tables
from qenc_cli.results.snapshot import Results
from qenc_cli.store.records import replacing
from qenc_cli.study.progress import Progress
from qenc_cli.using.choice import Chosen
from qenc_cli.using.new_rows import read_new_rows
from qenc_cli.using.stored_study import file_settings, listed, raw_config

_OF_RUNNING = ("device", "shots", "engine", "backend", "instance", "max_qpu_seconds")


@dataclass(frozen=True)
class Running:
    """Where circuits run. What is None is as in the study, and `changes` are those of `--set`."""

    scenario: str = "ideal"
    device: str | None = None
    shots: str | None = None
    changes: Sequence[str] = ()
    refresh: bool = False


def spreadsheet_cell(value: str | float) -> str:
    """Text that a spreadsheet would run is defused, but a class such as -1 keeps its name."""
    is_harmless = isinstance(value, str) and (len(value) == 1 or is_number(value))
    return str(value) if is_harmless else tables.cell(value)


def prediction_cell(label: str | float) -> str:
    """A number keeps its digits whatever its size."""
    return label if isinstance(label, str) else f"{label:.12g}"


def _config(results: Results, running: Running) -> Config:
    """One scenario, checked as a study's would be. It stands on no data, which may be gone."""
    if strays := [key for key in map(key_of, running.changes) if key not in _OF_RUNNING]:
        raise InputError(
            f"Here --set must change one of {listing(_OF_RUNNING)}, but changes `{strays[0]}`."
        )
    study = raw_config(results)
    raw = {key: study[key] for key in ("format", *_OF_RUNNING) if key in study}
    raw["dataset"] = "iris"
    for key, text in (("scenario", running.scenario), ("device", running.device)):
        if text is not None:
            entries = [entry for entry in listed(study.get(key)) if isinstance(entry, dict)]
            named = [entry for entry in entries if entry.get("label", entry.get("name")) == text]
            raw[key] = named or yaml_file.parse(text, f"--{key}")[0]
    changes = list(running.changes)
    if running.shots:
        changes += [f"shots={running.shots}", f"scenario.shots={running.shots}"]
    config = loading.load(raw | {"seeds": 1, "scenario": _for_any_seed(raw["scenario"])}, changes)
    if running.device and not config.scenario[0].is_simulated_device:
        if not config.scenario[0].is_hardware:
            raise InputError("--device must come with a scenario on it, such as --scenario noisy.")
        return loading.load(config.resolved(), [f"backend={running.device}"])
    return config


def _for_any_seed(scenarios: object) -> list[object]:
    return [
        entry | {"seeds": None} if isinstance(entry, dict) else entry for entry in listed(scenarios)
    ]


@contextmanager
def _backend(
    results: Results, config: Config, running: Running, progress: Progress
) -> Iterator[tuple[Backend, str]]:
    """With its description. The folder is locked meanwhile, since it holds the ledger."""
    scenario = config.scenario[0]
    asked = scenario.devices(config.device)
    counts = [scenario.shots] if scenario.shots else [count.shots for count in config.shots]
    if asked == [None] and not (running.shots or "shots" in map(key_of, running.changes)):
        counts = ["exact"]
    for option, values in (("scenario", config.scenario), ("device", asked), ("shots", counts)):
        if len(values) > 1:
            raise InputError(
                f"There must be one {option}, but there are {len(values)}. Give --{option}."
            )
    shots = counts[0] if isinstance(counts[0], int) else None
    devices = Devices(config, results.folder, progress, running.refresh, offline=False)
    sampling = f"{shots:,} shots" if shots else "no shot noise"
    if asked[0] is None:
        yield build_backend(scenario, None, shots, devices), f"ideal circuits with {sampling}"
        return
    with results.folder.locked():
        device = devices.named(asked[0])
        devices.pin()
        kind = "IBM's" if scenario.is_hardware else "a simulation of"
        description = f"{kind} {device.title} ({scenario.title}) with {sampling}"
        yield build_backend(scenario, device, shots, devices), description


def _require_replaceable(out: Path, data: Path, header: list[str]) -> None:
    """Only predictions with the same columns are replaced."""
    if not out.parent.is_dir():
        raise InputError(f"The folder of --out must exist, but there is no `{out.parent}`.")
    if not out.exists():
        return
    if out.is_file() and not out.samefile(data):
        with out.open(encoding="utf-8", errors="replace", newline="") as file:
            if next(csv.reader([file.readline(1 << 20)]), []) in ([], header):
                return
    raise InputError(
        f"--out must be a new file or hold earlier predictions with the same columns, but {out} "
        f"{'is the input' if out.samefile(data) else 'holds something else'}. Choose another."
    )


def predict_file(
    results: Results,
    chosen: Chosen,
    data: Path,
    out: Path | None,
    running: Running,
    progress: Progress,
) -> str:
    """CSV with the ids, prediction and any class probabilities of each row of the file `data`.

    It is also written to `out`. All is checked before any circuit runs, and so before any is paid.
    """
    predictor = chosen.predictor
    config = _config(results, running)
    classes = predictor.classes.tolist()
    rows = read_new_rows(file_settings(results, predictor.dataset, data), predictor.schema, classes)
    names = [*rows.ids.columns, "prediction", *(f"p_{name}" for name in classes)]
    header = list(map(spreadsheet_cell, names))
    if out:
        _require_replaceable(out, data, header)
    progress.say(f"Using {chosen.description}.")
    for note in rows.notes:
        progress.say(note)
    if rows.is_empty.all():
        raise InputError(f"Some row of {data} must have a feature, but all are empty.")
    X = transform(predictor.preparation, rows.cells[~rows.is_empty])
    how = ""
    if question := predictor.model.question:
        with _backend(results, config, running, progress) as (backend, description):
            backend.require_fits(question)
            labels, probabilities = predictor.decide(X, backend, config.scenario[0].is_hardware)
        how = f" on {description}"
    elif running != Running():
        raise InputError("A scenario must have circuits to run, but a classical baseline has none.")
    else:
        labels, probabilities = predictor.decide(X, IDEAL)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(header)
    decisions = zip(labels.tolist(), probabilities.tolist(), strict=True)
    for ids, is_empty in zip(rows.ids.to_numpy(), rows.is_empty, strict=True):
        label, shares = ("", [""] * len(classes)) if is_empty else next(decisions)
        writer.writerow(map(spreadsheet_cell, [*ids, prediction_cell(label), *shares]))
    if out:
        verb = "replace the earlier ones in" if out.exists() else "are in"
        with replacing(out, out.parent) as file:
            file.write(text.getvalue().encode())
        how += f". The predictions {verb} {out}"
    done = "Classified" if classes else "Predicted"
    progress.say(f"{done} {counted(len(X), 'row')}{how}.")
    return text.getvalue()
