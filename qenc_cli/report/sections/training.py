"""The metrics by epoch."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from qenc_cli.report.document import Figure, Section
from qenc_cli.report.findings import Findings
from qenc_cli.report.plots.lines import BAND, band, line_styles
from qenc_cli.report.plots.style import legend, panels
from qenc_cli.results.columns import task_columns

_MOST_TRAININGS = 4
_AXES = {"accuracy": "accuracy (%)", "r2": "R²", "rmse": "RMSE", "mae": "MAE"}


def section(findings: Findings) -> Section:
    return Section("Training", list(_epochs(findings)))


def _epochs(findings: Findings) -> Iterator[Figure]:
    study = findings.study

    def draw(rows: pd.DataFrame) -> Any:
        figure, axes = panels(6, 3, 1.9, sharex=True, sharey="col")
        styles = line_styles(study, rows, "entry")
        metrics = {
            name: _AXES.get(name, name) for name in task_columns(study.is_regression).metrics
        }
        for position, panel in enumerate(axes):
            split = ("test", "train")[position // 3]
            metric = list(metrics)[position % 3]
            for name, line in rows[(rows.split == split) & rows.entry.isin(styles)].groupby(
                "entry"
            ):
                band(panel, line, "epoch", metric, styles[name], 100 if metric == "accuracy" else 1)
            panel.set(
                ylabel=f"{('Test', 'Training')[position // 3]} {metrics[metric]}",
                xlabel=("Epoch" if position > 2 else ""),
            )
            panel.locator_params("x", integer=True)
            panel.grid()
        legend(figure, styles)
        return figure

    if study.results.epochs.empty:
        return
    epochs = study.setting_first(study.labelled(study.results.epochs))
    if len(findings.detailed) < len(findings.comparisons):
        epochs = epochs[epochs.context == findings.detailed[0].context.name]
    trainings = epochs.groupby(["context", "variant"], sort=False)
    for position, (key, rows) in zip(range(_MOST_TRAININGS), trainings, strict=False):
        where = ", ".join(filter(None, key))
        caption = (
            f"Training{(f' ({where})' if where else '')}, scored without noise; epoch 0 is "
            f"untrained. {BAND}."
        )
        if position == _MOST_TRAININGS - 1 and trainings.ngroups > _MOST_TRAININGS:
            caption += f" epochs.csv has the curves of all {trainings.ngroups:,} kinds of training."
        yield Figure(
            "epochs" + (f"-{position + 1}" if position else ""), caption, partial(draw, rows)
        )
