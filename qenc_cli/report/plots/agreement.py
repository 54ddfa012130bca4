"""Each circuit's measured value against its simulated one."""

from typing import Any

from qenc_cli.arrays import Arrays
from qenc_cli.report.plots.style import GREY, Palette, legend, panels, wrapped

_MOST_POINTS = 400


def draw(values: dict[str, dict[str, Arrays]], palette: Palette) -> Any:
    """A panel for each scenario. `values` has `calibrated` and `measured` for each contender."""
    figure, axes = panels(len(values), 2, 3.1, sharex=True, sharey=True)
    for panel, (title, by_contender) in zip(axes, values.items(), strict=True):
        panel.set_title(wrapped(title, 44))
        for name, arrays in by_contender.items():
            shown = slice(None, None, -(-len(arrays["measured"]) // _MOST_POINTS))
            points = (arrays["calibrated"][shown], arrays["measured"][shown])
            panel.plot(*points, linestyle="", markersize=2.5, alpha=0.6, **palette(name))
    limits = [*axes[0].get_xlim(), *axes[0].get_ylim()]
    span = (min(limits), max(limits))
    for panel in axes:
        panel.plot(span, span, color=GREY, linewidth=0.8, zorder=0)
        panel.set(xlim=span, ylim=span)
    figure.supxlabel("Predicted by simulation", fontsize=9)
    figure.supylabel("Measured on hardware", fontsize=9)
    names = dict.fromkeys(name for by_contender in values.values() for name in by_contender)
    legend(figure, {name: palette(name) | {"linestyle": ""} for name in names})
    return figure
