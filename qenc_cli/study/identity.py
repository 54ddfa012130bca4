"""Settings as what determines a result: no labels, and files by their contents."""

from collections.abc import Iterator
from typing import Any

from qenc_cli.config.base import CircuitSource, Settings

# Raise this with any change that alters a fit or a score; stored ones are then not reused.
METHOD = 1


def nested(value: Any) -> Iterator[Any]:
    """A setting, and all that lies within it."""
    yield value
    parts = value.options().values() if isinstance(value, Settings) else value
    for part in parts if isinstance(value, Settings | list | tuple) else ():
        yield from nested(part)


def essence(value: Any) -> Any:
    if isinstance(value, Settings):
        return [getattr(value, "name", None), essence(value.options())]
    if isinstance(value, CircuitSource):
        return value.digest
    if isinstance(value, dict):
        return {key: essence(part) for key, part in value.items()}
    return [essence(part) for part in value] if isinstance(value, list | tuple) else value
