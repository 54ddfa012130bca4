"""Phrases that several sections say of a comparison."""

from qenc_cli.compare.comparison import Comparison
from qenc_cli.compare.study import Study
from qenc_cli.report.words import counted, joined
from qenc_cli.statistics import Standing


def about(comparison: Comparison, text: str) -> str:
    """Says which setting of the data is meant, where there are several."""
    name = comparison.context.name
    return f"For {name}: {text}" if name else text


def full_name(comparison: Comparison, contender: str) -> str:
    """With its model, which a study of one model leaves out of its contenders' names."""
    if "model" in comparison.study.variant_columns:
        return contender
    row = comparison.trials[contender].row
    model = comparison.study.names.phrase(row.model)
    return f"{row.entry} with {model}{contender.removeprefix(row.entry)}"


def settings_of(study: Study, count: int) -> str:
    """Such as `6 settings of classes and pca`."""
    return f"{counted(count, 'setting')} of {joined(study.context_columns)}"


def where_scored(comparison: Comparison) -> str:
    device = comparison.study.device_and_dd(comparison.cell)
    return f"on {device}" if device else "without noise"


def rows_of(split: str, rows: int) -> str:
    return counted(rows, "training row" if split == "train" else "test row")


def evidence(comparison: Comparison) -> str:
    score = comparison.verdict.contenders[0].score
    return f"{rows_of(comparison.context.split, score.rows)} and {counted(score.seeds, 'seed')}"


def metric_label(study: Study, split: str | None = None) -> str:
    is_test = (split or study.splits[0]) == "test"
    return study.scale.titled(f"{'Test' if is_test else 'Training'} {study.metric_name}")


def metric_phrase(study: Study) -> str:
    """Such as `accuracy in %`."""
    return study.scale.measured(study.metric_name)


def outcome(comparison: Comparison, standing: Standing) -> str:
    verdict = comparison.verdict
    if not verdict.recommended:
        return ""
    if standing.name == verdict.recommended.name:
        return "recommended"
    if verdict.under_noise and not standing.noisy_score:
        return "not run there"
    return "may be best" if standing.may_be_best else "ruled out"


def score_headings(comparison: Comparison) -> list[str]:
    """Of a standing's `score` and, under noise, of its `noisy_score`."""
    study = comparison.study
    cells = [study.headline, comparison.cell] if comparison.device else [comparison.cell]
    return [study.device_and_dd(cell) or "Ideal" for cell in cells]


def score_cells(comparison: Comparison, standing: Standing) -> list[str]:
    scale = comparison.study.scale
    noisy = scale.text(standing.noisy_score.mean) if standing.noisy_score else "not run"
    return [scale.text(standing.score.mean), *([noisy] if comparison.device else [])]
