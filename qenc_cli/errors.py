"""The two failures that users see as a message instead of a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The config, data or circuit cannot be used as given. A command then exits with 2.

    Example:
        >>> import qenc_cli
        >>> try:
        ...     qenc_cli.statevectors("angle", [0.1, 0.2])
        ... except qenc_cli.InputError as error:
        ...     print(error)
        `X` must have shape (rows, features), but has shape (2,).
    """


class RunError(RuntimeError):
    """The input was valid, but the work did not finish. A command then exits with 1.

    If only some fits or scores of a study failed, the error's `results` holds the others.

    Example:
        >>> import qenc_cli
        >>> try:
        ...     results = qenc_cli.run({"dataset": "iris", "encoding": "angle", "seeds": 1})
        ... except qenc_cli.RunError as error:
        ...     results = getattr(error, "results", None)
    """


def suggest(given: object, known: Iterable[object]) -> str:
    """The cure for an unknown name: the nearest known one, or else the choices."""
    names = {str(name).lower(): str(name) for name in known}
    if close := get_close_matches(str(given).lower(), names, n=1):
        return f"Did you mean `{names[close[0]]}`?"
    shown = list(names.values())
    return f"Choose from: {', '.join(shown[:25])}{', …' if len(shown) > 25 else ''}."
