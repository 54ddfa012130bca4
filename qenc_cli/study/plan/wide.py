"""The trials whose noise is simulated on more qubits than are cheap as density matrices."""

from collections.abc import Iterator, Sequence

from qenc_cli.engine.noisy import NARROW_NOISY_QUBITS
from qenc_cli.execution.devices import Devices
from qenc_cli.study.plan.costs import Cost
from qenc_cli.study.plan.trials import TrialGroup


def wide_costs(groups: Sequence[TrialGroup], devices: Devices) -> Iterator[Cost]:
    for group in groups:
        if any(cell.scenario.is_simulated_device for cell in (group.training_cell, *group.cells)):
            cost = Cost(group, devices)
            if (question := cost.model.question) and question.width > NARROW_NOISY_QUBITS:
                yield cost
