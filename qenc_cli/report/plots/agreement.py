"""Each circuit's measured value against its simulated one."""

from typing import Any

import numpy as np

from qenc_cli.arrays import Array, Arrays, stream
from qenc_cli.report.plots.style import GREY, Palette, legend, panels, wrapped

_MOST_POINTS = 400
_BAND = "#DDDDDD"


def _shown(count: int) -> Array:
    """At random: values take turns by class or qubit, so a fixed stride could show only one."""
    return np.sort(stream(0, "agreement").permutation(count)[:_MOST_POINTS])


def _shot_noise(by_contender: dict[str, Arrays]) -> float:
    errors = [arrays["sampled"] - arrays["calibrated"] for arrays in by_contender.values()]
    return float(np.sqrt(np.mean(np.concatenate(errors) ** 2)))


def draw(values: dict[str, dict[str, Arrays]], palette: Palette) -> Any:
    """A panel for each scenario. Each contender has `calibrated`, `sampled` and `measured`."""
    figure, axes = panels(len(values), 2, 3.1, sharex=True, sharey=True)
    for panel, (title, by_contender) in zip(axes, values.items(), strict=True):
        panel.set_title(wrapped(title, 44))
        for name, arrays in by_contender.items():
            shown = _shown(len(arrays["measured"]))
            points = (arrays["calibrated"][shown], arrays["measured"][shown])
            panel.plot(*points, linestyle="", markersize=2.5, alpha=0.6, **palette(name))
    limits = [*axes[0].get_xlim(), *axes[0].get_ylim()]
    span = np.array([min(limits), max(limits)])
    for panel, by_contender in zip(axes, values.values(), strict=True):
        if by_contender:
            margin = 2 * _shot_noise(by_contender)
            panel.fill_between(span, span - margin, span + margin, color=_BAND, lw=0, zorder=0)
        panel.plot(span, span, color=GREY, linewidth=0.8, zorder=0)
        panel.set(xlim=span, ylim=span)
    figure.supxlabel("Predicted by simulation", fontsize=9)
    figure.supylabel("Measured on hardware", fontsize=9)
    names = dict.fromkeys(name for by_contender in values.values() for name in by_contender)
    entries = {name: palette(name) | {"linestyle": ""} for name in names}
    legend(figure, entries | {"±2 × shot noise": {"color": _BAND, "linewidth": 7}})
    return figure
