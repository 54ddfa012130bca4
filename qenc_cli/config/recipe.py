"""All that says which model to fit, and the candidates that tuning tries in its place."""

import random
from dataclasses import dataclass, replace
from itertools import product
from math import log

from qenc_cli.config.encodings import EncodingSettings
from qenc_cli.config.models import ModelSettings, Svm, Training, Tune
from qenc_cli.errors import InputError

Candidate = dict[str, float]
_SCALES = (0.125, 0.25, 0.5, 1.0, 2.0)
_DEFAULTS = {"C": (0.1, 1.0, 10.0, 100.0), "neighbors": (1, 5, 11, 21)}
_MOST_COMBINATIONS = 100_000


@dataclass(frozen=True)
class Recipe:
    """A baseline has no encoding."""

    encoding: EncodingSettings | None
    model: ModelSettings
    training: Training

    def _owner(self, key: str) -> str | None:
        """The part that a tuned option belongs to."""
        if getattr(self.encoding, key, None) is not None:
            return "encoding"
        if self.model.is_tunable(key):
            return "model"
        return "training" if self.model.is_trained and key in Training.model_fields else None

    def changed(self, candidate: Candidate) -> "Recipe":
        recipe = self
        for key, value in candidate.items():
            part = str(self._owner(key))
            recipe = replace(recipe, **{part: getattr(recipe, part).changed(**{key: value})})
        return recipe

    def candidates(self, tune: Tune | None) -> list[Candidate]:
        """At most the budget, nearest the defaults first, so that a tie goes to the plainest."""
        if tune is None:
            return []
        scale = getattr(self.encoding, "scale", 1.0)
        lists = tune.listed() or {"scale": tuple(scale * one for one in _SCALES), **_DEFAULTS}
        if isinstance(self.model, Svm):
            # A baseline's bandwidth gets as many tries as an encoding's.
            tries = len(lists.get("scale", [1]))
            lists.setdefault("gamma", tuple(4.0 ** (step - tries // 2) for step in range(tries)))
        owners = {key: getattr(self, owner) for key in lists if (owner := self._owner(key))}
        keys = [key for key, owner in owners.items() if key not in owner.model_fields_set]
        grid = []
        for values in product(*(dict.fromkeys(lists[key]) for key in keys)):
            grid.append(dict(zip(keys, values, strict=True)))
            if len(grid) > _MOST_COMBINATIONS:
                raise InputError(f"`tune` must have at most {_MOST_COMBINATIONS:,} combinations.")
        if len(grid) > tune.budget:
            grid = random.Random(0).sample(grid, tune.budget)
        grid.sort(key=lambda one: sum(abs(log(one[k] / getattr(owners[k], k))) for k in keys))
        return grid if keys else []
