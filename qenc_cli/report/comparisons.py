"""Who beats whom in one context: among contenders, and among scenarios."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import isfinite
from typing import Any

import pandas as pd

from qenc_cli.compare.study import Study, is_ideal, scenario_of, shots_of
from qenc_cli.report.statistics import LEVEL, Estimate, Marks, estimate, holm

# Past this many contenders, only the leaders' pairs are tested, but all pairs are corrected for.
MOST_RANKED = 48


@dataclass(frozen=True)
class Difference:
    """`first` minus `second`, with its p-value after Holm's correction."""

    first: str
    second: str
    estimate: Estimate
    p: float
    contender: str = ""

    @property
    def is_clear(self) -> bool:
        return self.p < LEVEL


def marks_of(study: Study, rows: pd.DataFrame) -> Marks:
    split = rows.split.iloc[0]
    data = study.data_of(rows)
    name = f"{split}_rows"
    by_seed = {
        seed: study.results.record(key, name).arrays[name]
        for seed, key in zip(rows.seed, rows.record, strict=True)
    }
    first, *others = (one[:, 0].tobytes() for one in by_seed.values())
    fixed = data["fixed_test"] and all(other == first for other in others)
    # Splits are alike as far as they share rows, which subsamples of a large file hardly do.
    tested = sum(data["test"])
    overlap = tested / max(data["drawn_from"] - tested, sum(data["train"]))
    return Marks(by_seed, fixed, overlap, rows.encoding.iloc[0] == "none")


def _corrected(
    found: list[tuple[str, str, Estimate | None, str]], family: int = 0
) -> list[Difference]:
    known = [(a, b, value, who) for a, b, value, who in found if value]
    adjusted = holm([value.p for _, _, value, _ in known], family)
    return [
        Difference(a, b, value, p, who)
        for (a, b, value, who), p in zip(known, adjusted, strict=True)
    ]


class Comparison:
    def __init__(self, study: Study, name: str) -> None:
        self.study = study
        self.name = name
        self.rows = study.contexts[name]
        self._balanced = study.metric == "balanced_accuracy"
        self._marks: dict[tuple[str, str, str], Marks] = {}
        quantum = study.leading(self.rows)
        classical = study.baselines_of(self.rows, study.splits[0])
        classical = classical.assign(contender="classical " + classical.model)
        self.entrants = len(quantum.contender.unique()) + len(classical.contender.unique())
        order = quantum.groupby("contender", sort=False)[study.metric].mean().round(9)
        self.quantum = list(order.sort_values(ascending=False, kind="stable").index[:MOST_RANKED])
        self.field = pd.concat([quantum[quantum.contender.isin(self.quantum)], classical])
        self.groups: dict[str, pd.DataFrame] = dict(
            iter(self.field.groupby("contender", sort=False))
        )
        self.marks = {name: marks_of(study, rows) for name, rows in self.groups.items()}

    def about(self, text: str) -> str:
        """Says which context is meant, where there are several."""
        return f"For {self.name}: {text}" if self.name else text

    def encoding_of(self, contender: str) -> str:
        return self.groups[contender].encoding.iloc[0]

    @cached_property
    def ranking(self) -> dict[str, Estimate]:
        found = {
            name: value
            for name, marks in self.marks.items()
            if (value := estimate(marks, self._balanced))
        }
        return dict(sorted(found.items(), key=lambda item: -round(item[1].mean, 9)))

    @cached_property
    def pairs(self) -> dict[frozenset[str], Difference]:
        found = [
            (a, b, estimate(self.marks[a], self._balanced, self.marks[b]), "")
            for a, b in combinations(self.ranking, 2)
        ]
        family = self.entrants * (self.entrants - 1) // 2
        return {frozenset((one.first, one.second)): one for one in _corrected(found, family)}

    def is_apart(self, a: str, b: str) -> bool:
        pair = self.pairs.get(frozenset((a, b)))
        return bool(pair and pair.is_clear)

    @cached_property
    def tied(self) -> list[str]:
        """The encodings whose best contender is not clearly behind the best contender."""
        level = (one for one in self.leaders if not self.is_apart(self.quantum[0], one))
        return list(map(self.encoding_of, level))

    @cached_property
    def leaders(self) -> list[str]:
        """Each encoding's best contender, best first."""
        return sorted(
            {self.encoding_of(one): one for one in self.quantum[::-1]}.values(),
            key=self.quantum.index,
        )

    @cached_property
    def _scored(self) -> dict[tuple[str, str, str], pd.DataFrame]:
        rows = self.rows[self.rows.contender.isin(self.quantum)]
        return dict(iter(rows.groupby(["contender", "cell", "split"], sort=False)))

    def _between(self, first: str, second: str, contender: str) -> Estimate | None:
        for split in self.study.splits:
            keys = [(contender, cell, split) for cell in (first, second)]
            if all(key in self._scored for key in keys):
                for key in set(keys) - self._marks.keys():
                    self._marks[key] = marks_of(self.study, self._scored[key])
                return estimate(self._marks[keys[0]], self._balanced, self._marks[keys[1]])
        return None

    def _effects(self, pairs: list[tuple[str, str]]) -> list[Difference]:
        return _corrected(
            [(a, b, self._between(a, b, who), who) for a, b in pairs for who in self.quantum]
        )

    @cached_property
    def _device_cells(self) -> dict[str, dict[str, Any]]:
        """Each device scenario at its most shots; exact only if it must be, as that hides noise."""
        cells = self.study.cells
        by_shots = sorted(
            (n for n in cells if not is_ideal(cells[n])),
            key=lambda n: (isfinite(shots_of(cells[n])), shots_of(cells[n])),
        )
        most = {str({**cells[name]["columns"], "shots": 0}): name for name in by_shots}
        return {name: cells[name] for name in cells if name in most.values()}

    @cached_property
    def noise(self) -> list[Difference]:
        """Each device scenario against the ideal one, with equal shots if it can."""
        ideal = {shots_of(cell): name for name, cell in self.study.cells.items() if is_ideal(cell)}
        cells = self._device_cells.items() if ideal else ()
        return self._effects(
            [(name, ideal.get(shots_of(cell), ideal[max(ideal)])) for name, cell in cells]
        )

    @cached_property
    def decoupling(self) -> list[Difference]:
        def rest(cell: dict[str, Any]) -> object:
            return (
                cell["device"],
                cell["columns"]["shots"],
                cell["columns"].get("readout_mitigation"),
            )

        cells = self._device_cells.items()
        return self._effects(
            [
                (a, b)
                for a, x in cells
                for b, y in cells
                if scenario_of(x).without_dd == y["kind"] and rest(x) == rest(y)
            ]
        )
