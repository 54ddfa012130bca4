"""The scores themselves. They need no statistics or figures, so `qenc run` prints them."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from qenc_cli.compare import alike
from qenc_cli.compare.names import baseline_parts
from qenc_cli.compare.numbers import number
from qenc_cli.compare.study import Study, scenario_of
from qenc_cli.config.reference import Published, read_reference
from qenc_cli.config.scenarios import SCENARIOS
from qenc_cli.report.document import Section, Table
from qenc_cli.report.tables import SPLIT_NAMES, Cells, extent_notes, pivoted, spreads
from qenc_cli.report.words import counted, joined

_KEYS = ["context", "variant", "cell", "entry"]


def section(study: Study) -> Section:
    leading, *others = (list(_of_split(study, split)) for split in study.splits)
    shown = [replace(table, in_terminal=True) for table in (*leading, _baselines(study))]
    folded = [table for split in others for table in split]
    return Section("Scores", [*shown, *_beside_published(study), *folded])


def tables(study: Study) -> list[Table]:
    """Those of each split, and the baselines'."""
    of_splits = [table for split in study.splits for table in _of_split(study, split)]
    return [*of_splits, _baselines(study)] if of_splits else []


def _published(study: Study) -> list[Published]:
    path = study.results.path / "reference.csv"
    contents = study.results.files.get(path.name)
    # They are accuracies.
    applies = study.facts["has_reference"] and not study.is_regression
    return read_reference(path, contents) if applies and contents else []


def cell_name(study: Study, cell: str) -> str:
    """Hardware names itself."""
    facts = study.cells.get(cell)
    if facts and scenario_of(facts).is_hardware and "device" not in study.cell_columns:
        return f"{cell} ({facts['columns']['device']})"
    return cell


def _absent_cells(study: Study, rows: pd.DataFrame, split: str) -> dict[str, str]:
    """The scenarios, planned or published, that have no score on this split, and why."""
    kinds = {facts["kind"] for facts in study.cells.values()}
    unplanned = {figure.scenario for figure in _published(study)} & (set(SCENARIOS) - kinds)
    scored = set(study.scores.cell.unique())
    elsewhere = f"{'training' if split == 'test' else 'test'} rows only"
    present = set(rows.cell.unique())
    return {
        cell: elsewhere if cell in scored else "not run"
        for cell in (*study.cells, *sorted(unplanned))
        if cell not in present
    }


def _of_split(study: Study, split: str) -> Iterator[Table]:
    """A table for each set of scenarios that scored the same seeds and rows."""
    rows = study.scores[study.scores.split == split]
    absent = _absent_cells(study, rows, split)
    for position, group in enumerate(alike.groups(rows), 1):
        name = f"{split}-scores" + (f"-{position}" if position > 1 else "")
        yield _of_alike(study, name, group, absent if position == 1 else {})


def _of_alike(study: Study, name: str, rows: pd.DataFrame, absent: dict[str, str]) -> Table:
    texts = spreads(rows, _KEYS, study.metric)
    counts = rows.groupby(_KEYS, sort=False).size()
    seeds = counts.max()
    for key, count in counts[counts < seeds].items():
        texts[key] += f", {counted(count, 'seed')}"
    present = set(rows.cell.unique())
    shown = [cell for cell in study.cells | absent if cell in present or cell in absent]
    cells: Cells = {}
    for (context, variant), entries in rows.groupby(_KEYS[:2], sort=False).entry:
        for cell in shown:
            for entry in entries.unique():
                text = texts.get((context, variant, cell, entry), absent.get(cell, "not run"))
                cells[context, variant, cell_name(study, cell), entry] = text
    sizes = " to ".join(map(number, sorted({rows.samples.min(), rows.samples.max()})))
    metric = study.scale.measured(study.metric_name)
    caption = f"{SPLIT_NAMES[rows.split.iloc[0]]} {metric}, on {sizes} rows: "
    caption += f"median (5th–95th percentile) over {seeds} seeds." if seeds > 1 else "one seed."
    return pivoted(name, caption + simulation_note(study, present), _KEYS, cells)


def simulation_note(study: Study, cells: set[str]) -> str:
    """For the end of a caption, so that no simulated score passes for a measured one."""
    simulated = {
        facts["columns"]["device"]
        for cell, facts in study.cells.items()
        if scenario_of(facts).is_simulated_device and cell in cells
    }
    return f" Noise is simulated: {joined(sorted(simulated))}." if simulated else ""


def _baselines(study: Study) -> Table:
    split = study.splits[0]
    cells: Cells = {}
    guessing = ""
    is_single = len(study.contexts) == 1
    for context, rows in study.contexts.items():
        texts = spreads(study.baselines_of(rows, split), ["model"], study.metric)
        for (label,), text in texts.items():
            if is_single and label == "majority":
                guessing = f" {study.names.phrase(label).capitalize()} scores {text}."
                continue
            model, features = baseline_parts(label)
            by_features = (study.names.model(model), features or "the encodings' features")
            cells[by_features if is_single else (context, study.names.baseline(label))] = text
    metric = study.scale.measured(study.metric_name)
    caption = f"Classical baselines, {SPLIT_NAMES[split].lower()} {metric}, as medians over seeds."
    caption += guessing
    return pivoted("baselines", caption, ["variant" if is_single else "context", "Baseline"], cells)


def _beside_published(study: Study) -> Iterator[Table]:
    figures = _published(study)
    first = next(iter(study.contexts.values()))
    first = first[first.variant == first.variant.iloc[0]]
    for split in dict.fromkeys(figure.split for figure in figures):
        of_split = [figure for figure in figures if figure.split == split]
        ours = spreads(first[first.split == split], ["cell", "encoding"], "accuracy")
        notes = extent_notes(first[first.split == split])
        cells: Cells = {}
        for figure in of_split:
            matching = [
                cell
                for cell, facts in study.cells.items()
                if figure.scenario in (facts["kind"], facts["columns"]["scenario"])
            ]
            cells[figure.scenario, "published", figure.encoding] = f"{100 * figure.accuracy:.2f}"
            for cell in matching or ([figure.scenario] if figure.scenario in SCENARIOS else []):
                device = study.device_of(cell) if cell in study.cells else None
                source = "qenc" + (f", {device}" if device else "") + notes.get(cell, "")
                cells[cell if len(matching) > 1 else figure.scenario, source, figure.encoding] = (
                    ours.get((cell, figure.encoding), "not run")
                )
        sources = joined(dict.fromkeys(figure.source for figure in of_split if figure.source))
        caption = f"{SPLIT_NAMES[split]} accuracy in %, beside the published figures" + (
            f": {sources}" if sources else ""
        )
        table = pivoted(f"published-{split}", f"{caption}.", ["cell", "Source", "entry"], cells)
        yield replace(table, in_terminal=True)
