"""The spectra and gradients of `qenc analyze`, from each encoding's stored arrays."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from qenc_cli.arrays import Arrays
from qenc_cli.report.plots.style import legend, panels, single, wrapped

Styles = dict[str, dict[str, Any]]
_SHOWN_POWER = 0.999


def fourier(shown: dict[str, Arrays]) -> Any:
    figure, axes = panels(len(shown), 3, 1.8)
    for panel, (name, arrays) in zip(axes, shown.items(), strict=True):
        power = arrays["power"]
        below = np.nanmean(power, axis=0).cumsum()
        count = min(len(below), int(np.searchsorted(below, _SHOWN_POWER)) + 3)
        image = panel.pcolormesh(
            arrays["frequencies"][:count],
            np.arange(1, len(power) + 1),
            (power / power.max(axis=1, keepdims=True))[:, :count],
            shading="nearest",
            cmap="cividis",
            vmin=0,
            vmax=1,
        )
        panel.yaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
        panel.set_title(wrapped(name, 24))
    figure.supxlabel("Cycles over the feature's range", fontsize=9)
    figure.supylabel("Feature", fontsize=9)
    figure.colorbar(image, ax=axes, label="Relative power", shrink=0.8)
    return figure


def _curves(curves: dict[str, Any], styles: Styles, least: float, **labels: str) -> Any:
    """Values under `least` are rounding errors, which a logarithmic axis would blow up."""
    figure, panel = single(2.8)
    for name, (x, y) in curves.items():
        panel.plot(x, np.where(y > least, y, np.nan), **styles[name])
    if any((y > least).any() for _, y in curves.values()):
        panel.set_yscale("log")
        # The default labels are mathematical text, which reports switch off.
        panel.yaxis.set_major_formatter("{x:g}")
        panel.yaxis.set_minor_formatter("")
        low, high = np.log10(panel.get_ylim())
        panel.set_ylim(10 ** np.floor(low), 10 ** np.ceil(high))
    panel.set(**labels)
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend(figure, {name: styles[name] for name in curves})
    return figure


def eigenvalues(shown: dict[str, Arrays], styles: Styles) -> Any:
    curves = {
        name: (np.arange(1, len(arrays["eigenvalues"]) + 1), arrays["eigenvalues"])
        for name, arrays in shown.items()
    }
    return _curves(curves, styles, 1e-7, xlabel="Rank", ylabel="Share of the kernel's trace")


def gradients(shown: dict[str, Arrays], styles: Styles) -> Any:
    curves = {name: arrays["gradient_variances"] for name, arrays in shown.items()}
    return _curves(curves, styles, 1e-20, xlabel="Ansatz repetitions", ylabel="Gradient variance")
