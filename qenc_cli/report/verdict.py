"""The plain sentences that a report opens with."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from qenc_cli.compare.numbers import number
from qenc_cli.compare.study import Study, scenario_of
from qenc_cli.report.comparisons import Comparison, Difference
from qenc_cli.report.words import counted, joined, percent, points
from qenc_cli.results.provenance import convergence_note

_MOST_NAMED = 4
_ENOUGH_SPLITS = 5


def state(study: Study) -> Iterator[str]:
    if study.missing > 0:
        done = study.scores.groupby("cell").size()
        absent = [cell for cell in study.cells if cell not in done]
        absent += [one for one in study.encodings if one not in set(study.scores.encoding)]
        yield (
            f"This study is incomplete: {study.missing:,} of its {study.facts['rows_expected']:,} "
            f"scores are missing{', among them all of ' + joined(absent) if absent else ''}. "
            "Run it again to finish it."
        )
    for failure in study.facts.get("failures", [])[:_MOST_NAMED]:
        yield f"Failed: {failure}"
    if note := convergence_note(study.facts):
        yield note


def best(comparison: Comparison) -> str:
    study = comparison.study
    top = comparison.quantum[0]
    value = comparison.ranking[top]
    low, high = (percent(min(1, max(0, end))) for end in value.interval)
    split = "test" if study.splits[0] == "test" else "training"
    score = (
        f"{percent(value.mean)}% mean {split} {study.metric_name} ({study.headline}; 95% interval "
        f"{low}–{high})"
    )
    if len(comparison.leaders) == 1:
        return f"{top} reaches {score}."
    if len(comparison.tied) > 1:
        return (
            f"No clear difference between {joined(comparison.tied, 12)}. The highest is "
            f"{top}, with {score}."
        )
    named = "" if top == comparison.tied[0] else f" ({top.removeprefix(comparison.tied[0] + ', ')})"
    second = comparison.leaders[1]
    return (
        f"The best encoding is {comparison.tied[0]}{named}, with {score}, clearly ahead of "
        f"{second} at {percent(comparison.ranking[second].mean)}%."
    )


def classical(comparison: Comparison) -> str:
    top = comparison.quantum[0]
    ranking = comparison.ranking
    rivals = [name for name in ranking if name not in comparison.quantum]
    if "classical majority" in rivals and not (
        comparison.is_apart(top, "classical majority")
        and ranking[top].mean > ranking["classical majority"].mean
    ):
        return (
            "It is not clearly better than always guessing the commonest class, so the ranking "
            "says little."
        )
    clauses = []
    for is_raw, where in ((False, "on the same features"), (True, "without PCA")):
        if rival := next((name for name in rivals if name.endswith("_raw") == is_raw), None):
            verb = "beats" if ranking[top].mean > ranking[rival].mean else "loses to"
            verb = verb if comparison.is_apart(top, rival) else "is not clearly different from"
            name = rival.removeprefix("classical ").removesuffix("_raw")
            clauses.append(
                f"{verb} the best classical baseline {where} ({name}, "
                f"{percent(ranking[rival].mean)}%)"
            )
    return f"It {', and '.join(clauses)}." if clauses else ""


def _change(difference: Difference) -> str:
    return (
        f"{points(difference.estimate.mean)} "
        f"points{'' if difference.is_clear else ' (no clear difference)'}"
    )


def _places(study: Study, *cells: str) -> str:
    """Each device once, with the settings of it that are meant."""
    details: dict[str, list[str]] = defaultdict(list)
    for cell in cells:
        facts = study.cells[cell]
        columns = study.cells[cell]["columns"]
        options = study.label_of(cell, [one for one in study.place_columns if one in study.sweeps])
        scenario = "" if columns["scenario"] == facts["kind"] else columns["scenario"]
        rows = "training rows" if study.lacks_leading_split(cell) else ""
        details[str(study.device_of(cell))].append(
            ", ".join(filter(None, [scenario, options, rows]))
        )
    return joined(
        device + (f" ({joined(filter(None, own), _MOST_NAMED)})" if any(own) else "")
        for device, own in details.items()
    )


def noise(comparison: Comparison) -> str:
    study = comparison.study
    top = comparison.quantum[0]
    own = [one for one in comparison.noise if one.contender == top]
    own = [one for one in own if not scenario_of(study.cells[one.first]).without_dd] or own
    if not own:
        return ""
    if len(own) <= _MOST_NAMED:
        text = (
            "Noise changes it by "
            f"{joined(f'{_change(one)} on {_places(study, one.first)}' for one in own)}."
        )
    else:
        worst = min(own, key=lambda one: one.estimate.mean)
        hurt = sum(one.is_clear and one.estimate.mean < 0 for one in own)
        text = (
            f"Noise clearly hurts it in {hurt} of {len(own)} settings, most on "
            f"{_places(study, worst.first)}: "
            f"{points(worst.estimate.mean)} points."
        )
    others = [
        one
        for one in comparison.noise
        if one.is_clear
        and one.estimate.mean < 0
        and one.contender != top
        and one.first in {mine.first for mine in own}
    ]
    if others and len(own) <= _MOST_NAMED:
        worst = min(others, key=lambda one: one.estimate.mean)
        text += (
            f" Of the others, {worst.contender} loses most: {_change(worst)} on "
            f"{_places(study, worst.first)}."
        )
    shots = {study.cells[one.first]["columns"]["shots"] for one in own}
    if "exact" in shots:
        return f"{text} These scores are exact, and so hide noise that only shrinks margins."
    return (
        f"{text} That is with {joined(map(number, sorted(shots)))} shots."
        if "shots" in study.cell_columns
        else text
    )


def _effect_of_pulses(comparison: Comparison, cell: str, differences: Sequence[Difference]) -> str:
    study = comparison.study
    costs = study.resources[
        (study.resources.context == comparison.name)
        & (study.resources.where_run == study.label_of(cell, study.place_columns))
    ]
    device = study.cells[cell]["device"]
    if len(costs) and not costs.dd_pulses.any():
        return "had no idle window long enough, so zero pulses were inserted"
    has_zz = device["zz"] and (costs.largest_zz_khz > 0).any()
    if scenario_of(study.cells[cell]).is_simulated_device and not (
        device["noise_scale"] and (has_zz or device["detuning_khz"])
    ):
        return (
            "cannot help, because that noise model has neither static ZZ nor detuning for it to "
            "cancel (a fact about the model, not about the chip)"
        )
    clauses = [
        f"{verb} {joined(names, _MOST_NAMED)}"
        for verb, sign in (("clearly helps", 1), ("clearly hurts", -1))
        if (
            names := [
                one.contender
                for one in differences
                if one.is_clear and sign * one.estimate.mean > 0
            ]
        )
    ]
    return " and ".join(clauses) or f"makes no clear difference to {study.metric_name}"


def decoupling(comparison: Comparison) -> Iterator[str]:
    by_cell: dict[str, list[Difference]] = defaultdict(list)
    for difference in comparison.decoupling:
        by_cell[difference.first].append(difference)
    by_effect: dict[str, list[str]] = defaultdict(list)
    for cell, differences in by_cell.items():
        by_effect[_effect_of_pulses(comparison, cell, differences)].append(cell)
    for effect, cells in by_effect.items():
        yield f"On {_places(comparison.study, *cells)}, dynamical decoupling {effect}."


def _caveat(comparison: Comparison) -> str:
    top = comparison.quantum[0]
    if comparison.study.splits[0] == "train":
        return "No test rows were scored, so this ranking rewards overfitting."
    seeds = comparison.ranking[top].seeds
    if 1 < seeds < _ENOUGH_SPLITS and not comparison.marks[top].fixed:
        return f"With only {seeds} splits, little can be clear: more `seeds` narrow the intervals."
    return ""


def of_one(comparison: Comparison) -> list[str]:
    return [
        " ".join(
            filter(
                None,
                [comparison.about(best(comparison)), classical(comparison), _caveat(comparison)],
            )
        ),
        noise(comparison),
        " ".join(decoupling(comparison)),
    ]


def of_many(comparisons: Sequence[Comparison]) -> str:
    highest = Counter(comparison.tied[0] for comparison in comparisons)
    clear = Counter(comparison.tied[0] for comparison in comparisons if len(comparison.tied) == 1)
    study = comparisons[0].study
    if len(study.encodings) == 1:
        means = sorted(comparison.ranking[comparison.quantum[0]].mean for comparison in comparisons)
        return (
            f"Over {counted(len(comparisons), 'setting')} of {joined(study.context_columns)}, the "
            "mean "
            f"{study.metric_name} of {study.encodings[0]} runs from {percent(means[0])}% to "
            f"{percent(means[-1])}%."
        )
    shares = [
        f"{name} in {count:,} (clearly in {clear[name]:,})" for name, count in highest.most_common()
    ]
    return (
        f"Over {counted(len(comparisons), 'setting')} of {joined(study.context_columns)}, each "
        "ranked on "
        f"its own, the highest {study.metric_name} goes to {joined(shares)}."
    )
