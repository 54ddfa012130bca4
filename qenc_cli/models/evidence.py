"""How well a prior on an encoding's weights explains the training rows. No row is held out."""

import numpy as np

from qenc_cli.arrays import Array, stream
from qenc_cli.models.end_to_end import EndToEnd
from qenc_cli.models.optimizers import TaskLoss
from qenc_cli.models.tasks import LearningTask
from qenc_cli.models.training import Learner


def log_evidence(
    network: EndToEnd, task: LearningTask, learner: Learner, weights: Array, penalty: Array
) -> float:
    """Of trained `weights` under a normal prior of precision `penalty`, up to a constant.

    This is Laplace's approximation, with the diagonal of the Fisher information for the curvature.
    A fit is charged for each of the encoding's weights that the rows pin down more tightly than
    the prior does, so a weak prior wins only where it fits the rows much better.
    """
    loss = TaskLoss(network, task, "log", 0.0)
    total = loss(weights[None, None], learner.rows[None], learner.sample_weight[None]).item()
    total += penalty @ weights**2 / 2
    rng = stream(learner.seed, "evidence")
    information = network.information(weights, learner.rows, learner.sample_weight, rng)
    precision = penalty[: len(information)]
    has_prior = precision > 0
    charge = np.log1p(information[has_prior] / precision[has_prior]).sum() / 2
    return network.head.log_likelihood(total, len(learner.rows)) - charge
