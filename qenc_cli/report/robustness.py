"""Where each contender has lost five points, along sweeps of noise and of shots."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from qenc_cli.compare import labels
from qenc_cli.compare.numbers import number
from qenc_cli.compare.study import Study, is_ideal
from qenc_cli.report.document import Table
from qenc_cli.report.score_tables import Cells, pivoted
from qenc_cli.report.words import percent

LOST = 0.05
_STRENGTHS = ("noise_scale", "p", "detuning_khz")


def crossing(steps: list[float], losses: list[float]) -> float | None:
    """Where the loss first reaches five points, interpolated between two steps."""
    for at, loss in enumerate(losses):
        if loss >= LOST:
            return (
                steps[0]
                if at == 0
                else float(np.interp(LOST, losses[at - 1 : at + 1], steps[at - 1 : at + 1]))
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
    rest = [one for one in study.cell_columns if one != column]
    rows = rows.assign(setting=labels.label(rows, rest), step=pd.to_numeric(rows[column]))
    cells: Cells = {}
    for key, own in rows.groupby(["context", "setting", "contender"], sort=False):
        means = own.groupby("step")[loss].mean().sort_index(ascending=column != "shots")
        if len(means) < 2:
            continue
        is_shots = column == "shots"
        found = crossing(list(np.log(means.index) if is_shots else means.index), list(means))
        if found is None:
            text = f"{'below' if is_shots else 'above'} {number(means.index[-1])}"
        elif means.iloc[0] >= LOST:
            text = f"already at {number(means.index[0])}"
        else:
            text = number(float(f"{np.exp(found) if is_shots else found:.2g}"))
        cells[key[0], column, *key[1:]] = text
    return cells


def tables(study: Study) -> Iterator[Table]:
    rows = _with_losses(study)
    heads = ["context", "Swept", "cell", "entry"]
    strengths = [column for column in _STRENGTHS if study.sweeps.get(column) == "device"]
    cells: Cells = {}
    for column in strengths:
        cells |= _along(study, rows[rows[column].notna() & rows.device.notna()], column, "to_noise")
    caption = (
        f"The noise strength at which mean {study.metric_name} lies five points below the ideal "
        "simulator's with as many shots, by linear interpolation. Higher is more robust, "
        "but a contender near chance has little to lose."
    )
    yield pivoted("robustness-noise", caption, heads, cells)
    caption = (
        f"The number of shots at which mean {study.metric_name} lies five points below the ideal "
        "simulator's best-sampled score. Lower is more robust."
    )
    cells = _along(study, rows, "shots", "to_both") if "shots" in study.cell_columns else {}
    yield pivoted("robustness-shots", caption, heads, cells)
    scores = study.scores[study.scores.split == study.scores.groupby("cell").split.transform("min")]
    changed = scores.groupby(["context", "cell", "contender"], sort=False).changed.mean()
    caption = "The % of predictions that differ from those of the exact, ideal simulation."
    if len(study.cells) > 1:
        cells = {key: percent(value) for key, value in changed.items()}
        yield pivoted("changed", caption, ["context", "cell", "entry"], cells)
