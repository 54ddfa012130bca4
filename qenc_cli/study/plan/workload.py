"""The estimate of what a study still lacks, with the settings that would shorten it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from qenc_cli.execution.devices import Devices
from qenc_cli.store.records import Store
from qenc_cli.study.estimate import Estimate
from qenc_cli.study.plan.costs import Cost, data_bytes
from qenc_cli.study.plan.pending import due_scores, unfitted
from qenc_cli.study.plan.trials import Cell, TrialGroup

# Below this many qubits, a narrower circuit saves little.
_FEW_QUBITS = 6
# With a smaller share of the time, dropping the slowest contender would not help much.
_LARGE_SHARE = 1 / 3


@dataclass(frozen=True)
class Workload:
    """The seeds of one group that are to be fitted, and the scores that are due."""

    cost: Cost
    seeds: Sequence[int]
    due: Sequence[tuple[int, Cell]]

    @cached_property
    def seconds(self) -> float:
        return self.cost.seconds(self.seeds, self.due)

    @property
    def title(self) -> str:
        columns = self.cost.group.columns
        if self.cost.group.recipe.encoding is None:
            return f"the baseline `{columns['model']}`"
        return f"`{columns['encoding']}` with `{columns['model']}`"


def workloads(store: Store, groups: Sequence[TrialGroup], devices: Devices) -> list[Workload]:
    return [
        Workload(
            Cost(group, devices), unfitted(store, group), due_scores(store, group, group.seeds)
        )
        for group in groups
    ]


def estimate(loads: Sequence[Workload]) -> Estimate:
    if not loads:
        return Estimate(0.0, 0.0, 0)
    by_title: dict[str, float] = defaultdict(float)
    for load in loads:
        by_title[load.title] += load.seconds
    seconds = sum(by_title.values())
    title = max(by_title, key=by_title.__getitem__)
    slowest = max((load for load in loads if load.title == title), key=lambda load: load.seconds)
    share = by_title[title] / seconds if seconds else 1.0
    advice = f"To shorten it, {', or '.join(_cures(slowest))}."
    if share >= _LARGE_SHARE:
        advice = f"{share:.0%} of the time goes to {title}. {advice}"
    return Estimate(
        seconds,
        max(load.cost.bytes + data_bytes(load.cost.group.setup) for load in loads),
        sum(max(len(load.seeds), len(load.due)) for load in loads),
        advice,
    )


def _fewer_qubits(load: Workload) -> str:
    key = "qubits" if load.cost.group.setup.budget.max_qubits else "pca"
    return f"use fewer qubits (--set {key}=N)"


def _cures(load: Workload) -> list[str]:
    """As `--set` options, since a user of `qenc compare` has written no config."""
    group = load.cost.group
    question = load.cost.model.question
    is_training = 2 * load.cost.seconds(load.seeds, []) > load.seconds
    has_device = any(cell.scenario.is_simulated_device for _, cell in load.due)
    cures = []
    if question and question.width > _FEW_QUBITS and group.setup.features > 2:
        cures.append(_fewer_qubits(load))
    if question and has_device and question.narrower():
        cures.append("set `overlap: inverse` on the model")
    if has_device and not is_training:
        cures.append("score fewer rows (--set scenario.samples=N)")
    else:
        cures.append("train on fewer rows (--set dataset.train_size=N)")
    if is_training and group.space:
        cures.append("tune less (--set tune.budget=N)")
    elif is_training and question and load.cost.model.training_circuits(1)[1] > 1:
        cures.append("train for fewer epochs (--set training.epochs=N)")
    if len(group.seeds) > 1:
        cures.append("run fewer seeds (--set seeds=N)")
    return cures
