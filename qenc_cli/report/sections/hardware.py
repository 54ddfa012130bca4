"""What the noise model predicted for the circuits that ran on hardware, and what was measured."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from qenc_cli.arrays import Array, Arrays
from qenc_cli.compare.study import Study, scenario_of
from qenc_cli.report.document import Block, Figure, Section, Table
from qenc_cli.report.findings import Findings
from qenc_cli.report.plots import agreement
from qenc_cli.report.plots.style import Palette
from qenc_cli.report.words import joined
from qenc_cli.results.replays import replay_key
from qenc_cli.store.records import Record

_MOST_PANELS = 6
_MOST_CONTENDERS = 12
_NOT_YET = "They have not been simulated yet. Running the study again does so, and sends nothing."
_HEADER = [
    "Scenario",
    "Contender",
    "Values",
    "Bias",
    "Error",
    "Error with typical idle noise",
    "Error with no noise",
    "Shot noise",
]

# By cell and contender.
_Values = dict[str, dict[str, Arrays]]


def section(findings: Findings) -> Section:
    study = findings.study
    cells = [name for name, cell in study.cells.items() if scenario_of(cell).is_hardware]
    rows = study.scores[study.scores.cell.isin(cells)].drop_duplicates("record")
    return Section("Predicted and measured", list(_blocks(study, rows)) if len(rows) else [])


def _blocks(study: Study, rows: pd.DataFrame) -> Iterator[Block]:
    values: _Values = {}
    dates = set()
    lacking: dict[str, dict[str, None]] = {}
    for (cell, context, contender), scores in rows.groupby(
        ["cell", "context", "contender"], sort=False
    ):
        name = ", ".join(filter(None, [contender, context]))
        records = []
        for key in scores.record:
            record = study.results.folder.store.get(replay_key(key)) or Record({"reason": _NOT_YET})
            if record.arrays:
                records.append(record.arrays)
                dates.add(record.facts["calibration"][:10])
            else:
                lacking.setdefault(record.facts["reason"], {})[name] = None
        if records:
            pooled = {key: np.concatenate([each[key] for each in records]) for key in records[0]}
            values.setdefault(cell, {})[name] = pooled
    if values:
        yield (
            f"Circuits that ran on {joined(list(rows.device.unique()))} were simulated on the "
            f"qubits that they used, under the stored calibration of {joined(sorted(dates))}. A "
            "value is what one circuit estimates: an overlap, a probability or a qubit's mean. "
            "Each seed and split gives up to 200 evenly spaced pairs of rows."
        )
        yield _figure(values)
        yield _table(values)
    for reason, names in lacking.items():
        yield f"Some hardware scores of {joined(list(names))} have no prediction. {reason}"


def _figure(values: _Values) -> Figure:
    names = list(dict.fromkeys(name for by_contender in values.values() for name in by_contender))
    shown = {
        cell: {name: by_name[name] for name in names[:_MOST_CONTENDERS] if name in by_name}
        for cell, by_name in list(values.items())[:_MOST_PANELS]
    }
    caption = (
        "Each point is one value, as predicted from the calibration alone (horizontal) and as "
        "measured on the machine (vertical). On the line, the two agree."
    )
    if len(names) > _MOST_CONTENDERS or len(values) > _MOST_PANELS:
        caption += " Only the first contenders and scenarios are drawn, and the table has all."
    return Figure("predicted", caption, partial(agreement.draw, shown, Palette(names)))


def _error(first: Array, second: Array) -> str:
    return f"{np.sqrt(np.mean((first - second) ** 2)):.4f}"


def _table(values: _Values) -> Table:
    rows = [
        [
            cell,
            name,
            f"{len(arrays['measured']):,}",
            f"{np.mean(arrays['measured'] - arrays['calibrated']):+.4f}",
            *(
                _error(arrays["measured"], arrays[key])
                for key in ("calibrated", "typical", "ideal")
            ),
            _error(arrays["sampled"], arrays["calibrated"]),
        ]
        for cell, by_contender in values.items()
        for name, arrays in by_contender.items()
    ]
    caption = (
        "Measured minus predicted values. The bias is the mean and the error is the root mean "
        "square, both for the calibration alone. The next two columns are the errors of other "
        "simulations: one with the idle noise that qenc assumes by default, and one with no noise. "
        "A perfect prediction would still be off by the shot noise."
    )
    return Table("predicted", caption, _HEADER, rows, labels=2)
