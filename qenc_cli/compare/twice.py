"""Whether a verdict under simulated noise also holds at twice that noise."""

from dataclasses import dataclass
from typing import Literal

from qenc_cli.compare.comparison import Comparison
from qenc_cli.compare.effects import Effect

Failure = Literal["no_better_than_guessing", "ruled_out", "hurt"]


@dataclass(frozen=True)
class Check:
    """The pick's `effect` at twice the noise of `cell`, and what of the verdict fails there."""

    cell: str
    effect: Effect
    failures: list[Failure]


def checks(comparison: Comparison) -> list[Check]:
    """One for each cell that the study also scored with twice the noise.

    Example:
        holds = not any(check.failures for check in checks(comparison))
    """
    name = comparison.pick.name
    effects = comparison.effects
    doubled = comparison.study.doubled
    cells = comparison.study.cells
    twice = {effect.cell: effect for effect in effects.twice if effect.contender == name}
    checked = []
    for once in effects.noise:
        if once.contender == name and (effect := twice.get(doubled.get(once.cell, ""))):
            failures: list[Failure] = ["hurt"] if effect.hurts and not once.hurts else []
            # Only the deciding device has a ranking to overturn.
            is_deciding = cells[once.cell]["device"] == cells[comparison.cell]["device"]
            if is_deciding and effect.split == comparison.context.split:
                failures = _overturned(comparison, effect.cell) + failures
            checked.append(Check(once.cell, effect, failures))
    return checked


def _overturned(comparison: Comparison, cell: str) -> list[Failure]:
    if not (pick := comparison.verdict.recommended):
        return []
    verdict = comparison.under(cell).verdict
    if not verdict.guessing.is_beaten:
        return ["no_better_than_guessing"]
    leaders = [standing.name for standing in verdict.contenders if standing.may_be_best]
    return [] if pick.name in leaders else ["ruled_out"]
