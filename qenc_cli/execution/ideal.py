"""Answers with no noise but that of the shots, from inner products of states."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.engine.machine import chunks
from qenc_cli.engine.measures import bloch_vectors, overlaps, probabilities
from qenc_cli.engine.program import Program
from qenc_cli.execution.outcomes import estimate, estimate_fidelity, mirrored
from qenc_cli.execution.questions import Bloch, Experiment, Overlap, Readout, Request


def run(requests: Sequence[Request]) -> list[Array]:
    return [answer(request) for request in requests]


def answer(request: Request) -> Array:
    question = request.question
    if isinstance(question, Overlap):
        right = None if request.symmetric else request.right
        exact = overlaps(question.data_program, request.left, question.other_program, right)
        sampled = estimate_fidelity(request.sampling.shots, request.rng, exact, question.method)
        return sampled if request.sampling.shots is None else mirrored(request, sampled)
    if isinstance(question, Readout):
        exact = _class_probabilities(question, request.left, request.right)
        return estimate(request.sampling.shots, request.rng, exact, np.eye(exact.shape[2]))
    return _bloch(question, request)[:, None]


def _class_probabilities(question: Readout, left: Array, right: Array) -> Array:
    out = np.empty((len(left), len(right), len(question.members)))
    program = question.rest_program
    for rows in chunks(len(left), 16 * program.size + 8 * program.inputs, 1 << 22):
        states = question.data_program.states(left[rows])
        for column, weights in enumerate(right):
            values = question.rest_values(left[rows], np.tile(weights, (len(states), 1)))
            out[rows, column] = probabilities(program.states(values, states)) @ question.members.T
    return out


@lru_cache(32)
def _program(experiment: Experiment) -> Program:
    return Program(experiment.circuit, experiment.left)


def _bloch(question: Bloch, request: Request) -> Array:
    if request.sampling.shots is None:
        parts = [bloch_vectors(states) for _, states in question.data_program.chunked(request.left)]
        return np.concatenate(parts).transpose(0, 2, 1).reshape(len(request.left), -1)
    # Qubits are read in the same shots, so their errors are drawn together.
    return np.hstack(
        [
            np.concatenate(
                [
                    estimate(
                        request.sampling.shots,
                        request.rng,
                        probabilities(states),
                        experiment.observables,
                    )
                    for _, states in _program(experiment).chunked(request.left)
                ]
            )
            for experiment in question.experiments
        ]
    )
