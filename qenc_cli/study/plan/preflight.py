"""Refusing what cannot be done, before anything is."""

from qenc_cli.engine.machine import require_memory
from qenc_cli.errors import InputError
from qenc_cli.execution.backends.base import Backend
from qenc_cli.execution.backends.ideal import IDEAL
from qenc_cli.execution.devices import Devices
from qenc_cli.execution.questions import Question
from qenc_cli.study.plan.costs import Cost, data_bytes
from qenc_cli.study.plan.trials import TrialGroup


def check(group: TrialGroup, devices: Devices, source: str, is_local: bool = True) -> None:
    """A cluster's workers have memory of their own, so this machine's counts only if `is_local`."""
    cost = Cost(group, devices)
    try:
        _check(cost)
        if is_local:
            require_memory(cost.bytes + data_bytes(group.setup), "One trial")
    except InputError as error:
        raise InputError(
            f"{source}: `{group.columns['encoding']}` with `{group.columns['model']}` on "
            f"{group.setup.features} features: {error}"
        ) from None


def _lack_of_qubits(backend: Backend, question: Question) -> str | None:
    try:
        backend.require_fits(question)
    except InputError as error:
        return str(error)
    return None


def _check(cost: Cost) -> None:
    if (question := cost.model.question) is None:
        return
    # Every score is also set beside the ideal answer.
    IDEAL.require_fits(question)
    for cell in (cost.group.training_cell, *cost.group.cells):
        backend = cell.backend(cost.devices)
        if fault := _lack_of_qubits(backend, question):
            if (narrower := question.narrower()) and not _lack_of_qubits(backend, narrower):
                fault += " With `overlap: inverse` on the model, this encoding would fit."
            raise InputError(fault)
    cost.model.require_trainable(cost.n_train)
