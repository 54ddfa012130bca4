"""What tuning may try in place of a recipe: a grid, or axes that are searched one at a time."""

import random
from dataclasses import dataclass
from itertools import product
from math import log, prod
from typing import Any

from qenc_cli.config.encoding_base import Moves
from qenc_cli.config.models import Svm, Tune
from qenc_cli.config.recipe import OF_FEATURES, Candidate, Recipe
from qenc_cli.errors import InputError

_SCALES = (0.125, 0.25, 0.5, 1.0, 2.0)
_DEFAULTS = {"C": (0.1, 1.0, 10.0, 100.0), "neighbors": (1, 5, 11, 21)}
_MOST_COMBINATIONS = 100_000


@dataclass(frozen=True, eq=False)
class SearchSpace:
    """Each axis lists moves, of which the first is where the search starts. A grid is one axis."""

    axes: list[Moves]
    budget: int

    @property
    def size(self) -> int:
        """At most how many candidates are tried."""
        return min(self.budget, prod(map(len, self.axes)))

    @property
    def start(self) -> Candidate:
        return {key: value for axis in self.axes for key, value in axis[0].items()}

    @property
    def identity(self) -> Any:
        return self.axes[0] if len(self.axes) == 1 else [self.axes, self.budget]


def search_space(
    recipe: Recipe, tune: Tune | None, features: int, feature_axes: list[Moves]
) -> SearchSpace | None:
    """`feature_axes` are the ways to prepare the data, if this recipe may choose among them."""
    if tune is None:
        return None
    budget = tune.budget
    lists = _lists(recipe, tune)
    axes = []
    if tune.covers == "all" and not tune.listed():
        has_sizes = any("pca" in move for axis in feature_axes for move in axis)
        axes = [*feature_axes, *_of_the_encoding(recipe, features, has_sizes)]
    if any(len(axis) > 1 for axis in axes):
        for key, values in lists.items():
            axes.append(_grid(recipe, {key: values}, len(values)))
        return SearchSpace([axis for axis in axes if axis], budget)
    return SearchSpace([_grid(recipe, lists, budget)], budget) if lists else None


def _of_the_encoding(recipe: Recipe, features: int, has_sizes: bool) -> list[Moves]:
    if (encoding := recipe.encoding) is None:
        return []
    choices = [
        (key, values) for key, values in encoding.choices().items() if not encoding.is_set(key)
    ]
    shapes = [] if has_sizes else [encoding.shapes(features)]
    return [*shapes, *([{key: value} for value in values] for key, values in choices)]


def _lists(recipe: Recipe, tune: Tune) -> dict[str, tuple[Any, ...]]:
    """Of the options that bear on the recipe, and that the config does not set."""
    scale = getattr(recipe.encoding, "scale", 1.0)
    lists = tune.listed() or {"scale": tuple(scale * factor for factor in _SCALES), **_DEFAULTS}
    if isinstance(recipe.model, Svm):
        # A baseline's bandwidth gets as many tries as an encoding's.
        tries = len(lists.get("scale", [1]))
        lists.setdefault("gamma", tuple(4.0 ** (step - tries // 2) for step in range(tries)))
    return {
        key: tuple(dict.fromkeys(values))
        for key, values in lists.items()
        if key in OF_FEATURES
        or ((owner := recipe.owner(key)) and key not in owner.model_fields_set)
    }


def _distance(recipe: Recipe, candidate: Candidate) -> float:
    """From the recipe's own values, so that a tie can go to the plainest candidate."""
    owners = {key: owner for key in candidate if (owner := recipe.owner(key))}
    return sum(abs(log(candidate[key] / getattr(owner, key))) for key, owner in owners.items())


def _grid(recipe: Recipe, lists: dict[str, tuple[Any, ...]], budget: int) -> Moves:
    if prod(map(len, lists.values())) > _MOST_COMBINATIONS:
        raise InputError(f"`tune` must have at most {_MOST_COMBINATIONS:,} combinations.")
    grid = [dict(zip(lists, values, strict=True)) for values in product(*lists.values())]
    if len(grid) > budget:
        grid = random.Random(0).sample(grid, budget)
    return sorted(grid, key=lambda candidate: _distance(recipe, candidate))
