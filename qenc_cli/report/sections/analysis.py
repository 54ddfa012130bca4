"""The section that reports `qenc analyze`."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from qenc_cli.arrays import Arrays
from qenc_cli.report import analysis_tables
from qenc_cli.report.document import Figure, Section
from qenc_cli.report.plots import diagnostics, spectra
from qenc_cli.report.plots.style import DASHES, Palette
from qenc_cli.results.snapshot import Results

_MOST_SHOWN = 12


def section(results: Results) -> Section:
    rows = analysis_tables.rows_of(results)
    figures = _figures(results, rows) if len(rows) else ()
    return Section(
        "Analysis",
        [*analysis_tables.blocks(rows, analysis_tables.classes_of(results)), *figures],
        in_terminal=True,
    )


def _figures(results: Results, rows: pd.DataFrame) -> Iterator[Figure]:
    facts = results.manifest["analysis"]
    where = f" ({rows.context.iloc[0]})" if rows.context.nunique() > 1 else ""
    rows = rows[rows.context == rows.context.iloc[0]].head(_MOST_SHOWN)
    shown = {row.entry: results.record(row.record).arrays for row in rows.itertuples()}
    palette = Palette(facts["encodings"])
    classes = analysis_tables.classes_of(results)
    colours = {row.entry: palette(row.encoding)["color"] for row in rows.itertuples()}
    yield Figure(
        "kernels",
        f"Training rows sorted by class{where}: bright squares on the diagonal, dark elsewhere, "
        "mean "
        "that the encoding keeps the classes apart.",
        partial(diagnostics.kernels, shown, classes),
    )
    yield Figure(
        "fidelities",
        "The closer the bars follow the black line, the more evenly the encoding fills its state "
        "space.",
        partial(diagnostics.histograms, shown, colours),
    )
    yield Figure(
        "bloch",
        "Each point is one row's state on one qubit: classes in separate patches are easy to read "
        "out, and points drawn toward the centre are entangled.",
        partial(diagnostics.spheres, shown, classes),
    )
    variants = rows.groupby("encoding").cumcount()
    styles = {
        row.entry: palette(row.encoding) | {"linestyle": DASHES[variant % len(DASHES)]}
        for row, variant in zip(rows.itertuples(), variants, strict=True)
    }
    yield from _spectra(shown, styles)


def _spectra(shown: dict[str, Arrays], styles: spectra.Styles) -> Iterator[Figure]:
    """Not every encoding has each, and none does in an analysis of an earlier version."""

    def having(key: str) -> dict[str, Arrays]:
        return {name: arrays for name, arrays in shown.items() if key in arrays}

    if having("power"):
        yield Figure(
            "fourier",
            "The frequencies that a model can use in each feature. Higher ones fit finer detail, "
            "and overfit sooner. A feature that sets no angle has no spectrum.",
            partial(spectra.fourier, having("power")),
        )
    if having("eigenvalues"):
        yield Figure(
            "eigenvalues",
            "The kernel's leading eigenvalues. A flat curve needs many rows to learn from, and one "
            "that drops at once can learn only simple rules.",
            partial(spectra.eigenvalues, having("eigenvalues"), styles),
        )
    if having("gradient_variances"):
        yield Figure(
            "gradients",
            "How strongly the classes steer a variational circuit from random weights. The lower "
            "the curve, the more shots training needs.",
            partial(spectra.gradients, having("gradient_variances"), styles),
        )
