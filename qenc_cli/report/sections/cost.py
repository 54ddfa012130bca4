"""What each circuit costs, and what an encoding loses before any model sees it."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from qenc_cli.compare.comparison import Comparison
from qenc_cli.compare.study import Study
from qenc_cli.report.document import Figure, Section, Table
from qenc_cli.report.findings import Findings
from qenc_cli.report.plots import trade
from qenc_cli.report.sections.answer import opens_with_trade
from qenc_cli.report.tables import listed
from qenc_cli.report.words import counted, joined

_LOGICAL = {
    "encoding_qubits": "Encoding: qubits",
    "encoding_depth": "Encoding: depth",
    "encoding_two_qubit_gates": "Encoding: two-qubit gates",
    "qubits": "Circuit: qubits",
    "depth": "Circuit: depth",
    "two_qubit_gates": "Circuit: two-qubit gates",
}
_TRANSPILED = {
    "transpiled_depth": "Depth",
    "transpiled_two_qubit_gates": "Two-qubit gates",
    "duration_us": "Duration (µs)",
    "dd_pulses": "DD pulses",
    "physical_qubits": "Physical qubits",
}


def section(findings: Findings) -> Section:
    study = findings.study
    return Section("Cost", [*_tables(study), *_losses(study), *findings.each(_trade)])


def _trade(comparison: Comparison, suffix: str) -> Iterator[Figure]:
    is_shown_already = not suffix and opens_with_trade(comparison)
    if len(comparison.featured) > 1 and not is_shown_already:
        recommended = comparison.verdict.recommended
        name = recommended.name if recommended else None
        yield trade.figure(comparison.on_device, f"trade{suffix}", name)


def _table(
    name: str, caption: str, rows: pd.DataFrame, names: dict[str, str], values: dict[str, str]
) -> Table:
    # Data sets and settings that give the same circuit are not listed apart.
    if rows.groupby(list(names))[list(values)].nunique().gt(1).any(axis=None):
        narrow = (
            rows.groupby(["pca", *names], dropna=False)[list(values)].nunique().le(1).all(axis=None)
        )
        names = ({"pca": "PCA"} if narrow else {"context": "Data"}) | names
    return listed(name, caption, rows.drop_duplicates([*names, *values]), names, values)


def _tables(study: Study) -> Iterator[Table]:
    rows = study.resources
    names = {"contender": "Contender"}
    if rows.empty:
        return
    caption = (
        "Sizes of the encoding alone and of the whole measured circuit, in one-qubit gates and CX."
    )
    tuned = " Sizes are the first seed's, and tuning can vary them." * bool(study.facts["tune"])
    yield replace(_table("resources", caption + tuned, rows, names, _LOGICAL), in_terminal=True)
    on_chip = rows[rows.physical_qubits.notna()]
    if len(on_chip):
        caption = (
            "The whole circuit, transpiled and scheduled, with its readout. Depth counts virtual "
            "RZ gates."
        )
        if on_chip.physical_qubits.str.contains(";").any():
            caption += (
                " Semicolons separate the layouts. The seeds take turns on them, so the intervals "
                "cover the choice of qubits. The other columns describe the first layout."
            )
        where = {"scenario": "Scenario", "device": "Device"} | (
            {"sequence": "Sequence"} if "sequence" in rows else {}
        )
        yield _table(
            "transpiled",
            caption + tuned,
            on_chip.fillna({"sequence": ""}),
            where | names,
            _TRANSPILED,
        )


def _losses(study: Study) -> Iterator[str]:
    rows = study.resources[study.resources.context == next(iter(study.contexts))].drop_duplicates(
        "entry"
    )
    where = f" ({rows.context.iloc[0]})" if len(study.contexts) > 1 and len(rows) else ""
    if collided := [
        f"{counted(row.collisions, 'row')} under {row.entry}"
        for row in rows.itertuples()
        if row.collisions > 0
    ]:
        yield (
            f"Collisions{where}: some training rows get the very same state as a row of another "
            "label, so that no model can tell them apart. In the first seed this affects "
            f"{joined(collided)}."
        )
    for row in rows[rows.zero_rows > 0].itertuples():
        yield (
            f"Under {row.entry}, {counted(row.zero_rows, 'all-zero row')} became the state "
            f"|0…0⟩{where}."
        )
