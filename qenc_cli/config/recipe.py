"""All that says which model to fit."""

from dataclasses import dataclass, replace
from typing import Any

from qenc_cli.config.base import Settings
from qenc_cli.config.encoding_base import EncodingSettings
from qenc_cli.config.models import ModelSettings, Training

# Values for some options. Those of `OF_FEATURES` say how the data is prepared.
Candidate = dict[str, Any]
OF_FEATURES = ("pca", "select")


@dataclass(frozen=True)
class Recipe:
    """A baseline has no encoding."""

    encoding: EncodingSettings | None
    model: ModelSettings
    training: Training

    @property
    def is_trained(self) -> bool:
        """Whether the training loop fits its model or its encoding."""
        return self.model.is_trained or bool(self.encoding and self.encoding.is_learned)

    def _part(self, key: str) -> str | None:
        # A learned scale needs no tuned one.
        if key in OF_FEATURES or (key == "scale" and self.encoding and self.encoding.is_learned):
            return None
        if self.encoding and key in type(self.encoding).model_fields:
            return "encoding"
        if self.model.is_tunable(key):
            return "model"
        return "training" if self.is_trained and key in Training.model_fields else None

    def owner(self, key: str) -> Settings | None:
        """The settings that a tuned option belongs to."""
        part = self._part(key)
        return getattr(self, part) if part else None

    def changed(self, candidate: Candidate) -> "Recipe":
        recipe = self
        for key, value in candidate.items():
            if part := self._part(key):
                # A stored candidate has lists for tuples.
                plain = tuple(value) if isinstance(value, list) else value
                recipe = replace(recipe, **{part: getattr(recipe, part).changed(**{key: plain})})
        return recipe
