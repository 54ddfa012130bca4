"""From what a config says under one key to a list of single settings."""

import reprlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import product
from math import prod
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError

from qenc_cli.config.base import ConfigError, Place, Settings
from qenc_cli.config.describe import choices, expected, properties
from qenc_cli.errors import suggest
from qenc_cli.version import FORMAT

MAX_VARIANTS = 10_000
_OF_TRAINING = ("epochs", "learning_rate", "optimizer", "loss", "batch_size", "class_weight")
Context = Mapping[str, Any] | None


def _declared_depth(annotation: Any) -> int:
    inner = max(map(_declared_depth, get_args(annotation)), default=0)
    return inner + (get_origin(annotation) is tuple)


def _depth(value: Any) -> int:
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list | tuple) else 0


def _accepts(annotation: Any, kind: Any) -> bool:
    return annotation is kind or any(_accepts(part, kind) for part in get_args(annotation))


def _alternatives(annotation: Any, value: Any, place: Place) -> list[Any]:
    """A list is a sweep unless it is nested exactly as deep as the field's own lists."""
    declared = _declared_depth(annotation)
    depth = _depth(value)
    if depth and not value and not declared:
        raise ConfigError(place, f"`{dotted(place)}` must list at least one value, but is empty.")
    return list(value) if depth not in (0, declared) and value else [value]


def dotted(place: Place) -> str:
    return ".".join(step for step in place if isinstance(step, str))


def check_keys(known: Any, given: Mapping[Any, Any], place: Place, owner: str) -> None:
    for key in given:
        if key not in known:
            cure = "It belongs under `training`." if key in _OF_TRAINING else suggest(key, known)
            raise ConfigError((*place, key), f"`{key}` is not a key of {owner}. {cure}")


def validate(
    settings: type[BaseModel], raw: Mapping[str, Any], place: Place, context: Context
) -> Any:
    fields = settings.model_fields
    values = {key: value for key, value in raw.items() if value is not None}
    try:
        for key, value in values.items():
            # pydantic would take true for 1.
            if isinstance(value, bool) and not _accepts(fields[key].annotation, bool):
                raise _wrong(settings, key, value, place)
        return settings.model_validate(values, context=context)
    except ValidationError as failure:
        errors = failure.errors()
        error = next((entry for entry in errors if entry["type"] == "value_error"), errors[0])
        key = str(error["loc"][0])
        if error["type"] == "value_error":
            message = f"`{dotted((*place, key))}`: {error['ctx']['error']}"
            raise ConfigError((*place, key), message) from None
        raise _wrong(settings, key, values.get(key), place) from None


def _wrong(settings: type[BaseModel], key: str, value: Any, place: Place) -> ConfigError:
    schema = properties(settings)[key]
    shown = "missing" if value is None else f"`{reprlib.repr(value).strip(chr(39))}`"
    message = f"`{dotted((*place, key))}` must be {expected(schema)}, but is {shown}."
    if isinstance(value, str) and (cure := suggest(value, choices(schema))).startswith("Did"):
        message += f" {cure}"
    elif meaning := schema.get("description"):
        message += f" About this key: {meaning}."
    return ConfigError((*place, key), message)


@dataclass(frozen=True)
class Section:
    """A key of the config, and how to tell which settings an entry under it means.

    `kinds` maps names to settings, or is the only kind; `by_key` picks a kind by a key's presence,
    and `by_name` knows names that no table lists. A bare value stands for the option `bare`.
    """

    key: str
    kinds: Mapping[str, type[Settings]] | type[Settings]
    bare: str | None = "name"
    by_key: tuple[str, type[Settings]] | None = None
    by_name: Callable[[str], type[Settings] | None] = field(default=lambda _: None)
    adopt: Callable[[Any], Settings | None] = field(default=lambda _: None)
    examples: tuple[str, ...] = ()

    def expand(self, raw: Any, context: Context = None) -> list[Any]:
        listed = isinstance(raw, list | tuple)
        if listed and not raw:
            raise ConfigError((self.key,), f"`{self.key}` must list at least one, but is empty.")
        variants: list[Settings] = []
        for index, entry in enumerate(raw if listed else [raw]):
            place: Place = (self.key, index) if listed else (self.key,)
            variants += self._entry(entry, place, context, MAX_VARIANTS - len(variants))
        return list(dict.fromkeys(variants))

    def single(self, raw: Any, context: Context = None) -> Any:
        variants = self.expand(raw, context)
        if len(variants) > 1:
            raise ConfigError((self.key,), f"`{self.key}` must be one here, but lists several.")
        return variants[0]

    def _entry(self, entry: Any, place: Place, context: Context, room: int) -> list[Settings]:
        if adopted := self.adopt(entry):
            return [adopted]
        if not isinstance(entry, Mapping):
            if self.bare is None:
                raise ConfigError(place, f"`{self.key}` must be a mapping, but is `{entry}`.")
            entry = {self.bare: "none" if entry is None else entry}
        if isinstance(names := entry.get("name"), list) and names:
            entries = [{**entry, "name": name} for name in names]
            return [
                variant
                for e in entries
                for variant in self._entry(e, place, context, room // len(names))
            ]
        settings = self._kind(entry, place)
        entry = {**settings.defaults_of((context or {}).get("format", FORMAT)), **entry}
        fields = settings.model_fields
        owner = f"`{self.key}`" if "name" not in entry else f"the {self.key} `{entry['name']}`"
        check_keys(fields, entry, place, owner)
        lists = [_alternatives(fields[key].annotation, entry[key], (*place, key)) for key in entry]
        if (count := prod(map(len, lists))) > room:
            raise ConfigError(
                place,
                f"`{self.key}` must have at most {MAX_VARIANTS:,} variants, but its lists "
                f"multiply to {count + MAX_VARIANTS - room:,}. Sweep fewer values.",
            )
        return [
            validate(settings, dict(zip(entry, values, strict=True)), place, context)
            for values in product(*lists)
        ]

    def _kind(self, entry: Mapping[str, Any], place: Place) -> type[Settings]:
        if not isinstance(self.kinds, Mapping):
            return self.kinds
        if self.by_key and self.by_key[0] in entry:
            return self.by_key[1]
        other = f" For a file of your own, write `{{{self.by_key[0]}: …}}`." if self.by_key else ""
        if "name" not in entry:
            raise ConfigError(place, f"`{self.key}` must have a `name`, but has none.{other}")
        name = str(entry["name"])
        if kind := self.kinds.get(name) or self.by_name(name):
            return kind
        cure = suggest(name, [*self.examples, *self.kinds])
        other = other if "." in name or not cure.startswith("Did") else ""
        raise ConfigError((*place, "name"), f"There is no {self.key} `{name}`. {cure}{other}")
