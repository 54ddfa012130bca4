"""The scores along each swept number."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from qenc_cli.compare import labels
from qenc_cli.compare.study import Study
from qenc_cli.report.document import Figure, Section
from qenc_cli.report.findings import Findings
from qenc_cli.report.phrases import metric_label
from qenc_cli.report.plots.lines import BAND, band, line_styles
from qenc_cli.report.plots.style import GREY, cut_off_failures, legend, panels, value_axis, wrapped
from qenc_cli.report.tables import extent_notes

_MOST_PANELS = 16
_AXES = {
    "pca": "Principal components",
    "resize": "Image side (pixels)",
    "shots": "Shots",
    "train_size": "Training rows",
    "noise_scale": "Noise scale (1 is as calibrated)",
    "detuning_khz": "Detuning (kHz)",
    "p": "Channel strength p",
    "scale": "Bandwidth (scale)",
    "reps": "Repetitions",
}


def section(findings: Findings) -> Section:
    return Section("Sweeps", list(_sweeps(findings.study)))


def _draw_sweep(study: Study, column: str, shown: dict[str, pd.DataFrame]) -> Any:
    columns = 3 if len(shown) in (3, 5, 6, 9) else 2 if len(shown) == 4 else 4
    figure, axes = panels(len(shown), columns, 2.6 if len(shown) < 3 else 2.0, sharey=True)
    styles = line_styles(study, pd.concat(shown.values()), "line")
    for panel, (title, rows) in zip(axes, shown.items(), strict=True):
        for name, line in rows[rows.line.isin(styles)].groupby("line"):
            band(panel, line, "step", study.metric, styles[name], study.scale.factor)
        if column in study.context_columns:
            baselines = [
                study.baselines_of(part, study.splits[0]).assign(step=step)
                for step, part in rows.groupby("step")
            ]
            if len(classical := pd.concat(baselines).query("model == 'svm'")):
                rival = "classical kernel ridge" if study.is_regression else "classical svm"
                styles[rival] = {"color": GREY, "linestyle": "--"}
                band(panel, classical, "step", study.metric, styles[rival], study.scale.factor)
        panel.set_title(wrapped(title, 96 // min(columns, len(shown))), fontsize=8)
        value_axis(panel, rows.step)
        cut_off_failures(panel)
        panel.grid()
    figure.supxlabel(_AXES.get(column, column), fontsize=9)
    figure.supylabel(metric_label(study), fontsize=9)
    legend(figure, styles)
    return figure


def _sweeps(study: Study) -> Iterator[Figure]:
    """One figure for each swept number, with a panel for each setting of all the rest."""
    scores = study.scores[study.scores.split == study.splits[0]]
    entry = ["encoding", *labels.swept_in(study.sweeps, "encoding")]
    apart = [*study.context_columns, *study.variant_columns, *study.cell_columns]
    for column in ("pca", "shots", *study.sweeps):
        rows = scores.assign(step=pd.to_numeric(scores[column], errors="coerce")).dropna(
            subset="step"
        )
        if column == "train_size":
            # Fractions and counts, on one axis.
            sizes = {
                name: sum(study.data_of(part)["train"]) for name, part in study.contexts.items()
            }
            rows = rows.assign(step=rows.context.map(sizes))
        if rows.step.nunique() < 2:
            continue
        panel = labels.label(rows, [other for other in apart if other != column])
        rows = rows.assign(
            # Scenarios on different seeds or rows get panels of their own, which say so.
            panel=(panel + rows.cell.map(extent_notes(rows))).str.strip(),
            line=labels.label(rows, [other for other in entry if other != column]),
        )
        swept = [
            (name, part)
            for name, part in rows.groupby("panel", sort=False)
            if part.step.nunique() > 1
        ]
        if not swept:
            continue
        chosen = np.linspace(0, len(swept) - 1, min(len(swept), _MOST_PANELS)).round().astype(int)
        caption = f"{metric_label(study).removesuffix(' (%)')} against {column}. {BAND}."
        if len(swept) > _MOST_PANELS:
            caption += (
                f" These are {_MOST_PANELS} of {len(swept):,} settings, evenly spaced; the tables "
                "have all."
            )
        yield Figure(
            f"sweep-{column}",
            caption,
            partial(_draw_sweep, study, column, dict(swept[position] for position in chosen)),
        )
