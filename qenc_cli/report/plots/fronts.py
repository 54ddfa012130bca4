"""The Pareto plot of `qenc search`."""

from typing import Any

import pandas as pd

from qenc_cli.compare.scales import METRIC_NAMES, scale_of
from qenc_cli.report.plots.style import (
    COLOURS,
    GREY,
    Palette,
    cut_off_failures,
    legend,
    panels,
    wrapped,
)

_FRONT = {"color": "black", "marker": "o", "linestyle": "", "markerfacecolor": "none"}
_CHOSEN = {"color": COLOURS[4], "marker": "*", "linestyle": "", "markersize": 12, "zorder": 1}
_CLASSICAL = {"color": GREY, "linestyle": "--", "linewidth": 1}
_COSTS = {"cnots": "CNOTs", "local_gates": "Local gates"}


def pareto(searches: dict[str, tuple[pd.DataFrame, pd.DataFrame]], metric: str) -> Any:
    """One search gets a panel for each cost; several get one each, against CNOTs."""
    scale = scale_of(metric)
    costs = list(_COSTS)[: 2 if len(searches) == 1 else 1]
    places = [(name, cost) for name in searches for cost in costs]
    figure, axes = panels(
        len(places), 2 if len(places) <= 4 else 4, 2.8 if len(places) <= 2 else 2.1
    )
    entries: dict[str, dict[str, Any]] = {"front": _FRONT, "recommended": _CHOSEN}
    for panel, (name, cost) in zip(axes, places, strict=True):
        front, rivals = searches[name]
        chosen = front[front.recommended]
        maps = rivals.dropna(subset="circuit")
        panel.plot(front[cost], scale.factor * front.validation, **_FRONT)
        panel.plot(chosen[cost], scale.factor * chosen.validation, **_CHOSEN)
        palette = Palette(["", *maps["name"][:3], "", *maps["name"][3:]])
        for row in maps.itertuples():
            entries[row.name] = palette(row.name) | {"linestyle": "", "markersize": 5}
            panel.plot(getattr(row, cost), scale.factor * row.validation, **entries[row.name])
        for score in rivals.validation[rivals.circuit.isna()]:
            panel.axhline(scale.factor * score, **_CLASSICAL)
        panel.set_xlabel(_COSTS[cost])
        panel.set_title(wrapped(name, 24) * (len(searches) > 1), fontsize=8)
        panel.locator_params("x", integer=True, min_n_ticks=1)
        cut_off_failures(panel)
        panel.grid()
    figure.supylabel(scale.titled(f"Validation {METRIC_NAMES[metric]}"), fontsize=9)
    legend(figure, entries | dict.fromkeys(rivals["name"][rivals.circuit.isna()], _CLASSICAL))
    return figure
