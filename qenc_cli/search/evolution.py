"""NSGA-II over a genome, and the choice of a circuit from its front."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.config import Config
from pymoo.core.mutation import Mutation
from pymoo.core.problem import Problem
from pymoo.operators.crossover.ux import UniformCrossover
from pymoo.util.nds.non_dominated_sorting import NonDominatedSorting

from qenc_cli.arrays import Array, stream
from qenc_cli.config.study import Search
from qenc_cli.models.metrics import accuracy_error, first_within_error
from qenc_cli.search.fitness import Fitness
from qenc_cli.search.genome import Design, Genome

Config.warnings["not_compiled"] = False
_GENES_REDRAWN = 4
# Scores one generation's new designs.
Scorer = Callable[[list[Design]], list[Fitness]]


def _objectives(fitnesses: Sequence[Fitness], settings: Search) -> Array:
    score, local, cnots = np.transpose(fitnesses)
    if settings.objectives == "weighted":
        return np.column_stack([-score, local + settings.cnot_weight * cnots])
    return np.column_stack([-score, local, cnots])


class _Redraw(Mutation):
    def _do(self, problem: Any, genes: Array, *_: Any, random_state: Any, **__: Any) -> Array:
        drawn = random_state.random(genes.shape) < min(0.25, _GENES_REDRAWN / genes.shape[1])
        return np.where(
            drawn, random_state.integers(problem.xu.astype(int) + 1, size=genes.shape), genes
        )


def evolve(genome: Genome, settings: Search, seed: int, score: Scorer) -> dict[Design, Fitness]:
    """Every design that was met. Given the same scores, the same seed meets the same designs."""
    met: dict[Design, Fitness] = {}

    class Designs(Problem):
        def _evaluate(self, genes: Array, out: dict[str, Array], *_: Any, **__: Any) -> None:
            designs = [genome.design(row) for row in genes]
            new = [design for design in dict.fromkeys(designs) if design not in met]
            met.update(zip(new, score(new), strict=True))
            out["F"] = _objectives([met[design] for design in designs], settings)

    rng = stream(seed, "population")
    start = [genes for scales in genome.standard_maps().values() for genes in scales]
    start += [
        genome.random(rng)
        for _ in range(max(settings.population - len(start), settings.population // 2))
    ]
    objectives = 2 if settings.objectives == "weighted" else 3
    problem = Designs(len(genome.choices), objectives, xl=0, xu=genome.choices - 1, vtype=int)
    algorithm = NSGA2(
        settings.population, np.array(start), crossover=UniformCrossover(), mutation=_Redraw()
    )
    algorithm.setup(problem, termination=("n_gen", settings.generations), seed=seed)
    while algorithm.has_next():
        algorithm.next()
    return met


def front(met: Mapping[Design, Fitness], settings: Search, least: float = 0) -> list[Design]:
    """The designs that no other beats in every objective, one for each point, cheapest first.

    Those that encode nothing have the `least` score, and are left out.
    """
    first = {
        fitness: design for design, fitness in reversed(list(met.items())) if fitness.score > least
    }
    points = sorted(first, key=lambda point: (point.cnots, point.local_gates, -point.score))
    best = NonDominatedSorting().do(_objectives(points, settings), only_non_dominated_front=True)
    return [first[points[index]] for index in sorted(best)]


def recommended(
    designs: Sequence[Design],
    met: Mapping[Design, Fitness],
    rows: int,
    error: Callable[[float, int], float] = accuracy_error,
) -> Design:
    """The cheapest that is as good as the best; `designs` are in order of cost."""
    return designs[first_within_error([met[design].score for design in designs], rows, error)]
