"""What all settings share."""

import hashlib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    SerializationInfo,
    ValidationInfo,
)

from qenc_cli.errors import InputError
from qenc_cli.version import FORMAT

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries `configs` and `data` inside the package; a checkout has them beside it.
BUNDLED = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent

MAX_CIRCUIT_BYTES = 5_000_000
Place = tuple[str | int, ...]


class ConfigError(InputError):
    """A fault at `place`, a path of keys and list positions."""

    def __init__(self, place: Place, message: str) -> None:
        super().__init__(message)
        self.place = place


def _existing(path: Path, info: ValidationInfo) -> Path:
    resolved = Path((info.context or {}).get("folder", "."), path.expanduser()).resolve()
    if not resolved.exists():
        raise ValueError(f"there is no file `{resolved}`. Paths are relative to the config file.")
    return resolved


@dataclass(frozen=True)
class CircuitSource:
    """Read once, so that a later edit cannot mix into a run, and workers need no shared disk."""

    path: Path
    contents: bytes = field(repr=False)
    # Of the study that stored a model on it, which must go on being read as it was then.
    format: int = FORMAT

    def __str__(self) -> str:
        return str(self.path)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.contents).hexdigest()

    @property
    def copy_name(self) -> str:
        """Where a study's folder keeps it."""
        return f"circuits/{self.digest[:16]}{self.path.suffix}"


def _read_circuit(given: Any, info: ValidationInfo) -> CircuitSource:
    path = _existing(Path(str(given)), info)
    if not path.is_file() or path.stat().st_size > MAX_CIRCUIT_BYTES:
        raise ValueError(f"`{path}` must be a file of at most {MAX_CIRCUIT_BYTES:,} bytes.")
    return CircuitSource(path, path.read_bytes(), (info.context or {}).get("stored_in", FORMAT))


def _circuit_path(source: CircuitSource, info: SerializationInfo) -> str:
    return source.copy_name if info.context == "copied" else str(source)


File = Annotated[Path, AfterValidator(_existing)]
Circuit = Annotated[
    CircuitSource, PlainValidator(_read_circuit, Path), PlainSerializer(_circuit_path, str)
]
Count = Annotated[int, Field(ge=1)]
Repeats = Annotated[int, Field(ge=1, le=1000)]
Positive = Annotated[float, Field(gt=0)]
Penalty = Annotated[float, Field(ge=0)] | Literal["auto"]
Index = Annotated[int, Field(ge=0)]
Shots = Annotated[int, Field(ge=1, le=10**12)] | Literal["exact"]
Seeds = (
    Annotated[int, Field(ge=1, le=10**6)]
    | Annotated[tuple[Annotated[int, Field(ge=0, lt=2**32)], ...], Field(min_length=1)]
)
Entanglement = (
    Literal["none", "linear", "reverse_linear", "pairwise", "circular", "sca", "full"]
    | tuple[tuple[Index, Index], ...]
)


def option(default: Any, meaning: str) -> Any:
    return Field(default, description=meaning)


@dataclass(frozen=True)
class Added:
    """Marks an option that came with `format`, and the value that says what qenc did `before`.

    At that value it is left out of records' keys, so that adding it orphans no stored result. A
    config or model that was stored in an earlier format gets that value, whatever the default.
    """

    format: int
    before: Any


class Settings(BaseModel):
    """One value for each option: lists have been swept by the time this exists."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
    )

    def options(self) -> dict[str, Any]:
        """The values that bear on results, and can be swept."""
        return {key: value for key, value in self if key not in ("name", "label")}

    @classmethod
    @cache
    def added(cls) -> dict[str, Added]:
        fields = cls.model_fields.items()
        return {key: mark for key, f in fields for mark in f.metadata if isinstance(mark, Added)}

    @classmethod
    def defaults_of(cls, format: int) -> dict[str, Any]:
        """The options whose default was another in that format."""
        return {
            key: mark.before
            for key, mark in cls.added().items()
            if mark.format > format and mark.before != cls.model_fields[key].default
        }

    def keyed_options(self) -> dict[str, Any]:
        """The options that a record's key rests on."""
        added = self.added()
        options = self.options().items()
        return {key: v for key, v in options if key not in added or v != added[key].before}

    def changed(self, **values: Any) -> Self:
        """A copy with those of `values` that are options here."""
        known = type(self).model_fields
        return self.model_copy(update={key: values[key] for key in values if key in known})


class Named(Settings):
    name: str
    label: str | None = option(None, "what tables show, by default the name")

    @property
    def title(self) -> str:
        return self.label or self.name


def seed_list(seeds: int | tuple[int, ...]) -> list[int]:
    return list(range(seeds) if isinstance(seeds, int) else dict.fromkeys(seeds))
