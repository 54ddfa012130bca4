"""Every contender and baseline, with intervals and the other metrics."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from qenc_cli.compare.comparison import Comparison
from qenc_cli.compare.numbers import number
from qenc_cli.compare.study import Study
from qenc_cli.report import phrases
from qenc_cli.report.document import Block, Section, Table
from qenc_cli.report.findings import Findings
from qenc_cli.report.plots import predictions, scores
from qenc_cli.report.sections.answer import opens_with_ranking
from qenc_cli.report.words import in_units, percent

_MOST_CLASSES = 20


def section(findings: Findings) -> Section:
    return Section("Ranking", findings.each(_blocks))


def _blocks(comparison: Comparison, suffix: str) -> Iterator[Block]:
    yield from scores.grid(comparison, suffix)
    if suffix or not opens_with_ranking(comparison):
        yield scores.ranking(comparison, f"ranking{suffix}")
    yield _ranking(comparison, suffix)
    if comparison.study.is_regression:
        yield predictions.figure(comparison, f"predictions{suffix}")
    else:
        yield from _confusion(comparison, suffix)


def _other_accuracy(study: Study) -> str:
    return "accuracy" if study.metric == "balanced_accuracy" else "balanced_accuracy"


def _other_headings(study: Study) -> list[str]:
    if study.is_regression:
        return ["RMSE", "MAE"]
    other = _other_accuracy(study).replace("_", " ").capitalize()
    return [other, "Macro F1", "ROC-AUC", "Loss", "Entropy"]


def _other_metrics(study: Study, rows: pd.DataFrame | None, errors: dict[str, float]) -> list[str]:
    """A number's `errors`, or else the means of these stored scores, if there are any."""
    if errors or rows is None:
        return list(map(in_units, errors.values()))
    means = rows[[_other_accuracy(study), "macro_f1", "roc_auc", "loss", "entropy"]].mean()
    return [*map(percent, means.iloc[:2]), *(number(mean, ".3f") for mean in means.iloc[2:])]


def _ranking(comparison: Comparison, suffix: str) -> Table:
    study = comparison.study
    scale = study.scale
    standings = comparison.verdict.contenders
    rows = []
    for standing in standings:
        score = standing.noisy_score or standing.score
        is_ranked = bool(standing.noisy_score) or not comparison.device
        rows.append(
            [
                standing.name,
                phrases.outcome(comparison, standing),
                *phrases.score_cells(comparison, standing),
                scale.span(*score.interval),
                scale.text(standing.behind_best_at_most),
                *_other_metrics(
                    study,
                    comparison.scores_of(standing.name),
                    comparison.label_errors(standing.name),
                ),
            ][: None if is_ranked else 4]
        )
    sizes = comparison.scores_of(standings[0].name).set_index("seed").samples
    for name, score in comparison.baselines.items():
        stored = comparison.context.baseline_scores[name]
        stored = stored[stored.seed.isin(sizes.index)] if len(stored) > 1 else stored
        # Stored metrics are of all the test rows, of which a device may have scored a sample.
        is_alike = stored.samples.isin(sizes).all()
        rows.append(
            [
                study.names.baseline(name),
                "classical",
                scale.text(score.mean),
                *([""] if comparison.device else []),
                scale.span(*score.interval),
                "",
                *_other_metrics(
                    study, stored if is_alike else None, comparison.baseline_errors(name)
                ),
            ]
        )
    header = ["Contender", "Verdict", *phrases.score_headings(comparison)]
    header += ["95% interval", "Behind the best at most", *_other_headings(study)]
    caption = (
        f"Uncorrected {phrases.metric_phrase(study)}, on the same {phrases.evidence(comparison)}. "
        f"The interval and the columns after it are measured {phrases.where_scored(comparison)}."
    )
    if comparison.entrants > len(standings):
        caption += f" These are the leaders of {comparison.entrants:,} contenders."
    rows = [row + [""] * (len(header) - len(row)) for row in rows]
    return Table(f"ranking{suffix}", phrases.about(comparison, caption), header, rows, 2)


def _confusion(comparison: Comparison, suffix: str) -> Iterator[Table]:
    results = comparison.study.results
    classes = results.record(comparison.trials[comparison.pick.name].row.trial, "").facts["classes"]
    if len(classes) > _MOST_CLASSES:
        return
    name = f"{comparison.context.split}_rows"
    rows = []
    for standing in comparison.ranked(comparison.featured):
        keys = comparison.scores_of(standing.name).record
        _, labels, predicted = np.vstack([results.record(key, name).arrays[name] for key in keys]).T
        counts = np.bincount(labels * len(classes) + predicted, minlength=len(classes) ** 2)
        for label, line in zip(classes, counts.reshape(len(classes), -1), strict=True):
            shares = [percent(count / line.sum()) if line.any() else "" for count in line]
            rows.append([standing.name, label, *shares])
    caption = (
        f"Confusion matrices of each encoding's best model, {phrases.where_scored(comparison)}: "
        "each row shows which classes were predicted for one true class, in %."
    )
    header = ["Contender", "True class", *classes]
    yield Table(f"confusion{suffix}", phrases.about(comparison, caption), header, rows, 2)
