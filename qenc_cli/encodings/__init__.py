"""Features → circuit parameters. Each encoding is a module with `build(settings, features)`."""

from dataclasses import replace
from functools import lru_cache
from importlib import import_module

from qenc_cli.config.encoding_base import EncodingSettings, Scaled
from qenc_cli.config.encodings import CircuitFile
from qenc_cli.encodings.base import Encoding
from qenc_cli.encodings.file import feature_inputs
from qenc_cli.encodings.trainable import linear, rescaled
from qenc_cli.errors import InputError


@lru_cache(256)
def build(settings: EncodingSettings, features: int) -> Encoding:
    if settings.pca is not None:
        raise InputError(
            f"`pca` on `{settings.title}` works only for a study's own list of encodings. Here, "
            "reduce the features beforehand."
        )
    if isinstance(settings, Scaled) and settings.trainable:
        encoding = _trainable(settings, features)
    else:
        encoding = import_module(f"{__name__}.{settings.name}").build(settings, features)
    return replace(encoding, label=settings.title, needs_range=settings.needs_unit_range)


def _trainable(settings: Scaled, features: int) -> Encoding:
    if not settings.is_linear:
        return rescaled(build(settings.fixed, features), settings.penalty)
    if isinstance(settings, CircuitFile):
        n_fixed = len(feature_inputs(settings))
    else:
        n_fixed = settings.mapped_features
    return linear(build(settings.fixed, n_fixed), n_fixed, features, settings.penalty)
