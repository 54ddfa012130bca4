"""How far a study has come: what the store lacks, and what failed."""

from collections.abc import Sequence
from typing import Any

from qenc_cli.results.replays import replay_key
from qenc_cli.store.records import Store
from qenc_cli.study.plan.trials import Cell, TrialGroup


def unfitted(store: Store, group: TrialGroup) -> list[int]:
    return [seed for seed in group.seeds if group.fit_key(seed) not in store]


def due_scores(store: Store, group: TrialGroup, seeds: Sequence[int]) -> list[tuple[int, Cell]]:
    return [
        (seed, cell)
        for seed in seeds
        for cell in group.cells_of(seed)
        if group.score_key(seed, cell) not in store
        or (
            seed == group.illustrated_seed(cell) and group.illustration_key(seed, cell) not in store
        )
    ]


def unreplayed(store: Store, group: TrialGroup) -> list[tuple[int, Cell]]:
    """The scores on hardware whose circuits have not been simulated for comparison."""
    return [
        (seed, cell)
        for seed in group.seeds
        for cell in group.cells_of(seed)
        if cell.scenario.is_hardware and replay_key(group.score_key(seed, cell)) not in store
    ]


def is_finished(store: Store, group: TrialGroup) -> bool:
    return not (
        unfitted(store, group) or due_scores(store, group, group.seeds) or unreplayed(store, group)
    )


class Failures(dict[str, dict[str, Any]]):
    """By the key of the record that was not made. They are tried again in the next run."""

    def add(self, group: TrialGroup, seed: int, cell: Cell | None, cause: str) -> None:
        key = group.score_key(seed, cell) if cell else group.fit_key(seed)
        columns = group.columns | (cell.columns if cell else {})
        where = ", ".join(f"{name} {value}" for name, value in columns.items() if value is not None)
        self[key] = {"where": where, "seed": seed, "cause": cause}

    def listed(self) -> list[str]:
        seeds: dict[tuple[str, str], list[int]] = {}
        for failure in self.values():
            seeds.setdefault((failure["where"], failure["cause"]), []).append(failure["seed"])
        return [
            f"{where}, seed {' '.join(map(str, sorted(failed)))}: {cause}"
            for (where, cause), failed in sorted(seeds.items())
        ]
