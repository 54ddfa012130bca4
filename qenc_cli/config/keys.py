"""Settings as what determines a result: no labels, and files by their contents."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qenc_cli.config.base import CircuitSource, Settings

# Raise this with any change that alters every fit or score; stored ones are then not reused.
METHOD = 1
# Raise this when circuits would get other qubits or routes on a chip. Fits and counts then stay,
# and simulated scores are made again under new keys.
PLACEMENT = 2
# Raise this when some circuit file would be read otherwise.
_CIRCUIT_READING = 2


def nested(value: Any) -> Iterator[Any]:
    """A setting, and all that lies within it."""
    yield value
    parts = value.options().values() if isinstance(value, Settings) else value
    for part in parts if isinstance(value, Settings | list | tuple) else ():
        yield from nested(part)


def identity(value: Any) -> Any:
    """What a record's key is the hash of, as plain JSON values."""
    if isinstance(value, Settings):
        return [getattr(value, "name", None), identity(value.keyed_options())]
    if isinstance(value, CircuitSource):
        return [value.digest, _CIRCUIT_READING]
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, dict):
        return {key: identity(part) for key, part in value.items()}
    return [identity(part) for part in value] if isinstance(value, list | tuple) else value
