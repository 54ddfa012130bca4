"""What the answer says of noise and of dynamical decoupling."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from qenc_cli.compare.comparison import Comparison
from qenc_cli.compare.effects import Effect
from qenc_cli.compare.numbers import number
from qenc_cli.compare.study import Study, scenario_of
from qenc_cli.compare.twice import checks
from qenc_cli.report.phrases import rows_of
from qenc_cli.report.words import joined

_MOST_NAMED = 4
_FAILURES = {
    "no_better_than_guessing": "no encoding clearly beats guessing",
    "ruled_out": "another contender is clearly better",
    "hurt": "noise clearly lowers the score",
}
_FUTILE = {
    "no_pulses": "had no idle window long enough, so zero pulses were inserted",
    "nothing_to_cancel": (
        "cannot help, because that noise model has neither static ZZ nor detuning for it to "
        "cancel (a fact about the model, not about the chip)"
    ),
}


def _amount(study: Study, effect: Effect) -> str:
    return study.scale.change(effect.change.mean) + study.scale.unit


def _change(study: Study, effect: Effect) -> str:
    return _amount(study, effect) + ("" if effect.change.is_clear else " (no clear difference)")


def _places(study: Study, *cells: str) -> str:
    """Each device once, with the settings of it that are meant."""
    details: dict[str, list[str]] = defaultdict(list)
    swept = [column for column in study.place_columns if column in study.sweeps]
    for cell in cells:
        facts = study.cells[cell]
        scenario = facts["columns"]["scenario"]
        label = "" if scenario == facts["kind"] else scenario
        rows = "training rows" if study.lacks_leading_split(cell) else ""
        detail = ", ".join(filter(None, [label, study.label_of(cell, swept), rows]))
        details[str(study.device_of(cell))].append(detail)
    return joined(
        device + (f" ({joined(filter(None, settings), _MOST_NAMED)})" if any(settings) else "")
        for device, settings in details.items()
    )


def noise(comparison: Comparison) -> str:
    study = comparison.study
    subject = "the recommended model" if comparison.verdict.recommended else "the top scorer"
    everyone = comparison.effects.noise
    effects = [effect for effect in everyone if effect.contender == comparison.pick.name]
    has_dd = study.has_dd(comparison.cell)
    effects = [effect for effect in effects if study.has_dd(effect.cell) == has_dd] or effects
    if not effects:
        return ""
    cells = {effect.cell for effect in effects}
    if len(effects) <= _MOST_NAMED:
        changes = (
            f"{_change(study, effect)} on {_places(study, effect.cell)}" for effect in effects
        )
        text = f"Noise changes the score of {subject} by {joined(changes)}"
        text += " with DD." if has_dd else "."
        others = [
            effect
            for effect in everyone
            if effect.hurts and effect.contender != comparison.pick.name and effect.cell in cells
        ]
        if others:
            worst = min(others, key=lambda effect: effect.change.mean)
            where = f" on {_places(study, worst.cell)}" if len(cells) > 1 else ""
            text += f" Of the others, {worst.contender} loses most: {_change(study, worst)}{where}."
    else:
        worst = min(effects, key=lambda effect: effect.change.mean)
        hurting = sum(effect.hurts for effect in effects)
        text = (
            f"Noise clearly hurts {subject} in {hurting} of {len(effects)} settings, "
            f"most on {_places(study, worst.cell)}: {_amount(study, worst)}."
        )
    shots = {study.cells[cell]["columns"]["shots"] for cell in cells}
    if "exact" in shots:
        return f"{text} These scores have no shot noise, so they can understate the harm."
    if "shots" in study.cell_columns:
        return f"{text} That is with {joined(map(number, sorted(shots)))} shots."
    return text


def twice(comparison: Comparison) -> str:
    """Whether the verdict on noise holds at twice the noise, or that this is not known."""
    study = comparison.study
    if not (checked := checks(comparison)):
        cells = [study.cells[effect.cell] for effect in comparison.effects.noise]
        has_chip = any(cell["kind"] == "noisy" and "zz" in cell["device"] for cell in cells)
        # Hardware, or a sweep of the noise, says more than the check would.
        is_known = any(scenario_of(cell).is_hardware for cell in cells)
        if is_known or "noise_scale" in study.sweeps or not has_chip:
            return ""
        return (
            "The answer was not checked at twice the noise, which real chips can reach. To check "
            "it, add the scenario `noisy_twice` with the same options."
        )
    if len(checked) == 1:
        opening = f"At twice the noise the change is {_change(study, checked[0].effect)}"
        if failures := [_FAILURES[failure] for failure in checked[0].failures]:
            return f"{opening}, and the verdict does not hold: {joined(failures)}."
        return f"{opening}, and the verdict still holds."
    if failed := [check.cell for check in checked if check.failures]:
        return f"At twice the noise the verdict does not hold on {_places(study, *failed)}."
    return f"At twice the noise the verdict still holds in all {len(checked)} settings checked."


def _effect_of_pulses(comparison: Comparison, effects: Sequence[Effect]) -> str:
    if futility := comparison.effects.futility(effects[0].cell):
        return _FUTILE[futility]
    clear = [effect for effect in effects if effect.change.is_clear]
    names = {
        "clearly helps": [effect.contender for effect in clear if not effect.hurts],
        "clearly hurts": [effect.contender for effect in clear if effect.hurts],
    }
    clauses = [f"{verb} {joined(names[verb], _MOST_NAMED)}" for verb in names if names[verb]]
    rows = rows_of(effects[0].split, effects[0].change.rows)
    return " and ".join(clauses) or f"makes no clear difference in {rows}"


def decoupling(comparison: Comparison) -> Iterator[str]:
    by_cell: dict[str, list[Effect]] = defaultdict(list)
    for effect in comparison.effects.decoupling:
        by_cell[effect.cell].append(effect)
    by_outcome: dict[str, list[str]] = defaultdict(list)
    for cell, effects in by_cell.items():
        by_outcome[_effect_of_pulses(comparison, effects)].append(cell)
    for outcome, cells in by_outcome.items():
        yield f"On {_places(comparison.study, *cells)}, dynamical decoupling {outcome}."
    devices = [comparison.study.cells[cell]["device"] for cell in by_cell]
    if any(device.get("detuning_khz") == "typical" for device in devices):
        yield "The qubits' detuning (frequency error) is assumed, since no calibration states it."
