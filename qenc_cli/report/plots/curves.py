"""Lines with bands: training by epoch, and the scores along each swept number."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from qenc_cli.compare import labels
from qenc_cli.compare.study import Study
from qenc_cli.report.document import Figure
from qenc_cli.report.plots.scores import metric_label
from qenc_cli.report.plots.style import DASHES, GREY, Palette, legend, panels, value_axis, wrapped

_BAND = "Lines are medians over seeds, and bands the 5th to 95th percentile"
_MOST_TRAININGS = 4
_MOST_PANELS = 16
_MOST_LINES = 16
_AXES = {
    "pca": "Principal components",
    "shots": "Shots",
    "train_size": "Training rows",
    "noise_scale": "Noise scale (1 is as calibrated)",
    "detuning_khz": "Detuning (kHz)",
    "p": "Channel strength p",
    "scale": "Bandwidth (scale)",
    "reps": "Repetitions",
}


def _line(
    axes: Any, rows: pd.DataFrame, x: str, y: str, style: dict[str, Any], factor: float = 100
) -> None:
    low, middle, high = (
        factor * rows.groupby(x)[y].quantile([0.05, 0.5, 0.95]).unstack().T.to_numpy()
    )
    steps = np.sort(rows[x].unique())
    axes.fill_between(steps, low, high, color=style["color"], alpha=0.14, linewidth=0)
    axes.plot(steps, middle, markevery=-(-len(steps) // 12), **style)


def _styles(study: Study, rows: pd.DataFrame, key: str) -> dict[str, dict[str, Any]]:
    """Variants of one encoding share its colour, and differ in their dashes."""
    palette = Palette(study.encodings)
    first = rows.drop_duplicates(key).head(_MOST_LINES)
    nth = first.groupby("encoding").cumcount()
    return {
        name: palette(encoding) | {"linestyle": DASHES[at % len(DASHES)]}
        for name, encoding, at in zip(first[key], first.encoding, nth, strict=True)
    }


def epochs(study: Study) -> Iterator[Figure]:
    def draw(rows: pd.DataFrame) -> Any:
        figure, axes = panels(6, 3, 1.9, sharex=True, sharey="col")
        styles = _styles(study, rows, "entry")
        metrics = {"accuracy": "accuracy (%)", "loss": "loss", "entropy": "entropy"}
        for at, own in enumerate(axes):
            split = ("test", "train")[at // 3]
            metric = list(metrics)[at % 3]
            for name, line in rows[(rows.split == split) & rows.entry.isin(styles)].groupby(
                "entry"
            ):
                _line(own, line, "epoch", metric, styles[name], 100 if metric == "accuracy" else 1)
            own.set(
                ylabel=f"{('Test', 'Training')[at // 3]} {metrics[metric]}",
                xlabel=("Epoch" if at > 2 else ""),
            )
            own.locator_params("x", integer=True)
            own.grid()
        legend(figure, styles)
        return figure

    if study.results.epochs.empty:
        return
    trainings = study.labelled(study.results.epochs).groupby(["context", "variant"], sort=False)
    for at, (key, rows) in zip(range(_MOST_TRAININGS), trainings, strict=False):
        where = ", ".join(filter(None, key))
        caption = (
            f"Training{(f' ({where})' if where else '')}, scored exactly and ideally; epoch 0 is "
            f"untrained. {_BAND}."
        )
        if at == _MOST_TRAININGS - 1 and trainings.ngroups > _MOST_TRAININGS:
            caption += f" The other {trainings.ngroups - _MOST_TRAININGS:,} are in epochs.csv."
        yield Figure("epochs" + (f"-{at + 1}" if at else ""), caption, partial(draw, rows))


def _draw_sweep(study: Study, column: str, shown: dict[str, pd.DataFrame]) -> Any:
    columns = 3 if len(shown) in (3, 5, 6, 9) else 2 if len(shown) == 4 else 4
    figure, axes = panels(len(shown), columns, 2.6 if len(shown) < 3 else 2.0, sharey=True)
    styles = _styles(study, pd.concat(shown.values()), "line")
    for own, (title, rows) in zip(axes, shown.items(), strict=True):
        for name, line in rows[rows.line.isin(styles)].groupby("line"):
            _line(own, line, "step", study.metric, styles[name])
        if column in study.context_columns:
            found = [
                study.baselines_of(at, study.splits[0]).assign(step=step)
                for step, at in rows.groupby("step")
            ]
            if len(classical := pd.concat(found).query("model == 'svm'")):
                styles["classical svm"] = {"color": GREY, "linestyle": "--"}
                _line(own, classical, "step", study.metric, styles["classical svm"])
        own.set_title(wrapped(title, 96 // min(columns, len(shown))), fontsize=8)
        value_axis(own, rows.step)
        own.grid()
    figure.supxlabel(_AXES.get(column, column), fontsize=9)
    figure.supylabel(metric_label(study), fontsize=9)
    legend(figure, styles)
    return figure


def sweeps(study: Study) -> Iterator[Figure]:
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
            sizes = {name: sum(study.data_of(own)["train"]) for name, own in study.contexts.items()}
            rows = rows.assign(step=rows.context.map(sizes))
        if rows.step.nunique() < 2:
            continue
        rows = rows.assign(
            panel=labels.label(rows, [one for one in apart if one != column]),
            line=labels.label(rows, [one for one in entry if one != column]),
        )
        found = [
            (name, own) for name, own in rows.groupby("panel", sort=False) if own.step.nunique() > 1
        ]
        if not found:
            continue
        chosen = np.linspace(0, len(found) - 1, min(len(found), _MOST_PANELS)).round().astype(int)
        caption = f"{metric_label(study).removesuffix(' (%)')} against {column}. {_BAND}."
        if len(found) > _MOST_PANELS:
            caption += (
                f" These are {_MOST_PANELS} of {len(found):,} settings, evenly spaced; the tables "
                "have all."
            )
        yield Figure(
            f"sweep-{column}",
            caption,
            partial(_draw_sweep, study, column, dict(found[at] for at in chosen)),
        )
