"""Decision regions, where there are two features; for a number, its curve or surface."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap

from qenc_cli.arrays import Arrays
from qenc_cli.compare.study import Study, scenario_of
from qenc_cli.report.document import Figure, Section
from qenc_cli.report.findings import Findings
from qenc_cli.report.plots.style import COLOURS, GREY, MARKERS, Palette, legend, panels, wrapped

_MOST_ENCODINGS = 12
_MOST_CELLS = 5
_MOST_VARIANTS = 3
# Each panel, with its stored arrays.
Drawn = list[tuple[Any, Arrays]]


def section(findings: Findings) -> Section:
    study = findings.study
    return Section(
        "Fitted functions" if study.is_regression else "Decision regions", list(_regions(study))
    )


def _draw_regions(study: Study, rows: pd.DataFrame) -> Any:
    entries = list(rows.entry.unique())
    cells = list(rows.cell.unique())
    places = [(entry, cell) for entry in entries for cell in cells]
    columns = len(cells) if len(cells) > 1 else 4 if len(entries) > 6 else 3
    figure, axes = panels(len(places), columns, 2.0, sharex=True, sharey=True)
    drawn = []
    for panel, (entry, cell) in zip(axes, places, strict=True):
        panel.set_title(wrapped(f"{entry}, {cell}", 96 // min(columns, len(places), 4)), fontsize=8)
        for key in rows.record[(rows.entry == entry) & (rows.cell == cell)].head(1):
            drawn.append((panel, study.results.record(key).arrays))
    is_planar = all(arrays["regions"].ndim == 2 for _, arrays in drawn)
    if classes := study.data_of(rows)["classes"]:
        _draw_classes(figure, drawn, classes)
    elif is_planar:
        _draw_surfaces(figure, drawn)
    else:
        _draw_curves(drawn)
    figure.supxlabel("Feature 1" if is_planar else "Feature", fontsize=9)
    figure.supylabel("Feature 2" if is_planar else "Label", fontsize=9)
    return figure


def _shade(panel: Any, arrays: Arrays, **style: Any) -> Any:
    extent = arrays["axes"][[0, -1]].T.ravel()
    return panel.imshow(arrays["regions"], extent=extent, origin="lower", aspect="auto", **style)


def _draw_classes(figure: Any, drawn: Drawn, classes: list[str]) -> None:
    palette = Palette(classes)
    colours = [COLOURS[position % len(COLOURS)] for position in range(len(classes))]
    shades = {"cmap": ListedColormap(colours), "vmin": -0.5, "vmax": len(classes) - 0.5}
    for panel, arrays in drawn:
        _shade(panel, arrays, alpha=0.25, **shades)
        for position, colour in enumerate(colours):
            x, y = arrays["points"][arrays["points"][:, 2] == position, :2].T
            marker = MARKERS[position % len(MARKERS)]
            panel.plot(x, y, marker, color=colour, markersize=2, clip_on=False)
    legend(figure, {f"class {name}": palette(name) | {"linestyle": ""} for name in classes[:20]})


def _draw_surfaces(figure: Any, drawn: Drawn) -> None:
    low, high = np.percentile(drawn[0][1]["points"][:, 2], [1, 99])
    shades = {"cmap": "cividis", "vmin": low, "vmax": high}
    for panel, arrays in drawn:
        image = _shade(panel, arrays, **shades)
        x, y, labels = arrays["points"].T
        panel.scatter(x, y, 9, labels, edgecolors="white", linewidths=0.3, clip_on=False, **shades)
    figure.colorbar(image, ax=[panel for panel, _ in drawn], label="Label")


def _draw_curves(drawn: Drawn) -> None:
    for panel, arrays in drawn:
        panel.plot(*arrays["points"].T, "o", color=GREY, markersize=2, alpha=0.6)
        panel.plot(arrays["axes"][:, 0], arrays["regions"], color=COLOURS[0])


def _regions(study: Study) -> Iterator[Figure]:
    """For the first context in which all encodings have a picture, of as many features."""
    rows = study.resources[~study.resources.scenario.isin(_on_hardware(study))]
    by_context = rows.groupby("context", sort=False).record
    planar = (
        context
        for context, keys in by_context
        if {_features_drawn(study, key) for key in keys} in ({1}, {2})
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
        if study.is_regression:
            caption = f"What each model predicts ({where}), with the training rows as points."
        yield Figure(
            "regions" + (f"-{position + 1}" if position else ""),
            caption,
            partial(_draw_regions, study, part),
        )


def _features_drawn(study: Study, key: str) -> int:
    arrays = study.results.record(key).arrays
    return arrays["regions"].ndim if arrays else 0


def _on_hardware(study: Study) -> list[str]:
    return [
        cell["columns"]["scenario"]
        for cell in study.cells.values()
        if scenario_of(cell).is_hardware
    ]
