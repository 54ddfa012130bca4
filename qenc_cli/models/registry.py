"""From settings to a model, by `build` or `build_regressor` in the module of that name."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from importlib import import_module
from typing import Any

from qenc_cli import encodings
from qenc_cli.config.recipe import Recipe
from qenc_cli.encodings.base import Encoding
from qenc_cli.encodings.rewriting import separable
from qenc_cli.errors import InputError
from qenc_cli.models.aligned import Aligned
from qenc_cli.models.base import Model
from qenc_cli.models.tasks import LearningTask


def builder(name: str, task: LearningTask) -> Callable[..., Model[Any]]:
    """It takes settings, an encoding, the training and the task."""
    module = import_module(f"qenc_cli.models.{name}")
    if not hasattr(module, task.builder):
        raise InputError(
            f"The label is a number, so `model` must be one that predicts numbers, such as qsvm or "
            f"vqc, but `{name}` only tells classes apart."
        )
    return getattr(module, task.builder)


@lru_cache(256)
def build_model(recipe: Recipe, features: int, task: LearningTask) -> Model[Any]:
    """Models are kept, and with them their compiled and transpiled circuits."""
    encoding = encodings.build(recipe.encoding, features) if recipe.encoding else None
    build = builder(recipe.model.name, task)
    if encoding and recipe.model.separable:
        encoding = replace(encoding, circuit=separable(encoding.circuit))
    if encoding and encoding.weight_map and not recipe.model.is_trained:
        shallow = build(recipe.model, Encoding(encoding.circuit), recipe.training, task)
        return Aligned(shallow, encoding)
    return build(recipe.model, encoding, recipe.training, task)
