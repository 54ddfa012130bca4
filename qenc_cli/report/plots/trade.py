"""Each encoding's score against its two-qubit gates, ideal and noisy, with the front."""

from itertools import groupby
from typing import Any

import numpy as np

from qenc_cli.compare.comparison import Comparison
from qenc_cli.compare.numbers import number
from qenc_cli.report import phrases
from qenc_cli.report.document import Figure
from qenc_cli.report.plots.style import (
    GREY,
    NARROW,
    Palette,
    clipped,
    cut_off_failures,
    legend,
    single,
)

_MOST_SHOWN = 16
_IDEAL = {"marker": "o", "linestyle": "", "markersize": 6, "markerfacecolor": "white"}
_SCORED = {"marker": "o", "linestyle": "", "markersize": 6}
_FRONT = {"color": "#BBBBBB", "linewidth": 3, "zorder": 1}
_CLASSICAL = {"color": "black", "linestyle": "--", "linewidth": 0.9, "zorder": 1}


def figure(comparison: Comparison, name: str, recommended: str | None) -> Figure:
    caption = (
        f"Each encoding's best model, on the same {phrases.evidence(comparison)}, with 95% "
        "intervals. The encodings are ordered by their two-qubit gates. The grey line, or front, "
        "joins those that no other beats with as few gates."
    )
    if recommended:
        caption += f" The name in bold is the recommendation, {recommended}."
    return Figure(name, phrases.about(comparison, caption), lambda: _draw(comparison, recommended))


def _draw(comparison: Comparison, recommended: str | None) -> Any:
    study = comparison.study
    factor = study.scale.factor
    gates = {name: trial.gates for name, trial in comparison.trials.items()}
    kept = [recommended, *comparison.front]
    ranked = comparison.ranked(comparison.featured)
    shown = [*ranked[:_MOST_SHOWN], *(rest for rest in ranked[_MOST_SHOWN:] if rest.name in kept)]
    # Many encodings have equal gates and nearly equal scores, which a true scale would pile up.
    shown.reverse()
    shown.sort(key=lambda standing: comparison.trials[standing.name].cost[0])
    labels = _labels(comparison, [standing.name for standing in shown], recommended)
    # The slanted labels take their height from the axes.
    canvas, axes = single(max(3.7, 3.0 + 0.045 * max(map(len, labels))), NARROW)
    palette = Palette(study.encodings)
    shift = 0.2 if comparison.device else 0
    heights = {}
    for column, standing in enumerate(shown):
        colour = palette(standing.encoding)["color"]
        score = standing.noisy_score or standing.score
        x = column + shift
        heights[standing.name] = (x, factor * score.mean)
        axes.plot([x, x], factor * np.array(score.interval), color=colour, linewidth=0.9)
        axes.plot(x, factor * score.mean, color=colour, **_SCORED)
        if comparison.device:
            axes.plot(column - shift, factor * standing.score.mean, color=colour, **_IDEAL)
        axes.annotate(
            labels[column],
            (column, 1),
            (-3, 3),
            xycoords=axes.get_xaxis_transform(),
            textcoords="offset points",
            rotation=40,
            rotation_mode="anchor",
            fontweight="bold" if standing.name == recommended else "normal",
        )
    x, y = np.transpose([heights[name] for name in comparison.front])
    axes.step([*x, len(shown) - 0.5], [*y, y[-1]], where="post", **_FRONT)
    entries: dict[str, dict[str, Any]] = {}
    headings = phrases.score_headings(comparison)
    for heading, style in zip(headings, [_IDEAL, _SCORED][-len(headings) :], strict=True):
        entries[heading.replace("Ideal", "ideal")] = style | {"color": GREY}
    entries["front"] = _FRONT
    if comparison.baselines:
        axes.axhline(factor * next(iter(comparison.baselines.values())).mean, **_CLASSICAL)
        entries["best classical"] = _CLASSICAL
    _gate_axis(axes, [gates[standing.name] for standing in shown])
    device = study.device_of(comparison.cell)
    axes.set_xlabel(f"Two-qubit gates {f'on {device}' if device else 'as written'} (not to scale)")
    axes.set_ylabel(phrases.metric_label(study))
    cut_off_failures(axes)
    axes.grid(axis="y")
    legend(canvas, entries, below=True)
    return canvas


def _labels(comparison: Comparison, contenders: list[str], recommended: str | None) -> list[str]:
    """An encoding has two columns if it is recommended with another model than its best."""
    entries = [comparison.trials[contender].row.entry for contender in contenders]
    return [
        clipped(entry, 24) + " (cheaper)" * (contender == recommended and entries.count(entry) > 1)
        for contender, entry in zip(contenders, entries, strict=True)
    ]


def _gate_axis(axes: Any, gates: list[int | None]) -> None:
    """A tick and a band for each run of columns with equal gates."""
    ticks = {}
    start = -0.5
    for band, (count, columns) in enumerate(groupby(gates)):
        end = start + len(list(columns))
        ticks[(start + end) / 2] = number(count)
        if band % 2:
            axes.axvspan(start, end, color="#F4F4F4", linewidth=0, zorder=0)
        start = end
    axes.set_xticks(list(ticks), list(ticks.values()))
    axes.set_xlim(-0.5, start)
    axes.tick_params("x", length=0)
