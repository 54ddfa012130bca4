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


@lru_cache(256)
def make(recipe: Recipe, features: int, classes: int) -> Model:
    """Models are kept, and with them their compiled and transpiled circuits."""
    encoding: Encoding | None = recipe.encoding and encodings.build(recipe.encoding, features)
    settings = recipe.model
    on_kernel = isinstance(settings, schema.Qsvm) and settings.kernel != "projected"
    model = _MODELS.get(settings.name, KernelMachine if on_kernel else OnFeatures)
    return model(settings, encoding, recipe.training, classes)
