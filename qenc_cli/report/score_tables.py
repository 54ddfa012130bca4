"""Tables of the scores themselves. They need no statistics, so `qenc run` prints the first."""

from collections.abc import Iterator

import pandas as pd

from qenc_cli.compare.numbers import number
from qenc_cli.compare.study import Study, scenario_of
from qenc_cli.config.reference import Published, read_reference
from qenc_cli.config.scenarios import SCENARIOS
from qenc_cli.report.document import Table
from qenc_cli.report.words import counted, joined, percent

_MOST_COLUMNS = 6
_HEADINGS = {"context": "Data", "variant": "Model", "cell": "Scenario", "entry": "Encoding"}
Cells = dict[tuple[str, ...], str]
SPLIT_NAMES = {"test": "Test", "train": "Training"}


def spreads(rows: pd.DataFrame, keys: list[str], column: str) -> Cells:
    """The median over seeds, and the 5th to 95th percentile."""
    grouped = rows.groupby(keys, sort=False)[column]
    parts = (grouped.median(), grouped.quantile(0.05), grouped.quantile(0.95), grouped.size())
    return {
        key if isinstance(key, tuple) else (key,): percent(middle)
        + (f" ({percent(low)}–{percent(high)})" if size > 1 else "")
        for key, middle, low, high, size in zip(parts[0].index, *parts, strict=True)
    }


def pivoted(name: str, caption: str, heads: list[str], cells: Cells) -> Table:
    """The last of `heads` goes across, unless that makes too many columns."""
    used = [at for at in range(len(heads)) if any(key[at] for key in cells)]
    sizes = {at: len({key[at] for key in cells}) for at in used}
    across = used[-1] if used else 0
    if used and sizes[across] > _MOST_COLUMNS:
        across = min(
            used,
            key=lambda at: (sizes[at] == 1 or sizes[at] > _MOST_COLUMNS, sizes[at] == 1, sizes[at]),
        )
    down = [at for at in used if at != across]
    columns = list(dict.fromkeys(key[across] for key in cells))
    lines: dict[tuple[str, ...], dict[str, str]] = {}
    for key, text in cells.items():
        lines.setdefault(tuple(key[at] for at in down), {})[key[across]] = text
    rows = [
        [*line, *(found.get(column, "") for column in columns)] for line, found in lines.items()
    ]
    return Table(
        name,
        caption,
        [*(_HEADINGS.get(heads[at], heads[at]) for at in down), *columns],
        rows,
        len(down),
    )


def listed(
    name: str, caption: str, rows: pd.DataFrame, names: dict[str, str], values: dict[str, str]
) -> Table:
    """`names` and `values` map columns to their headings."""
    lines = rows[[*names, *values]].map(number).to_numpy().tolist()
    return Table(name, caption, [*names.values(), *values.values()], lines, len(names))


def published(study: Study) -> list[Published]:
    path = study.results.path / "reference.csv"
    contents = study.results.files.get(path.name)
    return read_reference(path, contents) if study.facts["has_reference"] and contents else []


def _cell_names(study: Study, rows: pd.DataFrame) -> dict[str, str]:
    """A scenario with fewer seeds or rows than the others says so, and hardware names itself."""
    sizes = rows.groupby("cell").agg(seeds=("seed", "nunique"), samples=("samples", "max"))
    names = {}
    for cell, facts in study.cells.items():
        notes = (
            [facts["columns"]["device"]]
            if (scenario_of(facts).is_hardware and "device" not in study.cell_columns)
            else []
        )
        if cell in sizes.index:
            notes += (
                [counted(sizes.seeds[cell], "seed")]
                if sizes.seeds[cell] < sizes.seeds.max()
                else []
            )
            notes += (
                [counted(sizes.samples[cell], "row")]
                if sizes.samples[cell] < 0.8 * sizes.samples.max()
                else []
            )
        names[cell] = cell + (f" ({', '.join(notes)})" if notes else "")
    return names


def main(study: Study, split: str) -> Table:
    rows = study.scores[study.scores.split == split]
    keys = ["context", "variant", "cell", "entry"]
    found = spreads(rows, keys, study.metric)
    names = _cell_names(study, rows)
    kinds = {facts["kind"] for facts in study.cells.values()}
    unrun = [
        one.scenario
        for one in published(study)
        if one.scenario in SCENARIOS and one.scenario not in kinds
    ]
    names |= {name: name for name in unrun}
    cells: Cells = {}
    for (context, variant), own in rows.groupby(keys[:2], sort=False).entry:
        for cell, name in names.items():
            cells |= {
                (context, variant, name, e): found.get((context, variant, cell, e), "not run")
                for e in own.unique()
            }
    seeds = rows.groupby(keys).size().max()
    sizes = joined(map(number, sorted({rows.samples.min(), rows.samples.max()}))).replace(
        " and ", " to "
    )
    caption = f"{SPLIT_NAMES[split]} {study.metric_name} in %, on {sizes} rows: "
    caption += f"median (5th–95th percentile) over {seeds} seeds." if seeds > 1 else "one seed."
    simulated = {
        facts["columns"]["device"]
        for facts in study.cells.values()
        if scenario_of(facts).is_simulated_device
    }
    caption += f" Noise is simulated: {joined(sorted(simulated))}." if simulated else ""
    return pivoted(f"{split}-scores", caption, keys, cells)


def baselines(study: Study) -> Table:
    cells: Cells = {}
    for context, rows in study.contexts.items():
        found = spreads(study.baselines_of(rows, study.splits[0]), ["model"], study.metric)
        cells |= {(context, model): text for (model,), text in found.items()}
    caption = (
        f"Classical baselines, {SPLIT_NAMES[study.splits[0]].lower()} {study.metric_name} in %."
    )
    caption += (
        " Those marked _raw see all columns, without PCA."
        if any(key[1].endswith("_raw") for key in cells)
        else ""
    )
    return pivoted("baselines", caption, ["context", "entry"], cells)


def beside_published(study: Study) -> Iterator[Table]:
    figures = published(study)
    first = next(iter(study.contexts.values()))
    first = first[first.variant == first.variant.iloc[0]]
    for split in dict.fromkeys(one.split for one in figures):
        own = [one for one in figures if one.split == split]
        ours = spreads(first[first.split == split], ["cell", "encoding"], "accuracy")
        cells: Cells = {}
        for one in own:
            matching = [
                cell
                for cell, facts in study.cells.items()
                if one.scenario in (facts["kind"], facts["columns"]["scenario"])
            ]
            cells[one.scenario, "published", one.encoding] = f"{100 * one.accuracy:.2f}"
            for cell in matching or ([one.scenario] if one.scenario in SCENARIOS else []):
                device = study.device_of(cell) if cell in study.cells else None
                source = "qenc" + (f", {device}" if device else "")
                cells[cell if len(matching) > 1 else one.scenario, source, one.encoding] = ours.get(
                    (cell, one.encoding), "not run"
                )
        sources = joined(dict.fromkeys(one.source for one in own if one.source))
        caption = f"{SPLIT_NAMES[split]} accuracy in %, beside the published figures" + (
            f": {sources}" if sources else ""
        )
        yield pivoted(f"published-{split}", f"{caption}.", ["cell", "Source", "entry"], cells)
