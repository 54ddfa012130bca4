"""A fit's record: the recipe as it is written there, and the model that it stands for."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from qenc_cli.config.encodings import ENCODING
from qenc_cli.config.migration import circuit_file
from qenc_cli.config.models import BASELINES
from qenc_cli.config.recipe import Recipe
from qenc_cli.config.study import MODEL, TRAINING
from qenc_cli.config.sweeps import Section
from qenc_cli.errors import InputError
from qenc_cli.models.base import Model
from qenc_cli.models.registry import build_model
from qenc_cli.models.tasks import task_of
from qenc_cli.store.records import Record
from qenc_cli.version import FORMAT

_BASELINE = Section("model", BASELINES)


@lru_cache(8)
def written(recipe: Recipe) -> dict[str, Any]:
    """As in a config, but with each circuit file under the name of its copy in the study."""
    parts = {
        key: part and part.model_dump(mode="json", exclude_none=True, context="copied")
        for key, part in vars(recipe).items()
    }
    return parts | {"format": FORMAT}


def recipe_of(fit: Record, folder: Path, given: Any = None) -> Recipe:
    """An encoding from Python must be `given` again."""
    stored = fit.facts["recipe"]
    format = stored.get("format", 1)
    context = {"folder": folder, "format": format, "stored_in": format}
    training = TRAINING.single(stored["training"], context)
    if not (encoding := stored["encoding"]):
        return Recipe(None, _BASELINE.single(stored["model"], context), training)
    if encoding["name"] == "python" and given is None:
        raise InputError(
            f"`{encoding['label']}` came from Python, and no code is stored. Pass it again: "
            "`results.trial(encoding, seed=…)`."
        )
    encoding = ENCODING.single(circuit_file(encoding) if given is None else given, context)
    return Recipe(encoding, MODEL.single(stored["model"], context), training)


def model_of(recipe: Recipe, fit: Record) -> Model[Any]:
    """With the values that tuning chose."""
    facts = fit.facts
    task = task_of(facts["classes"])
    return build_model(recipe.changed(facts["tuned"]), facts["features"], task)
