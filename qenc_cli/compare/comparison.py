"""The verdict on one context, with everything on the seeds and rows that all contenders share."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from qenc_cli.compare.context import Context
from qenc_cli.compare.effects import Effects
from qenc_cli.compare.row_results import common_keys, errors_of, restricted
from qenc_cli.compare.study import Study
from qenc_cli.compare.typical import TypicalTrial
from qenc_cli.config.models import RAW
from qenc_cli.statistics import (
    Classical,
    Contender,
    Pick,
    RowResults,
    Score,
    Standing,
    Verdict,
    against_baselines,
    decide,
    score,
)

# Past this many contenders only the leaders are read, and the tests allow for the rest.
MOST_RANKED = 48
# Past this many, noise is tested on the featured ones only, which keeps its family small.
_MOST_UNDER_NOISE = 12


class Comparison:
    """Under the noise of the cell `device` or, if that is None, in the study's headline cell."""

    def __init__(self, context: Context, device: str | None) -> None:
        self.context = context
        self.study = context.study
        self.device = device
        self.cell = device or self.study.headline
        self._reference = self._reference_cell()
        rows = context.rows[context.rows.split == context.split]
        rows = rows[rows.contender.isin(rows.contender[rows.cell == self._reference])]
        self.entrants = rows.contender.nunique()
        self.encoding_of: dict[str, str] = dict(zip(rows.contender, rows.encoding, strict=True))
        self._names = list(self.encoding_of)
        if self.entrants > MOST_RANKED:
            means = rows[rows.cell == self.cell].groupby("contender")[self.study.metric].mean()
            order = means.round(9).sort_values(ascending=False, kind="stable").index
            leaders = {self.encoding_of[name]: name for name in order[::-1]}
            kept = {*order[:MOST_RANKED], *leaders.values()}
            self._names = [name for name in self._names if name in kept]
        self.design = replace(context.design, kept_share=len(self._names) / self.entrants)
        self.trials = {name: self._typical(name) for name in self._names}
        self._by_device: dict[str | None, Comparison] = {}

    def _reference_cell(self) -> str:
        context = self.context
        beside = self.device and context.ideal_beside(self.device)
        scored = set(context.rows.cell[context.rows.split == context.split])
        return beside if beside and beside in scored else self.study.headline

    def _is_noisy(self, name: str) -> bool:
        return bool(self.device) and self.context.has(name, self.cell, self.context.split)

    def _typical(self, name: str) -> TypicalTrial:
        cell = self.cell if self._is_noisy(name) else self._reference
        return TypicalTrial.of(self.context, name, cell)

    @cached_property
    def contenders(self) -> list[Contender]:
        context = self.context
        ideal = {
            name: context.results(name, self._reference, context.split) for name in self._names
        }
        noisy = {
            name: context.results(name, self.cell, context.split)
            for name in filter(self._is_noisy, self._names)
        }
        keys = common_keys([*ideal.values(), *noisy.values()])
        return [
            Contender(
                name,
                self.encoding_of[name],
                self.trials[name].cost,
                restricted(ideal[name], keys),
                restricted(noisy[name], keys) if name in noisy else None,
            )
            for name in self._names
        ]

    def _baselines(self, names: list[str]) -> dict[str, RowResults]:
        keys = self.contenders[0].ideal.keys
        return {name: restricted(self.context.baseline(name), keys) for name in names}

    @cached_property
    def baselines(self) -> dict[str, Score]:
        """Every classical model's score, best first."""
        field = self._baselines(list(self.context.baseline_scores))
        scores = {name: score(results, self.design) for name, results in field.items()}
        return dict(sorted(scores.items(), key=lambda item: -round(item[1].mean, 9)))

    @cached_property
    def verdict(self) -> Verdict:
        """Its `classical` is about the baselines that see all columns."""
        names = [name for name in self.context.baseline_scores if name.endswith(RAW)]
        return decide(self.contenders, self._baselines(names), self.design)

    @property
    def pick(self) -> Pick:
        """The recommended contender, or else the top scorer."""
        return self.verdict.recommended or self.verdict.top

    @cached_property
    def on_same_features(self) -> Classical | None:
        """The pick against the baselines that may have as many features as it may."""
        most = self.trials[self.pick.name].row.get("max_features")
        names = [
            name
            for name, scores in self.context.baseline_scores.items()
            if not name.endswith(RAW) and (most is None or scores.max_features.iloc[0] == most)
        ]
        if not names:
            return None
        baselines = self._baselines(names)
        return against_baselines(self.contenders, self.pick.name, baselines, self.design)

    @property
    def classical(self) -> list[Classical]:
        """The best baseline on all columns and the best on the pick's features, where they ran."""
        return [rival for rival in (self.verdict.classical, self.on_same_features) if rival]

    @cached_property
    def featured(self) -> list[Standing]:
        """Each encoding's best contender, and the pick; best first."""
        leaders = {leader.name: leader for leader in self.verdict.encodings}
        return [
            leaders.get(standing.name, standing)
            for standing in self.verdict.contenders
            if standing.name in leaders or standing.name == self.pick.name
        ]

    def ranked(self, standings: Iterable[Standing]) -> list[Standing]:
        """Without those that have no score on the device, and so only an ideal rank."""
        return [standing for standing in standings if standing.noisy_score or not self.device]

    @property
    def may_be_best(self) -> list[str]:
        """The encodings that are not ruled out, best first."""
        return [leader.encoding for leader in self.verdict.encodings if leader.may_be_best]

    @property
    def clear_winner(self) -> str | None:
        """The encoding that beats guessing and rules out every other, if there is one."""
        is_clear = self.verdict.recommended and len(self.may_be_best) == 1
        return self.verdict.top.encoding if is_clear else None

    @cached_property
    def effects(self) -> Effects:
        standings = self.verdict.contenders
        tested = standings if len(standings) <= _MOST_UNDER_NOISE else self.featured
        return Effects(self.context, [standing.name for standing in tested])

    def under(self, device: str | None) -> "Comparison":
        """The same context under the noise of another cell. Each cell is ranked only once."""
        if device == self.device:
            return self
        if device not in self._by_device:
            self._by_device[device] = Comparison(self.context, device)
        return self._by_device[device]

    @property
    def on_device(self) -> "Comparison":
        """Beside the context's device, even if that scored too few rows to decide."""
        return self.under(self.context.device)

    def scores_of(self, contender: str) -> pd.DataFrame:
        """Its lines of the scores where it is ranked, for the seeds that all share."""
        scores = self.context.scores(contender, self.trials[contender].row.cell, self.context.split)
        seeds = self.contenders[self._names.index(contender)].ideal.seed
        return scores[scores.seed.isin(np.unique(seeds))]

    def label_errors(self, contender: str) -> dict[str, float]:
        """Of a number: the RMSE and the MAE in its units, on the rows where it is ranked."""
        ranked = self.contenders[self._names.index(contender)]
        return errors_of(ranked.noisy or ranked.ideal)

    def baseline_errors(self, name: str) -> dict[str, float]:
        return errors_of(self._baselines([name])[name])

    @cached_property
    def front(self) -> list[str]:
        """The featured that none outscores with as few two-qubit gates; cheapest first."""
        front: list[str] = []
        for standing in self.ranked(self.featured):
            gates = self.trials[standing.name].cost[0]
            if not front or gates < self.trials[front[0]].cost[0]:
                front.insert(0, standing.name)
        return front


def comparisons_of(study: Study) -> list[Comparison]:
    """One for each context that has been scored, under its device's noise if that can decide."""
    if study.scores.empty:
        return []
    scored = study.leading(study.scores).context.unique()
    read: dict[tuple[str, ...], RowResults] = {}
    contexts = (Context(study, name, read) for name in scored)
    return [Comparison(context, context.deciding_device) for context in contexts]
