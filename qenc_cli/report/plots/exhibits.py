"""Figures of single trials: circuits, and decision regions."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure as Canvas

from qenc_cli.compare.study import Study, scenario_of
from qenc_cli.report.document import Figure
from qenc_cli.report.plots.style import COLOURS, MARKERS, Palette, legend, panels, wrapped

_MOST_ENCODINGS = 12
_MOST_CELLS = 5
_MOST_VARIANTS = 3


def _draw_circuit(drawn: dict[str, Any], colour: str) -> Any:
    from matplotlib import pyplot
    from qiskit.circuit import Barrier, QuantumCircuit
    from qiskit.circuit.library import get_standard_gate_name_mapping

    circuit = QuantumCircuit(drawn["qubits"], len(drawn["measured"]))
    standard = get_standard_gate_name_mapping()
    for name, qubits, angles in drawn["gates"]:
        gate = (
            Barrier(len(qubits))
            if name == "barrier"
            else standard[name].base_class(*np.round(angles, 2).tolist())
        )
        circuit.append(gate, qubits)
    circuit.measure(drawn["measured"], circuit.clbits)
    tint = matplotlib.colors.to_hex(0.3 * np.array(matplotlib.colors.to_rgb(colour)) + 0.7)
    turning = {name: [tint, "#000000"] for name, _, angles in drawn["gates"] if angles}
    style = {"name": "bw", "displaycolor": turning, "fontsize": 12, "subfontsize": 10}
    # Qiskit's labels are written in TeX, and none of them is a user's text.
    with matplotlib.rc_context({"text.parse_math": True}):
        figure: Canvas = circuit.draw("mpl", style=style, fold=26, scale=0.62)
    pyplot.close(figure)
    return figure


def _first_context(study: Study) -> pd.DataFrame:
    return study.resources[study.resources.context == next(iter(study.contexts))]


def circuits(study: Study) -> Iterator[Figure | str]:
    palette = Palette(study.encodings)
    rows = _first_context(study).drop_duplicates("encoding").head(_MOST_ENCODINGS)
    for at, row in enumerate(rows.itertuples(), 1):
        facts = study.results.record(row.record).facts
        if facts["circuit"] is None:
            yield f"The circuit of {row.contender} has too many gates to draw."
            continue
        caption = (
            f"{row.contender}: the circuit of the first training row (class {facts['example']}). "
            "The encoding is what comes before the dashed barrier, on that barrier's qubits."
        )
        yield Figure(
            f"circuit-{at}",
            caption,
            partial(_draw_circuit, facts["circuit"], palette(row.encoding)["color"]),
        )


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
    colours = [COLOURS[at % len(COLOURS)] for at in range(len(classes))]
    for own, (entry, cell) in zip(axes, places, strict=True):
        own.set_title(wrapped(f"{entry}, {cell}", 96 // min(columns, len(places), 4)), fontsize=8)
        for key in rows.record[(rows.entry == entry) & (rows.cell == cell)].head(1):
            arrays = study.results.record(key).arrays
            shades = {"cmap": ListedColormap(colours), "vmin": -0.5, "vmax": len(classes) - 0.5}
            own.imshow(
                arrays["regions"],
                extent=arrays["axes"][[0, -1]].T.ravel(),
                origin="lower",
                aspect="auto",
                alpha=0.25,
                **shades,
            )
            for at in range(len(classes)):
                x, y = arrays["points"][arrays["points"][:, 2] == at, :2].T
                own.plot(
                    x, y, MARKERS[at % len(MARKERS)], color=colours[at], markersize=2, clip_on=False
                )
    figure.supxlabel("Feature 1", fontsize=9)
    figure.supylabel("Feature 2", fontsize=9)
    legend(figure, {f"class {name}": palette(name) | {"linestyle": ""} for name in classes[:20]})
    return figure


def regions(study: Study) -> Iterator[Figure]:
    """For the first context that has two features."""
    rows = study.resources[~study.resources.scenario.isin(_on_hardware(study))]
    firsts = rows.drop_duplicates("context")
    planar = (row.context for row in firsts.itertuples() if study.results.record(row.record).arrays)
    if (context := next(planar, None)) is None:
        return
    rows = rows[rows.context == context]
    rows = rows.assign(cell=rows.where_run)
    cells = rows.cell.unique()
    kept = cells[np.linspace(0, len(cells) - 1, min(len(cells), _MOST_CELLS)).round().astype(int)]
    rows = rows[rows.cell.isin(kept) & rows.entry.isin(rows.entry.unique()[:_MOST_ENCODINGS])]
    for at, (variant, own) in zip(
        range(_MOST_VARIANTS), rows.groupby("variant", sort=False), strict=False
    ):
        where = ", ".join(filter(None, [context, variant, "first seed"]))
        caption = (
            f"Decision regions ({where}): the shade is the predicted class, and the points are "
            "training rows."
        )
        yield Figure(
            "regions" + (f"-{at + 1}" if at else ""), caption, partial(_draw_regions, study, own)
        )


def _on_hardware(study: Study) -> list[str]:
    return [
        cell["columns"]["scenario"]
        for cell in study.cells.values()
        if scenario_of(cell).is_hardware
    ]
