"""The circuits of the leading encodings."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure as Canvas

from qenc_cli.compare.comparison import Comparison
from qenc_cli.report.document import Figure, Section
from qenc_cli.report.findings import Findings
from qenc_cli.report.plots.style import Palette

# A drawing takes longer than any other figure.
_MOST_DRAWN = 4


def section(findings: Findings) -> Section:
    return Section("Circuits", list(_circuits(findings.comparisons[0])))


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


def _circuits(comparison: Comparison) -> Iterator[Figure | str]:
    study = comparison.study
    palette = Palette(study.encodings)
    names = [comparison.pick.name, *(standing.name for standing in comparison.featured)]
    leaders = list(dict.fromkeys(names))[:_MOST_DRAWN]
    rows = study.resources[study.resources.context == comparison.context.name]
    rows = rows[rows.contender.isin(leaders)].drop_duplicates("contender")
    rows = rows.sort_values("contender", key=lambda names: names.map(leaders.index))
    tuned = " Tuning may give other seeds another size." * bool(study.facts["tune"])
    for position, row in enumerate(rows.itertuples(), 1):
        facts = study.results.record(row.record).facts
        if facts["circuit"] is None:
            yield f"The circuit of {row.contender} has too many gates to draw."
            continue
        kind = "with the label" if study.is_regression else "of class"
        caption = (
            f"{row.contender}: the first seed's circuit for a row {kind} {facts['example']}. "
            f"The encoding is the part to the left of the dashed barrier.{tuned}"
        )
        yield Figure(
            f"circuit-{position}",
            caption,
            partial(_draw_circuit, facts["circuit"], palette(row.encoding)["color"]),
        )
