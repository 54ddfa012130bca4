"""The two failures that users see as a message instead of a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The config, data or circuit cannot be used as given. The command exits with 2."""


class RunError(RuntimeError):
    """Work that was rightly asked for did not finish. The command exits with 1."""


def suggest(given: object, known: Iterable[object]) -> str:
    """The cure for an unknown name: the nearest known one, or else the choices."""
    names = {str(name).lower(): str(name) for name in known}
    if close := get_close_matches(str(given).lower(), names, n=1):
        return f"Did you mean `{names[close[0]]}`?"
    shown = list(names.values())
    return f"Choose from: {', '.join(shown[:25])}{', …' if len(shown) > 25 else ''}."
