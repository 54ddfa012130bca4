"""One look for all figures, and one colour and marker for each encoding."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, NullLocator

from qenc_cli.compare.numbers import number

# Okabe and Ito's colours, then Tol's muted ones: both sets are safe for colour-blind readers.
COLOURS = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#D55E00",
    "#56B4E9",
    ("#332288"),
    "#999933",
    "#882255",
    "#44AA99",
    "#000000",
    "#DDCC77",
)
MARKERS = "os^Dv<>PXph*d"
DASHES = ("-", "--", ":", "-.")
GREY = "#666666"
_LOWEST_SHOWN = -0.5
WIDTH = 7.2
# For the opening figure, which stands beside the answer and must be legible on a phone.
NARROW = 4.8


class Palette:
    def __init__(self, names: Sequence[str]) -> None:
        self._names = list(names)

    def __call__(self, name: str) -> dict[str, Any]:
        if name not in self._names:
            return {"color": GREY, "marker": "o"}
        position = self._names.index(name)
        return {
            "color": COLOURS[position % len(COLOURS)],
            "marker": MARKERS[position % len(MARKERS)],
        }


def wrapped(text: str, width: int = 30) -> str:
    return textwrap.fill(text, width, max_lines=4, placeholder="…")


def clipped(text: str, width: int) -> str:
    """Without its middle, if it is too long."""
    half = (width - 1) // 2
    return text if len(text) <= width else f"{text[:half]}…{text[-half:]}"


def panels(count: int, columns: int, height: float, **shared: Any) -> tuple[Figure, list[Any]]:
    """`height` is that of one row."""
    columns = min(columns, count)
    rows = -(-count // columns)
    width = min(WIDTH, 1.4 + 3.2 * columns) if columns <= 4 else 1.7 * columns
    figure = Figure((width, rows * height + 0.5), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for spare in axes[count:]:
        spare.remove()
    for above in axes[count - columns : count]:
        above.tick_params(labelbottom=True)
    return figure, axes[:count]


def single(height: float, width: float = WIDTH) -> tuple[Figure, Any]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots()


def legend(figure: Figure, entries: dict[str, dict[str, Any]], below: bool = False) -> None:
    """Outside the axes, where it hides nothing."""
    names = [wrapped(name, 34) for name in entries]
    widest = max(len(line) for name in names for line in name.splitlines() or [""])
    columns = max(1, min(len(names), int(figure.get_figwidth() / (0.55 + 0.075 * widest))))
    figure.set_figheight(figure.get_figheight() + 0.2 * -(-len(names) // columns))
    handles = [Line2D([], [], **style) for style in entries.values()]
    side = "outside lower center" if below else "outside upper center"
    figure.legend(handles, names, loc=side, ncols=columns)


def cut_off_failures(axes: Any, along: str = "y") -> None:
    """R² has no lower bound, and one failure far below 0 would flatten all other scores."""
    low, high = getattr(axes.dataLim, f"interval{along}")
    if low < _LOWEST_SHOWN < high - 0.25:
        high = min(high, 1)
        axes.set(**{f"{along}lim": (_LOWEST_SHOWN, high + 0.05 * (high - _LOWEST_SHOWN))})


def value_axis(axes: Any, values: Iterable[float]) -> None:
    """Logarithmic if the values are spaced that way; a zero then gets a place of its own."""
    steps = sorted(set(values))
    positive = [value for value in steps if value > 0]
    gaps = np.diff(positive)
    if len(positive) > 2 and positive[-1] >= 10 * positive[0] and gaps[-1] > 3 * gaps[0]:
        if len(positive) < len(steps):
            axes.set_xscale("symlog", linthresh=positive[0], linscale=0.35)
        else:
            axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
        reach = (positive[-1] / positive[0]) ** 0.11
        ticks = [steps[-1]]
        for step in steps[-2::-1]:
            ticks += [step] if step * reach <= ticks[-1] else []
        axes.set_xticks(ticks)
    elif len(steps) <= 4:
        axes.set_xticks(steps)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: number(round(value, 12))))
    if axes.get_xscale() != "linear" and axes.get_gridspec().ncols > 2:
        axes.tick_params("x", labelrotation=90)
