"""The plain sentences of the answer."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from math import ceil

from qenc_cli.compare.comparison import Comparison
from qenc_cli.compare.names import baseline_parts
from qenc_cli.compare.numbers import number
from qenc_cli.compare.study import Study
from qenc_cli.report import effect_sentences
from qenc_cli.report.phrases import about, full_name, rows_of, settings_of, where_scored
from qenc_cli.report.words import counted, in_units, joined, sentences, share
from qenc_cli.results.provenance import convergence_note
from qenc_cli.results.tables import tuned_text
from qenc_cli.statistics import Classical

_MOST_FAILURES = 4
_MOST_NAMED = 12
_MUCH_QUICKER = 10
# In the order of `TypicalTrial.cost`.
_COSTS = ("two-qubit gates", "circuits for each row", "qubits")
_VERBS = {"beats": "beats", "loses": "loses to", "unclear": "is not clearly different from"}


def state(study: Study) -> Iterator[str]:
    """What is missing or went wrong, which the reader must know first."""
    if study.missing > 0:
        done = study.scores.groupby("cell").size()
        absent = [cell for cell in study.cells if cell not in done]
        absent += [name for name in study.encodings if name not in set(study.scores.encoding)]
        yield (
            f"This study is incomplete: {study.missing:,} of its {study.facts['rows_expected']:,} "
            f"scores are missing{', among them all of ' + joined(absent) if absent else ''}. "
            "Run it again to finish it."
        )
    for failure in study.facts.get("failures", [])[:_MOST_FAILURES]:
        yield f"Failed: {failure}"
    if note := convergence_note(study.facts):
        yield note


def _score(comparison: Comparison) -> str:
    """The plain score, which the table and figure show, and then the corrected one."""
    pick = comparison.pick
    scale = comparison.study.scale
    plain = scale.amount(pick.uncorrected_score)
    name = comparison.study.metric_name
    text = f"{plain} {name}" if scale.sign else f"{name} = {plain}"
    # The reader meets the abbreviation here first.
    text += " " + re.sub(" with DD$", " with dynamical decoupling (DD)", where_scored(comparison))
    if scale.amount(pick.score) != plain:
        text += f", or {scale.amount(pick.score)} once corrected for the luck of being picked"
    return f"{text} (95% interval {scale.span(*pick.interval)})"


def _errors(comparison: Comparison) -> str:
    if not (errors := comparison.label_errors(comparison.pick.name)):
        return ""
    return (
        f"In the label's units, its RMSE is {in_units(errors['rmse'])} and its MAE "
        f"{in_units(errors['mae'])}."
    )


def _recipe(comparison: Comparison) -> str:
    trial = comparison.trials[comparison.pick.name]
    text = f"{full_name(comparison, comparison.pick.name)}, on {counted(trial.features, 'feature')}"
    if trial.variance_kept is not None and trial.features < comparison.context.data["features"]:
        text += f" with {share(trial.variance_kept)} of the variance"
    opening = "The one contender is" if comparison.entrants == 1 else "Use"
    return f"{opening} {text}."


def _standing(comparison: Comparison) -> str:
    pick = comparison.pick
    tuned = comparison.trials[pick.name].tuned
    values = f"Its tuned values are {tuned_text(tuned)}." if tuned else ""
    values = sentences(_errors(comparison), values)
    scale = comparison.study.scale
    if comparison.entrants == 1:
        return sentences(f"It scores {_score(comparison)}.", values)
    # Rounded up, since it is a bound.
    behind = ceil(round(1000 * pick.behind_best_at_most, 6)) / 1000
    gap = scale.text(behind) + scale.unit
    bound = "It is clearly the best."
    if behind:
        bound = f"With 95% confidence, it is at most {gap} behind the best contender."
    return sentences(f"It scores {_score(comparison)}.", values, bound, _passed_over(comparison))


def _passed_over(comparison: Comparison) -> str:
    """Why the top scorer is not recommended, and any QPU time that it would still save."""
    top = comparison.verdict.top
    if top.name == comparison.pick.name:
        return ""
    dearer = comparison.trials[top.name]
    cheaper = comparison.trials[comparison.pick.name]
    needs = zip(_COSTS, dearer.cost, cheaper.cost, strict=True)
    need = next((name for name, more, less in needs if more > less), _COSTS[0])
    score = comparison.study.scale.amount(top.uncorrected_score)
    text = f"The top scorer, {top.name}, reaches {score} but needs more {need}."
    seconds = dearer.qpu_seconds_per_row
    if seconds and _MUCH_QUICKER * seconds <= (cheaper.qpu_seconds_per_row or 0):
        text += f" If QPU time is scarce, prefer it: it takes about {_seconds(seconds)} a row."
    return text


def _seconds(seconds: float) -> str:
    return f"{number(float(f'{seconds:.2g}'))} s"


def _no_winner(comparison: Comparison) -> list[str]:
    verdict = comparison.verdict
    study = comparison.study
    opening = (
        "There is no winner: no encoding is clearly better than always "
        f"{study.names.phrase('majority')}, which scores "
        f"{study.scale.amount(verdict.guessing.chance)}."
    )
    top = f"The highest, {full_name(comparison, verdict.top.name)}, scores {_score(comparison)}."
    needed = _rows_needed(comparison, "show whether its lead is real")
    return [about(comparison, opening), sentences(top, needed, _caveat(comparison))]


def _rows_needed(comparison: Comparison, purpose: str) -> str:
    verdict = comparison.verdict
    if verdict.rows_needed is None:
        return ""
    rows = rows_of(comparison.context.split, verdict.rows_needed)
    scored = verdict.contenders[0].score.rows
    text = f"About {rows} would {purpose}; this study has {scored:,}"
    group = comparison.contenders[0].ideal.group
    groups = scored if group is None else len(set(group.tolist()))
    # A few repeated rows also form groups, but hardly lessen the evidence.
    if 2 * groups > scored:
        return f"{text}."
    return f"{text}, in {counted(groups, 'group')}. Further rows must come from new groups."


def _field(comparison: Comparison) -> str:
    rivals = [name for name in comparison.may_be_best if name != comparison.pick.encoding]
    losers = [leader.encoding for leader in comparison.verdict.encodings if not leader.may_be_best]
    if not rivals:
        return (
            f"Every other encoding is ruled out: {joined(losers, _MOST_NAMED)}." if losers else ""
        )
    text = "No encoding is ruled out, since none is clearly worse than the others."
    if losers:
        text = (
            f"The data rule out {joined(losers, _MOST_NAMED)} as clearly worse, but not "
            f"{joined(rivals, _MOST_NAMED, 'or')}."
        )
    return sentences(text, _rows_needed(comparison, "tell the leaders apart"))


def _rival(study: Study, rival: Classical) -> str:
    model, features = baseline_parts(rival.name)
    where = features or "the same features"
    return f"on {where} ({study.names.model(model)}, {study.scale.amount(rival.score.mean)})"


def _classical(comparison: Comparison) -> str:
    study = comparison.study
    rivals = comparison.classical
    if not rivals:
        return ""
    if not comparison.verdict.recommended:
        best = max(rivals, key=lambda rival: rival.score.mean)
        score = study.scale.amount(best.score.mean)
        return f"The best classical model, {study.names.baseline(best.name)}, scores {score}."
    outcomes = {rival.outcome for rival in rivals}
    clauses = [
        f"{_VERBS[outcome]} the best baseline "
        + (" or " if outcome == "unclear" else " and ").join(
            _rival(study, rival) for rival in rivals if rival.outcome == outcome
        )
        for outcome in _VERBS
        if outcome in outcomes
    ]
    opening = "No classical model does as well"
    if "loses" in outcomes:
        opening = "A classical model does better"
    elif "unclear" in outcomes:
        opening = "A classical model may do as well"
    return f"{opening}: {comparison.pick.encoding} {', and '.join(clauses)}."


def _cost(comparison: Comparison) -> str:
    trial = comparison.trials[comparison.pick.name]
    qubits = trial.size("qubits")
    if qubits is None or trial.gates is None:
        return ""
    gates = counted(trial.gates, "two-qubit gate") if trial.gates else "no two-qubit gates"
    where = " on the device" if trial.gates and trial.size("transpiled_two_qubit_gates") else ""
    text = f"The recommended circuit has {counted(qubits, 'qubit')} and {gates}{where}."
    if trial.gates and trial.is_entangling is not None:
        text += f" The encoding itself is {'' if trial.is_entangling else 'not '}entangling."
    if trial.has_linear_map:
        text += " Its angles come from a trained linear map, which is a classical model in itself."
    if circuits := trial.size("circuits_per_row"):
        text += f" Predicting one row takes {counted(circuits, 'circuit')}"
        text += f" of {counted(trial.shots, 'shot')}" if trial.shots else ""
        seconds = trial.qpu_seconds_per_row
        text += f", or about {_seconds(seconds)} of QPU time." if seconds else "."
    return text


def _caveat(comparison: Comparison) -> str:
    if comparison.context.split == "train":
        return "No test rows were scored, so this ranking rewards overfitting."
    return ""


def of_one(comparison: Comparison) -> list[str]:
    """The paragraphs that answer for one setting of the data."""
    effects = sentences(
        effect_sentences.noise(comparison),
        effect_sentences.twice(comparison),
        *effect_sentences.decoupling(comparison),
    )
    if not comparison.verdict.recommended:
        return [*_no_winner(comparison), effects, _classical(comparison)]
    return [
        about(comparison, _recipe(comparison)),
        sentences(_standing(comparison), _caveat(comparison)),
        _field(comparison),
        _classical(comparison),
        _cost(comparison),
        effects,
    ]


def of_many(comparisons: Sequence[Comparison]) -> str:
    study = comparisons[0].study
    settings = settings_of(study, len(comparisons))
    if len(study.encodings) == 1:
        means = sorted(comparison.verdict.top.uncorrected_score for comparison in comparisons)
        return (
            f"Over {settings}, the mean {study.metric_name} of {study.encodings[0]} runs from "
            f"{study.scale.amount(means[0])} to {study.scale.amount(means[-1])}."
        )
    highest = Counter(comparison.verdict.top.encoding for comparison in comparisons)
    clear = Counter(comparison.clear_winner for comparison in comparisons)
    shares = [
        f"{name} in {count:,} (clearly in {clear[name]:,})" for name, count in highest.most_common()
    ]
    return (
        f"Over {settings}, each ranked separately, the highest {study.metric_name} goes to "
        f"{joined(shares)}."
    )
