"""Predicted against true numbers, for each encoding's best model."""

from functools import partial
from typing import Any

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.compare.comparison import Comparison
from qenc_cli.report import phrases
from qenc_cli.report.document import Figure
from qenc_cli.report.plots.style import GREY, Palette, panels, wrapped

_MOST_PANELS = 9
_MOST_POINTS = 600


def figure(comparison: Comparison, name: str) -> Figure:
    caption = (
        f"Predicted against true values {phrases.where_scored(comparison)}, in the label's units. "
        "A point is one row under the first seed that scored it, and a perfect model's points lie "
        f"on the line. At most {_MOST_POINTS} rows are shown, evenly through the true values."
    )
    return Figure(name, phrases.about(comparison, caption), partial(_draw, comparison))


def _points(comparison: Comparison, contender: str) -> Array:
    """The true and the predicted values, (2, points)."""
    name = f"{comparison.context.split}_rows"
    read = comparison.study.results.record
    rows = np.vstack(
        [read(key, name).arrays[name] for key in comparison.scores_of(contender).record]
    )
    rows = rows[np.unique(rows[:, 0], return_index=True)[1]]
    ranks = np.linspace(0, len(rows) - 1, min(len(rows), _MOST_POINTS)).round().astype(int)
    return rows[np.argsort(rows[:, 1], kind="stable")[ranks], 1:].T


def _draw(comparison: Comparison) -> Any:
    study = comparison.study
    standings = comparison.ranked(comparison.featured)
    standings.sort(key=lambda standing: standing.name != comparison.pick.name)
    standings = standings[:_MOST_PANELS]
    canvas, all_axes = panels(len(standings), 3, 2.3, sharex=True, sharey=True)
    palette = Palette(study.encodings)
    for axes, standing in zip(all_axes, standings, strict=True):
        true, predicted = _points(comparison, standing.name)
        colour = palette(standing.encoding)["color"]
        axes.plot(true, predicted, "o", color=colour, markersize=2.5, alpha=0.5, markeredgewidth=0)
        axes.plot(true[[0, -1]], true[[0, -1]], color=GREY, linewidth=0.8)
        score = study.scale.text((standing.noisy_score or standing.score).mean)
        axes.set_title(f"{wrapped(standing.name, 32)}\nR² = {score}", fontsize=8)
        axes.locator_params(nbins=4)
        axes.ticklabel_format(scilimits=(-3, 5))
        axes.grid()
    canvas.supxlabel("True value", fontsize=9)
    canvas.supylabel("Predicted value", fontsize=9)
    return canvas
