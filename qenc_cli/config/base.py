"""What all settings share."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo

from qenc_cli.errors import InputError

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries `configs` and `data` inside the package; a checkout has them beside it.
BUNDLED = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent

Place = tuple[str | int, ...]


class ConfigError(InputError):
    """A fault at `place`, a path of keys and list positions."""

    def __init__(self, place: Place, message: str) -> None:
        super().__init__(message)
        self.place = place


def _existing(path: Path, info: ValidationInfo) -> Path:
    found = Path((info.context or {}).get("folder", "."), path.expanduser()).resolve()
    if not found.exists():
        raise ValueError(f"there is no file `{found}`. Paths are relative to the config file.")
    return found


File = Annotated[Path, AfterValidator(_existing)]
Count = Annotated[int, Field(ge=1)]
Repeats = Annotated[int, Field(ge=1, le=1000)]
Positive = Annotated[float, Field(gt=0)]
Index = Annotated[int, Field(ge=0)]
Shots = Annotated[int, Field(ge=1, le=10**12)] | Literal["exact"]
Seeds = (
    Annotated[int, Field(ge=1, le=10**6)]
    | Annotated[tuple[Annotated[int, Field(ge=0, lt=2**32)], ...], Field(min_length=1)]
)
Entanglement = Literal["none", "linear", "circular", "full"] | tuple[tuple[Index, Index], ...]


def option(default: Any, meaning: str) -> Any:
    return Field(default, description=meaning)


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

    def changed(self, **values: Any) -> Any:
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
