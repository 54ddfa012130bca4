"""What noise costs and whether DD helps: paired differences between two cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from qenc_cli.compare.context import Context
from qenc_cli.compare.study import scenario_of
from qenc_cli.statistics import Difference, differences

Futility = Literal["no_pulses", "nothing_to_cancel"]


@dataclass(frozen=True)
class Effect:
    """A contender's score in `cell` minus that in `reference`, on the seeds and rows of both."""

    contender: str
    cell: str
    reference: str
    split: str
    change: Difference

    @property
    def hurts(self) -> bool:
        return self.change.is_clear and self.change.mean < 0


def _but_for_dd(cell: dict[str, Any]) -> object:
    columns = cell["columns"]
    return cell["device"], {
        name: value
        for name, value in columns.items()
        if name not in ("scenario", "sequence") and value is not None
    }


class Effects:
    """`noise`, `twice` and `decoupling` are each one family of tests, with Holm's correction."""

    def __init__(self, context: Context, contenders: Sequence[str]) -> None:
        self._context = context
        self._contenders = contenders
        self._study = context.study

    def _between(self, pairs: Sequence[tuple[str, str]]) -> list[Effect]:
        context = self._context
        asked = []
        for cell, reference in pairs:
            for name in self._contenders:
                splits = [
                    split
                    for split in self._study.splits
                    if context.has(name, cell, split) and context.has(name, reference, split)
                ]
                asked += [(name, cell, reference, split) for split in splits[:1]]
        sides = [
            (context.results(name, cell, split), context.results(name, reference, split))
            for name, cell, reference, split in asked
        ]
        changes = differences(sides, context.design)
        return [Effect(*key, change) for key, change in zip(asked, changes, strict=True) if change]

    @cached_property
    def noise(self) -> list[Effect]:
        """Each device's cell against the ideal one."""
        return self._against_ideal(self._study.device_cells)

    @cached_property
    def twice(self) -> list[Effect]:
        """The same at twice the noise, where the study has that."""
        doubled = self._study.doubled
        return self._against_ideal([doubled[c] for c in self._study.device_cells if c in doubled])

    def _against_ideal(self, cells: Sequence[str]) -> list[Effect]:
        pairs = [(cell, self._context.ideal_beside(cell)) for cell in cells]
        return self._between([(cell, ideal) for cell, ideal in pairs if ideal])

    @cached_property
    def decoupling(self) -> list[Effect]:
        """Each cell with DD against the same one without."""
        cells = {name: self._study.cells[name] for name in self._study.device_cells}
        return self._between(
            [
                (name, plain_name)
                for name, cell in cells.items()
                for plain_name, plain in cells.items()
                if scenario_of(cell).without_dd == plain["kind"]
                and _but_for_dd(cell) == _but_for_dd(plain)
            ]
        )

    def futility(self, cell: str) -> Futility | None:
        """Why DD could not have helped in `cell`, whatever the scores say."""
        study = self._study
        costs = study.resources[
            (study.resources.context == self._context.name)
            & (study.resources.where_run == study.place_of(cell))
        ]
        if len(costs) and not costs.dd_pulses.any():
            return "no_pulses"
        if not scenario_of(study.cells[cell]).is_simulated_device:
            return None
        device = study.cells[cell]["device"]
        has_zz = device["zz"] == "typical" or (device["zz"] and (costs.largest_zz_khz > 0).any())
        has_drift = device["noise_scale"] and (has_zz or device["detuning_khz"])
        return None if has_drift else "nothing_to_cancel"
