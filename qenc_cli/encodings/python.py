"""An encoding handed over from Python."""

from qenc_cli.config.encodings import FromPython
from qenc_cli.encodings.base import Encoding


def build(settings: FromPython, features: int) -> Encoding:
    return settings.given if isinstance(settings.given, Encoding) else Encoding(settings.given)
