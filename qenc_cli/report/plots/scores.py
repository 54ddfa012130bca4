"""Figures of the scores: the ranking, the scenarios and the encoding × model grid."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from qenc_cli.compare import alike
from qenc_cli.compare.comparison import Comparison
from qenc_cli.report.document import Figure
from qenc_cli.report.phrases import about, evidence, metric_label, where_scored
from qenc_cli.report.plots.style import (
    NARROW,
    WIDTH,
    Palette,
    clipped,
    cut_off_failures,
    legend,
    panels,
    single,
    wrapped,
)
from qenc_cli.report.tables import extent

_MOST_CELLS = 12
_MOST_VARIANTS = 8
_MOST_PANELS = 4
MOST_LEADERS = 14


def _figure(comparison: Comparison, name: str, caption: str, draw: Callable[[], Any]) -> Figure:
    return Figure(name, about(comparison, caption), draw)


def ranking(comparison: Comparison, name: str, is_brief: bool = False) -> Figure:
    """If `is_brief`, only each encoding's best contender and the best baselines."""
    standings = comparison.featured[:MOST_LEADERS] if is_brief else comparison.verdict.contenders
    lines = [
        (standing.name, standing.encoding, standing.noisy_score or standing.score)
        for standing in comparison.ranked(standings)
    ]
    best = {rival.name: rival.score for rival in comparison.classical}
    baselines = best if is_brief else comparison.baselines
    lines += [
        (comparison.study.names.baseline(label), "", score) for label, score in baselines.items()
    ]
    lines.sort(key=lambda line: -round(line[2].mean, 9))
    factor = comparison.study.scale.factor
    chance = comparison.verdict.guessing.chance
    shows_chance = min(score.interval[0] for _, _, score in lines) < chance + 0.1

    def draw() -> Any:
        pitch, width = (0.3, NARROW) if is_brief else (0.2, WIDTH)
        figure, axes = single(0.8 + pitch * len(lines), width)
        palette = Palette(comparison.study.encodings)
        for position, (_, encoding, score) in enumerate(lines):
            style = palette(encoding)
            axes.plot(factor * np.array(score.interval), [position] * 2, color=style["color"])
            axes.plot(factor * score.mean, position, markersize=5, **style)
        if shows_chance:
            axes.axvline(factor * chance, color="black", linestyle=":", linewidth=0.9)
        names = [
            wrapped(clipped(label, 50 if is_brief else 70), 26 if is_brief else 70)
            for label, _, _ in lines
        ]
        axes.set_yticks(range(len(names)), names, fontsize=9 if is_brief else 8)
        axes.set(ylim=(len(names) - 0.4, -0.6), xlabel=metric_label(comparison.study))
        cut_off_failures(axes, "x")
        axes.grid()
        return figure

    caption = (
        f"Scores {where_scored(comparison)} with 95% intervals, on the same {evidence(comparison)}."
        + (" Classical models are grey." if baselines else "")
        + (" The dotted line is the score of guessing." if shows_chance else "")
    )
    return _figure(comparison, name, caption, draw)


def scenarios(comparison: Comparison, suffix: str) -> Iterator[Figure]:
    study = comparison.study
    if not 1 < len(study.cells) <= _MOST_CELLS:
        return
    leaders = [standing.name for standing in comparison.featured]
    rows = comparison.context.rows[comparison.context.rows.contender.isin(leaders)]
    groups = [group for _, split in rows.groupby("split") for group in alike.groups(split)]
    groups = [group for group in groups if group.cell.nunique() > 1][:_MOST_PANELS]
    if not groups:
        return
    shown = list(rows.contender.unique())

    def draw() -> Any:
        height = 0.6 + max(group.cell.nunique() for group in groups) * (0.2 + 0.1 * len(shown))
        figure, all_axes = panels(len(groups), 2, height, sharex=True)
        palette = Palette(study.encodings)
        styles = {name: palette(comparison.encoding_of[name]) | {"linestyle": ""} for name in shown}
        for axes, group in zip(all_axes, groups, strict=True):
            cells = [cell for cell in study.cells if cell in set(group.cell)]
            for (name, cell), seeds in group.groupby(["contender", "cell"], sort=False):
                y = cells.index(cell) + 0.8 * ((shown.index(name) + 0.5) / len(shown) - 0.5)
                values = study.scale.factor * seeds[study.metric]
                axes.plot(values, [y] * len(values), "|", color=styles[name]["color"], alpha=0.45)
                edge = {"markeredgecolor": "white", "markeredgewidth": 0.5}
                axes.plot(values.median(), y, markersize=6, **edge, **styles[name])
            for position in range(len(cells)):
                axes.axhline(position + 0.5, color="#E4E4E4", linewidth=0.8)
            axes.set_yticks(range(len(cells)), [wrapped(cell, 18) for cell in cells])
            axes.set(ylim=(len(cells) - 0.5, -0.5), title=extent(group))
            axes.set_xlabel(metric_label(study, group.split.iloc[0]))
            cut_off_failures(axes, "x")
            axes.grid(axis="x")
        legend(figure, styles)
        return figure

    caption = (
        "Each tick is one seed, and each marker is the median. The scenarios of a panel are on the "
        "same seeds and rows."
    )
    yield _figure(comparison, f"scenarios{suffix}", caption, draw)


def grid(comparison: Comparison, suffix: str) -> Iterator[Figure]:
    study = comparison.study
    lines = [
        (row.entry, row.variant, study.scale.factor * standing.score.mean)
        for standing in comparison.verdict.contenders
        for row in [comparison.trials[standing.name].row]
    ]
    table = pd.DataFrame(lines, columns=["entry", "variant", "score"])
    means = table.pivot_table("score", "entry", "variant", sort=False)
    if not 1 < means.shape[1] <= _MOST_VARIANTS or len(means) > 40:
        return
    means = means.loc[means.max(axis=1).sort_values(ascending=False, kind="stable").index]

    def draw() -> Any:
        figure, axes = single(1.0 + 0.28 * len(means))
        figure.set_figwidth(min(9, 2.8 + 1.0 * means.shape[1]))
        # Scores below guessing all get the darkest shade.
        lowest = means.min(axis=None)
        lowest = max(0, lowest) if means.max(axis=None) > 0 else lowest
        image = axes.imshow(means, cmap="cividis", aspect="auto", vmin=lowest)
        for (row, column), value in np.ndenumerate(means.to_numpy()):
            colour = "black" if image.norm(value) > 0.55 else "white"
            axes.text(
                column,
                row,
                (study.scale.text(value / study.scale.factor)),
                ha="center",
                va="center",
                color=colour,
            )
        axes.set_xticks(range(means.shape[1]), [wrapped(name, 14) for name in means.columns])
        axes.set_yticks(range(len(means)), [wrapped(name) for name in means.index])
        axes.set_xlabel(metric_label(study))
        axes.tick_params(length=0, labeltop=True, labelbottom=False)
        axes.spines[:].set_visible(False)
        figure.colorbar(image, label=study.scale.sign)
        return figure

    device = study.device_of(study.headline)
    where = f"on {device}" if device else "without noise"
    yield _figure(
        comparison,
        f"grid{suffix}",
        f"{study.metric_name.capitalize()} of each encoding under each model, {where}. If "
        "the ranking does not depend on the model, all columns look alike.",
        draw,
    )
