"""From settings to a model."""

from functools import lru_cache

from qenc_cli import encodings
from qenc_cli.config import models as schema
from qenc_cli.config.recipe import Recipe
from qenc_cli.encodings.base import Encoding
from qenc_cli.models.base import Model
from qenc_cli.models.quclassi import QuClassi
from qenc_cli.models.shallow import KernelMachine, OnFeatures
from qenc_cli.models.vqc import Vqc

_MODELS: dict[str, type[Model]] = {"quclassi": QuClassi, "vqc": Vqc}


def make(recipe: Recipe, features: int, classes: int) -> Model:
    """A model is kept, with its compiled circuits, unless it rests on something that can change."""
    return (_make if recipe.files or recipe.is_from_python else _kept)(recipe, features, classes)


def _make(recipe: Recipe, features: int, classes: int) -> Model:
    encoding: Encoding | None = recipe.encoding and encodings.build(recipe.encoding, features)
    settings = recipe.model
    on_kernel = isinstance(settings, schema.Qsvm) and settings.kernel != "projected"
    model = _MODELS.get(settings.name, KernelMachine if on_kernel else OnFeatures)
    return model(settings, encoding, recipe.training, classes)


_kept = lru_cache(256)(_make)
