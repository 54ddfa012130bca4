"""Tables of estimates and paired tests."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from qenc_cli.report import labels
from qenc_cli.report.comparisons import MOST_RANKED, Contest, Difference
from qenc_cli.report.document import Table
from qenc_cli.report.statistics import Estimate
from qenc_cli.report.words import counted, number, p_value, percent, points

_MOST_CLASSES = 20


def _interval(value: Estimate) -> str:
    return f"{points(value.interval[0])} to {points(value.interval[1])}"


def method(contest: Contest) -> str:
    top = contest.quantum[0]
    value, marks = contest.ranking[top], contest.marks[top]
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
        if contest.entrants > len(contest.ranking)
        else ""
    )
    return (
        f"Intervals are at 95%, and {covered}. p-values have Holm's correction for all pairs.{cut}"
    )


def ranking(contest: Contest, suffix: str) -> Table:
    study, top, rows = contest.study, contest.quantum[0], []
    others = [one for one in ("accuracy", "balanced_accuracy") if one != study.metric]
    for name, value in contest.ranking.items():
        own, pair = contest.groups[name], contest.pairs.get(frozenset((top, name)))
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
    where = ", ".join(filter(None, [contest.name, study.headline, f"{study.splits[0]} split"]))
    return Table(f"ranking{suffix}", f"Means over seeds ({where}). {method(contest)}", header, rows)


def summary(contest: Contest, suffix: str) -> Table:
    """Each encoding under its best model, with what noise and its circuit cost."""
    study = contest.study
    costs = study.resources[study.resources.context == contest.name].groupby("contender").first()
    first_noise = {one.contender: one for one in contest.noise[::-1]}
    rows = []
    for name, value in contest.ranking.items():
        if name in contest.quantum and name not in contest.leaders:
            continue
        low, high = np.clip(value.interval, 0, 1)
        is_tied = name in contest.quantum and contest.encoding_of(name) in contest.tied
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
        cell, seeds = contest.noise[0].first, counted(contest.noise[0].estimate.seeds, "seed")
        caption += f" Noise is its change in points from ideal to {cell}, over {seeds}."
    header = [
        "Contender",
        study.metric_name.capitalize(),
        *(["Noise"] if first_noise else []),
        "Qubits",
        "2q gates",
    ]
    return Table(f"summary{suffix}", contest.about(caption), header, rows)


def pairs(contest: Contest, suffix: str) -> Table:
    rows = [
        [one.first, one.second, points(one.estimate.mean), _interval(one.estimate), p_value(one.p)]
        for one in contest.pairs.values()
    ]
    caption = (
        f"All pairs: the first's {contest.study.metric_name} minus the second's, in points. "
        "Intervals are not corrected."
    )
    return Table(
        f"pairs{suffix}",
        contest.about(caption),
        ["First", "Second", "Difference", "Interval", "p (Holm)"],
        rows,
        2,
    )


def effects(contest: Contest, name: str, what: str, differences: Sequence[Difference]) -> Table:
    rows = contest.rows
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
        f"{what}: the change in {contest.study.metric_name}, in points, on the seeds and rows that "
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


def confusion(contest: Contest, suffix: str) -> Iterator[Table]:
    top = contest.quantum[0]
    classes = contest.study.results.record(contest.groups[top].trial.iloc[0]).facts["classes"]
    if len(classes) > _MOST_CLASSES:
        return
    rows = []
    for name in contest.leaders:
        _, labels_, predicted = np.vstack(list(contest.marks[name].by_seed.values())).T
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
        f"confusion{suffix}", contest.about(caption), ["Contender", "True class", *classes], rows, 2
    )


def winners(contests: Sequence[Contest]) -> Iterator[Table]:
    study = contests[0].study
    rows = [
        [
            contest.name,
            ", ".join(contest.tied),
            " > ".join(map(contest.encoding_of, contest.leaders)),
            percent(contest.ranking[contest.quantum[0]].mean),
        ]
        for contest in contests
    ]
    kept = [
        column for column in study.context_columns if study.sweeps.get(column, column) != "dataset"
    ]
    if kept and len(kept) < len(study.context_columns):
        tally: dict[str, list[Contest]] = {}
        for contest in contests:
            tally.setdefault(labels.label(contest.rows.head(1), kept).iloc[0], []).append(contest)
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
    caption = f"Each setting on its own. {method(contests[0])}"
    yield Table(
        "winners",
        caption,
        ["Data", "Best, or tied for it", "Order", f"Best {study.metric_name}"],
        rows,
        3,
    )
