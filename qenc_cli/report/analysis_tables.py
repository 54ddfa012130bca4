"""The tables of `qenc analyze`."""

from collections.abc import Iterator

import pandas as pd

from qenc_cli.compare import labels
from qenc_cli.report.document import Block
from qenc_cli.report.tables import listed
from qenc_cli.report.words import joined
from qenc_cli.results.snapshot import Results

_HALVES = ["low", "high"]
_DATA = {"samples": "Rows", "si": "SI", "hmi": "HMI", "hmi_per_row": "HMI per row", "dsi": "DSI"}
_ADVICE = {f"si_{name}": name for name in ("none", "linear", "circular", "full")} | {
    "entanglement_advice": "Advice"
}
_SPACE = {
    "qubits": "Qubits",
    "depth": "Depth",
    "two_qubit_gates": "Two-qubit gates",
    "expressibility": "Expressibility",
    "entanglement": "Meyer–Wallach",
    "shots_to_resolve": "Shots to resolve",
}
_SPECTRA = {
    "kernel_mean": "Kernel mean",
    "kernel_variance": "Kernel variance",
    "top_eigenvalue": "Top eigenvalue",
    "rms_frequency": "RMS frequency",
    "gradient_variance": "Gradient variance",
}
_CLASSES = {
    "alignment": "Alignment",
    "geometric_difference": "Geometric difference",
    "trace_distance": "Trace distance",
    "noisy_trace_distance": "… under noise",
    "collisions": "Collisions",
}


def rows_of(results: Results) -> pd.DataFrame:
    sweeps = results.manifest["analysis"]["sweeps"]
    rows = labels.blank_unswept(results.table("analysis.csv"), sweeps)
    context = labels.varying(rows, labels.context_columns(sweeps)) or ["dataset"]
    entry = ["encoding", *labels.swept_in(sweeps, "encoding")]
    return rows.assign(context=labels.label(rows, context), entry=labels.label(rows, entry))


def classes_of(results: Results) -> list[str]:
    """Measures that need classes take a number's lower and upper half."""
    return results.manifest["analysis"]["datasets"][0]["classes"] or _HALVES


def blocks(rows: pd.DataFrame, classes: list[str]) -> Iterator[Block]:
    if rows.empty:
        yield "The analysis is incomplete. Run it again to finish it."
        return
    if classes is _HALVES:
        yield (
            "The label is a number. Alignment and collisions use its values. The other measures "
            "need classes, so they treat the rows below and above its median as two classes."
        )
    data = rows.drop_duplicates("context")
    by_data = {"context": "Data"}
    names = (by_data if len(data) > 1 else {}) | {"entry": "Encoding"}
    for context, part in list(rows.groupby("context", sort=False))[:3]:
        best = part.loc[part.alignment.idxmax()]
        advice = part.entanglement_advice.iloc[0]
        collided = [
            f"{row.collisions:,} under {row.entry}" for row in part.itertuples() if row.collisions
        ]
        yield (
            f"On {context}, the kernel of {best.entry} agrees best with the labels (alignment "
            f"{best.alignment:.2f})."
            + (
                f" Rows that share a state with another label: {joined(collided)}."
                if collided
                else ""
            )
            + (
                f" For a ZZ map, the advised entanglement is {advice}."
                if isinstance(advice, str)
                else ""
            )
        )
    caption = (
        "How well each encoding keeps the classes apart; higher is better, except for collisions. "
        "A geometric difference near 1 means that an RBF kernel can learn whatever this kernel can."
    )
    caption += (
        f" Noise is simulated: {rows.device.iloc[0]}."
        if isinstance(rows.device.iloc[0], str)
        else ""
    )
    yield listed("analysis-classes", caption, rows, names, _CLASSES)
    caption = (
        "Each encoding's states. Expressibility is 0 for Haar-random states, and Meyer–Wallach 0 "
        "for "
        "product states. A concentrated kernel needs many shots to resolve."
    )
    yield listed("analysis-states", caption, rows, names, _SPACE)
    if "kernel_mean" in rows:
        caption = (
            "A kernel of little variance tells rows apart poorly, and a small gradient variance "
            "makes training slow. Frequencies are in cycles over a feature's range."
        )
        yield listed("analysis-spectra", caption, rows, names, _SPECTRA)
    caption = "The prepared training rows themselves; higher means easier to separate."
    yield listed("separability", caption, data, by_data, _DATA)
    caption = (
        "SI in the ZZ map's feature space, at its best bandwidth, for each entanglement. The "
        "advice "
        "is the sparsest within one standard error of the best."
    )
    yield listed(
        "entanglement", caption, data.dropna(subset="entanglement_advice"), by_data, _ADVICE
    )
