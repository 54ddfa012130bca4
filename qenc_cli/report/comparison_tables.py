"""Tables of estimates and paired tests."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from qenc_cli.compare import labels
from qenc_cli.compare.numbers import number
from qenc_cli.report.comparisons import MOST_RANKED, Comparison, Difference
from qenc_cli.report.document import Table
from qenc_cli.report.statistics import Estimate
from qenc_cli.report.words import counted, p_value, percent, points

_MOST_CLASSES = 20


def _interval(value: Estimate) -> str:
    return f"{points(value.interval[0])} to {points(value.interval[1])}"


def method(comparison: Comparison) -> str:
    top = comparison.quantum[0]
    value = comparison.ranking[top]
    marks = comparison.marks[top]
    if value.seeds == 1:
        covered = (
            f"cover only the finite set of {value.rows:,} scored rows, by a bootstrap: there is "
            "one seed"
        )
    elif marks.fixed:
        covered = (
            f"cover the {value.seeds} seeds and the finite set of scored rows, by a "
            "bootstrap over both together"
        )
    else:
        covered = (
            f"cover {value.seeds} resampled splits, with their seeds and their finite test sets, "
            "by "
            "Nadeau and Bengio's corrected t-test"
        )
    cut = (
        f" Only the {MOST_RANKED} highest are listed."
        if comparison.entrants > len(comparison.ranking)
        else ""
    )
    return (
        f"Intervals are at 95%, and {covered}. p-values have Holm's correction for all pairs.{cut}"
    )


def ranking(comparison: Comparison, suffix: str) -> Table:
    study = comparison.study
    top = comparison.quantum[0]
    rows = []
    others = [one for one in ("accuracy", "balanced_accuracy") if one != study.metric]
    for name, value in comparison.ranking.items():
        own = comparison.groups[name]
        pair = comparison.pairs.get(frozenset((top, name)))
        low, high = np.clip(value.interval, 0, 1)
        means = [percent(own[column].mean()) for column in (*others, "macro_f1")]
        rest = [number(own[column].mean(), ".3f") for column in ("roc_auc", "loss", "entropy")]
        rows.append(
            [
                name,
                percent(value.mean),
                f"{percent(low)}–{percent(high)}",
                p_value(pair.p) if pair else "",
                *means,
                *rest,
            ]
        )
    header = ["Contender", study.metric_name.capitalize(), "Interval", f"p against {top}"]
    header += [others[0].replace("_", " ").capitalize(), "Macro F1", "ROC-AUC", "Loss", "Entropy"]
    where = ", ".join(filter(None, [comparison.name, study.headline, f"{study.splits[0]} split"]))
    return Table(
        f"ranking{suffix}", f"Means over seeds ({where}). {method(comparison)}", header, rows
    )


def summary(comparison: Comparison, suffix: str) -> Table:
    """Each encoding under its best model, with what noise and its circuit cost."""
    study = comparison.study
    costs = study.resources[study.resources.context == comparison.name].groupby("contender").first()
    first_noise = {one.contender: one for one in comparison.noise[::-1]}
    rows = []
    for name, value in comparison.ranking.items():
        if name in comparison.quantum and name not in comparison.leaders:
            continue
        low, high = np.clip(value.interval, 0, 1)
        is_tied = name in comparison.quantum and comparison.encoding_of(name) in comparison.tied
        gates = (
            costs.loc[name, ["qubits", "two_qubit_gates"]] if name in costs.index else [None] * 2
        )
        noise = (
            [points(first_noise[name].estimate.mean) if name in first_noise else ""]
            if first_noise
            else []
        )
        score = f"{percent(value.mean)} ({percent(low)}–{percent(high)})"
        rows.append([name + (" *" if is_tied else ""), score, *noise, *map(number, gates)])
    caption = (
        f"Each encoding under its best model: mean {study.metric_name} in %, with its 95% "
        "interval. "
        "A star marks the best and those tied with it."
    )
    if first_noise:
        cell = comparison.noise[0].first
        seeds = counted(comparison.noise[0].estimate.seeds, "seed")
        caption += f" Noise is its change in points from ideal to {cell}, over {seeds}."
    header = [
        "Contender",
        study.metric_name.capitalize(),
        *(["Noise"] if first_noise else []),
        "Qubits",
        "2q gates",
    ]
    return Table(f"summary{suffix}", comparison.about(caption), header, rows)


def pairs(comparison: Comparison, suffix: str) -> Table:
    rows = [
        [one.first, one.second, points(one.estimate.mean), _interval(one.estimate), p_value(one.p)]
        for one in comparison.pairs.values()
    ]
    caption = (
        f"All pairs: the first's {comparison.study.metric_name} minus the second's, in points. "
        "Intervals are not corrected."
    )
    return Table(
        f"pairs{suffix}",
        comparison.about(caption),
        ["First", "Second", "Difference", "Interval", "p (Holm)"],
        rows,
        2,
    )


def effects(
    comparison: Comparison, name: str, what: str, differences: Sequence[Difference]
) -> Table:
    rows = comparison.rows
    gaps = (
        rows[rows.split == rows.groupby("cell").split.transform("min")]
        .groupby(["contender", "cell"])
        .deviation.mean()
    )
    lines = [
        [
            one.first,
            one.contender,
            points(one.estimate.mean),
            _interval(one.estimate),
            p_value(one.p),
            " → ".join(
                number(gaps[one.contender, cell], ".3f") for cell in (one.second, one.first)
            ),
            f"{one.estimate.seeds} × {one.estimate.rows:,}",
        ]
        for one in differences
    ]
    caption = (
        f"{what}: the change in {comparison.study.metric_name}, in points, on the seeds and "
        "rows that "
        "both scenarios have. Deviation is the mean distance of the measured values from the "
        "exact, "
        "ideal ones; for a swap test, that of P(0) is half of it."
    )
    header = [
        "Scenario",
        "Contender",
        "Change",
        "Interval",
        "p (Holm)",
        "Deviation",
        "Seeds × rows",
    ]
    return Table(name, caption, header, lines, 2)


def confusion(comparison: Comparison, suffix: str) -> Iterator[Table]:
    top = comparison.quantum[0]
    classes = comparison.study.results.record(comparison.groups[top].trial.iloc[0]).facts["classes"]
    if len(classes) > _MOST_CLASSES:
        return
    rows = []
    for name in comparison.leaders:
        _, labels_, predicted = np.vstack(list(comparison.marks[name].by_seed.values())).T
        counts = np.bincount(labels_ * len(classes) + predicted, minlength=len(classes) ** 2)
        for label, line in zip(classes, counts.reshape(len(classes), -1), strict=True):
            rows.append(
                [
                    name,
                    label,
                    *(percent(count / line.sum()) if line.any() else "" for count in line),
                ]
            )
    caption = (
        "Confusion matrices of each encoding's best model: the % of each true class that is "
        "called each class, over all seeds."
    )
    yield Table(
        f"confusion{suffix}",
        comparison.about(caption),
        ["Contender", "True class", *classes],
        rows,
        2,
    )


def winners(comparisons: Sequence[Comparison]) -> Iterator[Table]:
    study = comparisons[0].study
    rows = [
        [
            comparison.name,
            ", ".join(comparison.tied),
            " > ".join(map(comparison.encoding_of, comparison.leaders)),
            percent(comparison.ranking[comparison.quantum[0]].mean),
        ]
        for comparison in comparisons
    ]
    kept = [
        column for column in study.context_columns if study.sweeps.get(column, column) != "dataset"
    ]
    if kept and len(kept) < len(study.context_columns):
        tally: dict[str, list[Comparison]] = {}
        for comparison in comparisons:
            tally.setdefault(labels.label(comparison.rows.head(1), kept).iloc[0], []).append(
                comparison
            )
        lines = []
        for name, own in tally.items():
            highest, clear = (
                Counter(c.tied[0] for c in own if len(c.tied) <= most) for most in (10**9, 1)
            )
            order, times = Counter(
                " > ".join(map(c.encoding_of, c.leaders)) for c in own
            ).most_common(1)[0]
            lines.append(
                [
                    name,
                    *(f"{highest[e]} ({clear[e]})" for e in study.encodings),
                    f"{order} ({times})",
                ]
            )
        caption = (
            "On how many of the data sets each encoding is highest, and in brackets clearly so."
        )
        yield Table("wins", caption, ["Setting", *study.encodings, "Commonest order"], lines)
    caption = f"Each setting on its own. {method(comparisons[0])}"
    yield Table(
        "winners",
        caption,
        ["Data", "Best, or tied for it", "Order", f"Best {study.metric_name}"],
        rows,
        3,
    )
