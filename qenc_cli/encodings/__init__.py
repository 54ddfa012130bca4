"""Features → circuit parameters. Each encoding is a module with `build(settings, features)`."""

from dataclasses import replace
from functools import lru_cache
from importlib import import_module

from qenc_cli.config.base import Named
from qenc_cli.encodings.base import Encoding


@lru_cache(256)
def build(settings: Named, features: int) -> Encoding:
    module = import_module(f"{__name__}.{settings.name}")
    return replace(module.build(settings, features), label=settings.title)
