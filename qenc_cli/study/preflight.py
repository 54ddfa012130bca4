"""Refusing what cannot be done, before anything is."""

from qenc_cli.engine.machine import require_memory
from qenc_cli.engine.noisy import require_noisy_width
from qenc_cli.engine.program import require_width
from qenc_cli.errors import InputError
from qenc_cli.execution.layout import best_qubits
from qenc_cli.execution.questions import Overlap
from qenc_cli.models.shallow import KernelMachine
from qenc_cli.study.costs import Cost
from qenc_cli.study.devices import Devices
from qenc_cli.study.grid import Cell, Group
from qenc_cli.study.limits import MAX_KERNEL_ROWS
from qenc_cli.study.workspace import Workspace


def check(workspace: Workspace, group: Group) -> None:
    try:
        _check(Cost(group, workspace.config.general.engine), workspace.devices)
    except InputError as error:
        raise InputError(
            f"{workspace.config.source}: `{group.columns['encoding']}` with "
            f"`{group.columns['model']}` on {group.setup.features} features: {error}"
        ) from None


def _lack_of_qubits(cell: Cell, devices: Devices, width: int) -> str | None:
    try:
        if cell.scenario.is_simulated_device:
            require_noisy_width(width)
        if calibration := devices.calibration(cell.device):
            best_qubits(calibration, width)
    except InputError as error:
        return str(error)
    return None


def _check(cost: Cost, devices: Devices) -> None:
    if (question := cost.model.question) is None:
        return
    # Ideally, an overlap is an inner product, with no swap test.
    require_width(question.data.num_qubits if isinstance(question, Overlap) else question.width)
    for cell in (cost.group.venue, *cost.group.cells):
        width = question.width if cell.scenario.is_hardware else cost.noisy_width
        if fault := _lack_of_qubits(cell, devices, width):
            is_swap_test = (
                isinstance(question, Overlap) and question.method == "swap" and not question.mixed
            )
            if is_swap_test and not _lack_of_qubits(cell, devices, question.data.num_qubits):
                fault += " With `overlap: inverse` on the model, this encoding would fit."
            raise InputError(fault)
    if isinstance(cost.model, KernelMachine) and cost.train_rows > MAX_KERNEL_ROWS:
        raise InputError(
            f"A kernel must have at most {MAX_KERNEL_ROWS:,} training rows, but has "
            f"{cost.train_rows:,}. Set `train_size`."
        )
    require_memory(cost.bytes, "One trial")
