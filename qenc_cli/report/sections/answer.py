"""The opening: the answer in sentences, one figure and one compact table."""

import shlex
from collections.abc import Iterator

from qenc_cli.compare.comparison import Comparison
from qenc_cli.compare.numbers import number
from qenc_cli.compare.study import scenario_of
from qenc_cli.report import phrases, recommendation
from qenc_cli.report.document import Figure, Section, Table
from qenc_cli.report.findings import Findings
from qenc_cli.report.plots import scores, trade
from qenc_cli.report.words import counted, share


def section(findings: Findings) -> Section:
    comparisons = findings.comparisons
    first = comparisons[0]
    overview = recommendation.of_many(comparisons) if len(comparisons) > 1 else ""
    paragraphs = [*recommendation.state(findings.study), overview, *recommendation.of_one(first)]
    if len(findings.detailed) < len(comparisons):
        paragraphs.append(_how_to_choose(first, comparisons[1]))
    return Section("Answer", [*paragraphs, figure(first), summary(first, "")], is_answer=True)


def _how_to_choose(shown: Comparison, other: Comparison) -> str:
    return (
        f"This report gives the ranking and figures for {shown.context.name}. For another setting, "
        f"name it as in: qenc report DIR --setting {shlex.quote(other.context.name)}"
    )


def opens_with_trade(comparison: Comparison) -> bool:
    return bool(comparison.context.device) and len(comparison.verdict.encodings) > 1


def opens_with_ranking(comparison: Comparison) -> bool:
    """Whether the opening figure ranks every contender, so that no other need."""
    contenders = len(comparison.verdict.contenders)
    is_whole = contenders == len(comparison.featured) <= scores.MOST_LEADERS
    return is_whole and not opens_with_trade(comparison)


def figure(comparison: Comparison) -> Figure:
    if not opens_with_trade(comparison):
        name = "ranking" if opens_with_ranking(comparison) else "leaders"
        return scores.ranking(comparison, name, is_brief=True)
    recommended = comparison.verdict.recommended
    return trade.figure(comparison.on_device, "trade", recommended.name if recommended else None)


def _cells_apart(comparison: Comparison) -> Iterator[str]:
    """Hardware is never left out, though it seldom scores the rows that decide."""
    study = comparison.study
    scored = set(comparison.context.rows.cell)
    for cell in study.device_cells:
        is_hardware = scenario_of(study.cells[cell]).is_hardware
        if is_hardware and cell != comparison.cell and cell in scored:
            yield cell


def _column_apart(comparison: Comparison, cell: str) -> tuple[str, dict[str, str]]:
    """A heading, and each contender's score there after its ideal score on the same rows."""
    study = comparison.study
    text = study.scale.text
    name = f"{cell} on {study.device_of(cell)}" if "device" not in study.cell_columns else cell
    if effects := [effect for effect in comparison.effects.noise if effect.cell == cell]:
        rows = phrases.rows_of(effects[0].split, effects[0].change.rows)
        heading = f"Ideal → {name} ({rows}, {counted(effects[0].change.seeds, 'seed')})"
        return heading, {
            effect.contender: f"{text(effect.change.second)} → {text(effect.change.first)}"
            for effect in effects
        }
    scored = comparison.context.rows[comparison.context.rows.cell == cell]
    scored = scored[scored.split == scored.split.min()]
    rows = phrases.rows_of(scored.split.iloc[0], scored.samples.max())
    means = scored.groupby("contender")[study.metric].mean().map(text)
    return f"{name} ({rows}, {counted(scored.seed.nunique(), 'seed')})", means.to_dict()


def summary(comparison: Comparison, suffix: str) -> Table:
    """Each encoding under its best model, with its features and its circuit."""
    study = comparison.study
    apart = dict(_column_apart(comparison, cell) for cell in _cells_apart(comparison))
    header = ["Encoding", "Verdict", *phrases.score_headings(comparison), *apart]
    header += ["Features", "Qubits", "2q gates"]
    rows = []
    for standing in comparison.featured:
        trial = comparison.trials[standing.name]
        kept = "" if trial.variance_kept is None else f" ({share(trial.variance_kept)})"
        rows.append(
            [
                standing.name,
                phrases.outcome(comparison, standing),
                *phrases.score_cells(comparison, standing),
                *(column.get(standing.name, "not run") for column in apart.values()),
                f"{trial.features:,}{kept}",
                number(trial.size("qubits")),
                number(trial.gates),
            ]
        )
    for rival in comparison.classical:
        row = [study.names.baseline(rival.name), "classical", study.scale.text(rival.score.mean)]
        rows.append(row + [""] * (len(header) - len(row)))
    models = study.facts["models"]
    model = "its best model" if len(models) > 1 else study.names.phrase(models[0])
    if len(comparison.featured) > len(comparison.verdict.encodings):
        model += ", and the recommendation"
    # The tables under Scores give medians. R² is computed over the rows of all seeds at once.
    metric = ("" if study.is_regression else "mean ") + phrases.metric_phrase(study)
    caption = (
        f"Each encoding with {model}: {metric}, uncorrected, on the same "
        f"{phrases.evidence(comparison)}{' unless a column says otherwise' if apart else ''}. "
        "In brackets is the share of the data's variance that the features keep."
    )
    return Table(f"summary{suffix}", phrases.about(comparison, caption), header, rows, 2)
