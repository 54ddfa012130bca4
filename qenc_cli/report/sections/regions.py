"""Decision regions, where there are two features."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap

from qenc_cli.compare.study import Study, scenario_of
from qenc_cli.report.document import Figure, Section
from qenc_cli.report.findings import Findings
from qenc_cli.report.plots.style import COLOURS, MARKERS, Palette, legend, panels, wrapped

_MOST_ENCODINGS = 12
_MOST_CELLS = 5
_MOST_VARIANTS = 3


def section(findings: Findings) -> Section:
    return Section("Decision regions", list(_regions(findings.study)))


def _draw_regions(study: Study, rows: pd.DataFrame) -> Any:
    entries = list(rows.entry.unique())
    cells = list(rows.cell.unique())
    places = [(entry, cell) for entry in entries for cell in cells]
    columns = len(cells) if len(cells) > 1 else 4 if len(entries) > 6 else 3
    figure, axes = panels(len(places), columns, 2.0, sharex=True, sharey=True)
    classes = study.results.record(next(iter(study.contexts.values())).trial.iloc[0]).facts[
        "classes"
    ]
    palette = Palette(classes)
    colours = [COLOURS[position % len(COLOURS)] for position in range(len(classes))]
    for panel, (entry, cell) in zip(axes, places, strict=True):
        panel.set_title(wrapped(f"{entry}, {cell}", 96 // min(columns, len(places), 4)), fontsize=8)
        for key in rows.record[(rows.entry == entry) & (rows.cell == cell)].head(1):
            arrays = study.results.record(key).arrays
            shades = {"cmap": ListedColormap(colours), "vmin": -0.5, "vmax": len(classes) - 0.5}
            panel.imshow(
                arrays["regions"],
                extent=arrays["axes"][[0, -1]].T.ravel(),
                origin="lower",
                aspect="auto",
                alpha=0.25,
                **shades,
            )
            for position in range(len(classes)):
                x, y = arrays["points"][arrays["points"][:, 2] == position, :2].T
                panel.plot(
                    x,
                    y,
                    MARKERS[position % len(MARKERS)],
                    color=colours[position],
                    markersize=2,
                    clip_on=False,
                )
    figure.supxlabel("Feature 1", fontsize=9)
    figure.supylabel("Feature 2", fontsize=9)
    legend(figure, {f"class {name}": palette(name) | {"linestyle": ""} for name in classes[:20]})
    return figure


def _regions(study: Study) -> Iterator[Figure]:
    """For the first context in which every encoding has two features."""
    rows = study.resources[~study.resources.scenario.isin(_on_hardware(study))]
    by_context = rows.groupby("context", sort=False).record
    planar = (
        context
        for context, keys in by_context
        if all(study.results.record(key).arrays for key in keys)
    )
    if (context := next(planar, None)) is None:
        return
    rows = rows[rows.context == context]
    rows = rows.assign(cell=rows.where_run)
    cells = rows.cell.unique()
    kept = cells[np.linspace(0, len(cells) - 1, min(len(cells), _MOST_CELLS)).round().astype(int)]
    rows = rows[rows.cell.isin(kept) & rows.entry.isin(rows.entry.unique()[:_MOST_ENCODINGS])]
    for position, (variant, part) in zip(
        range(_MOST_VARIANTS), rows.groupby("variant", sort=False), strict=False
    ):
        where = ", ".join(filter(None, [context, variant, "first seed"]))
        caption = (
            f"Decision regions ({where}): the shade is the predicted class, and the points are "
            "training rows."
        )
        yield Figure(
            "regions" + (f"-{position + 1}" if position else ""),
            caption,
            partial(_draw_regions, study, part),
        )


def _on_hardware(study: Study) -> list[str]:
    return [
        cell["columns"]["scenario"]
        for cell in study.cells.values()
        if scenario_of(cell).is_hardware
    ]
