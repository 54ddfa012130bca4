"""Features → circuit parameters. Each encoding is a module with `build(settings, features)`."""

from dataclasses import replace
from functools import lru_cache
from importlib import import_module

from qenc_cli.config.base import Named
from qenc_cli.encodings.base import Encoding


def build(settings: Named, features: int) -> Encoding:
    file = getattr(settings, "file", None)
    # What comes from a file or from Python may have been edited since it was last built.
    cached = file is None and settings.name not in ("python", "hybrid")
    return (_cached if cached else _build)(settings, features)


def _build(settings: Named, features: int) -> Encoding:
    module = import_module(f"{__name__}.{settings.name}")
    return replace(module.build(settings, features), label=settings.title)


_cached = lru_cache(256)(_build)
