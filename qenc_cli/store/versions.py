"""The library versions that records were computed with."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import version
from typing import Any

from qenc_cli.version import __version__

Versions = Mapping[str, Any]
_PACKAGES = (
    "numba",
    "numpy",
    "qiskit",
    "qiskit-aer",
    "qiskit-ibm-runtime",
    "scikit-learn",
    "scipy",
)
UNKNOWN: Versions = dict.fromkeys(("qenc", *_PACKAGES), "unknown")
_AND = " and "


@cache
def installed() -> Versions:
    return {"qenc": __version__} | {package: version(package) for package in _PACKAGES}


def merged(several: Iterable[Versions]) -> dict[str, Any]:
    """A package that came in several versions gets them all: `2.4.6 and 2.5.0`."""
    by_package: dict[str, set[Any]] = defaultdict(set)
    for versions in several:
        for package, value in versions.items():
            by_package[package].update(value.split(_AND) if isinstance(value, str) else [value])
    return {
        package: _AND.join(sorted(map(str, values))) if len(values) > 1 else values.pop()
        for package, values in by_package.items()
    }
