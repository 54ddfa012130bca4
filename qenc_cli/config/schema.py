"""The config's JSON schema, for editors."""

from collections.abc import Mapping

from qenc_cli.config.base import Settings
from qenc_cli.config.describe import Schema, properties
from qenc_cli.config.models import Tune
from qenc_cli.config.scenarios import Chip
from qenc_cli.config.study import SECTIONS, General
from qenc_cli.config.sweeps import Section


def _sweepable(schema: Schema) -> Schema:
    notes: Schema = {key: schema[key] for key in ("description", "default") if key in schema}
    return {**notes, "anyOf": [schema, {"type": "array", "items": schema, "minItems": 1}]}


def _mapping(settings: type[Settings], **narrowed: Schema) -> Schema:
    options = properties(settings) | narrowed
    return {
        "type": "object",
        "description": settings.__doc__ or "",
        "properties": {key: _sweepable(schema) for key, schema in options.items()},
        "required": [key for key, field in settings.model_fields.items() if field.is_required()],
        "additionalProperties": False,
    }


def _section(section: Section) -> Schema:
    if not isinstance(section.kinds, Mapping):
        bare = [properties(section.kinds)[section.bare]] if section.bare else []
        return _sweepable({"anyOf": [*bare, _mapping(section.kinds)]})
    kinds: list[tuple[Schema, type[Settings]]] = [
        ({"const": name}, settings) for name, settings in section.kinds.items()
    ]
    if section.key == "device":
        kinds.append(({"type": "string", "pattern": "^(fake_|ibm_|backend$)"}, Chip))
    forms = [form for name, settings in kinds for form in (name, _mapping(settings, name=name))]
    if section.by_key:
        forms.append(_mapping(section.by_key[1]))
    return _sweepable({"anyOf": forms})


def json_schema() -> Schema:
    tune = {"type": "object", "properties": properties(Tune), "additionalProperties": False}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "A qenc config",
        "type": "object",
        "required": ["dataset"],
        "additionalProperties": False,
        "properties": {
            **{key: _section(section) for key, section in SECTIONS.items()},
            "tune": {"description": Tune.__doc__, "anyOf": [{"type": "boolean"}, tune]},
            **properties(General),
        },
    }
