"""Lines of medians with bands, and a style for each."""

from typing import Any

import numpy as np
import pandas as pd

from qenc_cli.compare.study import Study
from qenc_cli.report.plots.style import DASHES, Palette

BAND = "Lines are medians over seeds, and bands the 5th to 95th percentile"
_MOST_LINES = 16


def band(
    axes: Any, rows: pd.DataFrame, x: str, y: str, style: dict[str, Any], factor: float
) -> None:
    low, middle, high = (
        factor * rows.groupby(x)[y].quantile([0.05, 0.5, 0.95]).unstack().T.to_numpy()
    )
    steps = np.sort(rows[x].unique())
    axes.fill_between(steps, low, high, color=style["color"], alpha=0.14, linewidth=0)
    axes.plot(steps, middle, markevery=-(-len(steps) // 12), **style)


def line_styles(study: Study, rows: pd.DataFrame, key: str) -> dict[str, dict[str, Any]]:
    """Variants of one encoding share its colour, and differ in their dashes."""
    palette = Palette(study.encodings)
    first = rows.drop_duplicates(key).head(_MOST_LINES)
    dashes = first.groupby("encoding").cumcount()
    return {
        name: palette(encoding) | {"linestyle": DASHES[dash % len(DASHES)]}
        for name, encoding, dash in zip(first[key], first.encoding, dashes, strict=True)
    }
