"""The trials whose noise is simulated on more qubits than are cheap as density matrices."""

from collections.abc import Iterator, Sequence

from qenc_cli.engine.noisy import NARROW_NOISY_QUBITS
from qenc_cli.execution.devices import Devices
from qenc_cli.execution.standalone import LONG_SECONDS
from qenc_cli.study.plan.costs import Cost
from qenc_cli.study.plan.trials import TrialGroup


def wide_costs(groups: Sequence[TrialGroup], devices: Devices) -> Iterator[Cost]:
    for group in groups:
        if any(cell.scenario.is_simulated_device for cell in (group.training_cell, *group.cells)):
            cost = Cost(group, devices)
            if (question := cost.model.question) and question.width > NARROW_NOISY_QUBITS:
                yield cost


def time_notice(groups: Sequence[TrialGroup], devices: Devices) -> str | None:
    """What to say before they start, if they will take long."""
    timed = [(_seconds(cost), cost) for cost in wide_costs(groups, devices)]
    total = sum(seconds for seconds, _ in timed)
    if total <= LONG_SECONDS:
        return None
    slowest = max(timed, key=lambda entry: entry[0])[1]
    columns = slowest.group.columns
    is_swap_test = slowest.model.question and slowest.model.question.narrower()
    return (
        f"Noise on more than {NARROW_NOISY_QUBITS} qubits will take up to about "
        f"{total / 60:,.0f} min of one core, the most for `{columns['encoding']}` with "
        f"`{columns['model']}`. `samples`, `splits` and `seeds` on the scenario shorten it"
        + (", and so does `overlap: inverse` on the model." if is_swap_test else ".")
    )


def _seconds(cost: Cost) -> float:
    seeds = cost.group.seeds
    due = [(seed, cell) for seed in seeds for cell in cost.group.cells_of(seed)]
    return cost.seconds(seeds, due)
