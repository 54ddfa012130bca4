"""Features → circuit parameters. Each encoding is a module with `build(settings, features)`."""

from dataclasses import replace
from functools import lru_cache
from importlib import import_module

from qenc_cli.config.encodings import EncodingSettings
from qenc_cli.encodings.base import Encoding
from qenc_cli.errors import InputError


@lru_cache(256)
def build(settings: EncodingSettings, features: int) -> Encoding:
    if settings.pca is not None:
        raise InputError(
            f"`pca` on `{settings.title}` works only for a study's own list of encodings. Here, "
            "reduce the features beforehand."
        )
    module = import_module(f"{__name__}.{settings.name}")
    encoding = module.build(settings, features)
    return replace(encoding, label=settings.title, needs_range=settings.needs_unit_range)
