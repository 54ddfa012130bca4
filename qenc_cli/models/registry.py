"""From settings to a model, by the `build` of the module that has the model's name."""

from dataclasses import replace
from functools import lru_cache
from importlib import import_module
from typing import Any

from qenc_cli import encodings
from qenc_cli.config.recipe import Recipe
from qenc_cli.encodings.base import Encoding
from qenc_cli.encodings.rewriting import separable
from qenc_cli.models.aligned import Aligned
from qenc_cli.models.base import Model
from qenc_cli.models.tasks import LearningTask


@lru_cache(256)
def build_model(recipe: Recipe, features: int, task: LearningTask) -> Model[Any]:
    """Models are kept, and with them their compiled and transpiled circuits."""
    encoding = encodings.build(recipe.encoding, features) if recipe.encoding else None
    module = import_module(f"qenc_cli.models.{recipe.model.name}")
    if encoding and recipe.model.separable:
        encoding = replace(encoding, circuit=separable(encoding.circuit))
    if encoding and encoding.weight_map and not recipe.model.is_trained:
        shallow = module.build(recipe.model, Encoding(encoding.circuit), recipe.training, task)
        return Aligned(shallow, encoding)
    return module.build(recipe.model, encoding, recipe.training, task)
