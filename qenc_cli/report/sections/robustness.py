"""Where each contender has lost five points, along sweeps of noise and of shots."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from qenc_cli.compare import alike, labels
from qenc_cli.compare.numbers import number
from qenc_cli.compare.study import Study, is_ideal
from qenc_cli.report.document import Section, Table
from qenc_cli.report.findings import Findings
from qenc_cli.report.tables import SPLIT_NAMES, Cells, extent, pivoted
from qenc_cli.report.words import percent

LOST = 0.05
_STRENGTHS = ("noise_scale", "p", "detuning_khz")


def section(findings: Findings) -> Section:
    return Section("Robustness", [*_tables(findings.study), *_changed(findings.study)])


def crossing(steps: list[float], losses: list[float]) -> float | None:
    """Where the loss first reaches five points, interpolated between two steps."""
    for position, loss in enumerate(losses):
        if loss >= LOST:
            return (
                steps[0]
                if position == 0
                else float(
                    np.interp(
                        LOST,
                        losses[position - 1 : position + 1],
                        steps[position - 1 : position + 1],
                    )
                )
            )
    return None


def _with_losses(study: Study) -> pd.DataFrame:
    """Sampled scores beside their seed's ideal scores: with equal shots, and with the most."""
    rows = study.scores[study.scores.split == study.splits[0]]
    rows = rows.assign(count=pd.to_numeric(rows.shots, errors="coerce").fillna(np.inf))
    are_ideal = rows.cell.map(lambda cell: is_ideal(study.cells[cell]))
    trial = ["context", "contender", "seed", "samples"]
    ideal = rows[are_ideal].sort_values("count")[[*trial, "count", study.metric]]
    same = ideal.drop_duplicates([*trial, "count"]).rename(columns={study.metric: "same"})
    most = (
        ideal.drop_duplicates(trial, keep="last")
        .drop(columns="count")
        .rename(columns={study.metric: "most"})
    )
    rows = (
        rows[np.isfinite(rows["count"])]
        .merge(most, on=trial)
        .merge(same, "left", on=[*trial, "count"])
    )
    return rows.assign(
        to_noise=rows.same.fillna(rows.most) - rows[study.metric],
        to_both=rows.most - rows[study.metric],
    )


def _along(study: Study, rows: pd.DataFrame, column: str, loss: str) -> Cells:
    rest = [other for other in study.cell_columns if other != column]
    rows = rows.assign(
        setting=labels.label(rows, rest), step=pd.to_numeric(rows[column], errors="coerce")
    )
    cells: Cells = {}
    for key, line in rows.groupby(["context", "setting", "contender"], sort=False):
        means = line.groupby("step")[loss].mean().sort_index(ascending=column != "shots")
        if len(means) < 2:
            continue
        is_shots = column == "shots"
        reached = crossing(list(np.log(means.index) if is_shots else means.index), list(means))
        if reached is None:
            text = f"{'below' if is_shots else 'above'} {number(means.index[-1])}"
        elif means.iloc[0] >= LOST:
            text = f"already at {number(means.index[0])}"
        else:
            text = number(float(f"{np.exp(reached) if is_shots else reached:.2g}"))
        cells[key[0], column, *key[1:]] = text
    return cells


def _tables(study: Study) -> Iterator[Table]:
    rows = _with_losses(study)
    heads = ["context", "Swept", "cell", "entry"]
    strengths = [column for column in _STRENGTHS if study.sweeps.get(column) == "device"]
    cells: Cells = {}
    for column in strengths:
        cells |= _along(study, rows[rows[column].notna() & rows.device.notna()], column, "to_noise")
    caption = (
        f"The noise strength at which mean {study.metric_name} lies {study.scale.five_points} "
        "below the ideal score with the same shots, by linear interpolation. Higher is more "
        "robust, but a contender near chance has little to lose."
    )
    yield pivoted("robustness-noise", caption, heads, cells)
    caption = (
        f"The number of shots at which mean {study.metric_name} lies {study.scale.five_points} "
        "below the ideal score with the most shots. Lower is more robust."
    )
    cells = _along(study, rows, "shots", "to_both") if "shots" in study.cell_columns else {}
    yield pivoted("robustness-shots", caption, heads, cells)


def _changed(study: Study) -> Iterator[Table]:
    if len(study.cells) == 1:
        return
    scores = study.scores[study.scores.split == study.scores.groupby("cell").split.transform("min")]
    groups = [group for _, rows in scores.groupby("split") for group in alike.groups(rows)]
    for position, rows in enumerate(groups, 1):
        changed = rows.groupby(["context", "cell", "contender"], sort=False).changed.mean()
        predictions = f"{SPLIT_NAMES[rows.split.iloc[0]].lower()} predictions"
        ideal = f"from those of the exact, ideal simulation ({extent(rows)})"
        caption = f"The percentage of {predictions} that differ {ideal}."
        if study.is_regression:
            caption = (
                f"How far {predictions} lie {ideal}: the root of the mean square, in % of the "
                "label's standard deviation."
            )
        cells = {key: percent(value) for key, value in changed.items()}
        name = "changed" + (f"-{position}" if position > 1 else "")
        yield pivoted(name, caption, ["context", "cell", "entry"], cells)
