"""Options in words, from their JSON schema: for error messages, `qenc list` and editors."""

from typing import Any

from pydantic import BaseModel

Schema = dict[str, Any]
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
_NOUNS = {
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "string": "text",
    "object": "a mapping",
}


def properties(settings: type[BaseModel]) -> dict[str, Schema]:
    """Each option's schema, with references written out."""
    whole = settings.model_json_schema()

    def inlined(part: Any) -> Any:
        if isinstance(part, list):
            return [inlined(item) for item in part]
        if not isinstance(part, dict):
            return part
        if "$ref" in part:
            return inlined(whole["$defs"][part["$ref"].rpartition("/")[2]])
        return {
            key: inlined(value)
            for key, value in part.items()
            if not (key == "title" and isinstance(value, str))
        }

    return {key: inlined(schema) for key, schema in whole["properties"].items()}


def choices(schema: Schema) -> list[Any]:
    nested = [choice for part in schema.get("anyOf", ()) for choice in choices(part)]
    return [*nested, *schema.get("enum", ()), *([schema["const"]] if "const" in schema else [])]


def expected(schema: Schema) -> str:
    if "anyOf" in schema:
        return " or ".join(expected(part) for part in schema["anyOf"] if part.get("type") != "null")
    if names := choices(schema):
        return " | ".join(map(str, names))
    if "prefixItems" in schema:
        return "a pair"
    if schema.get("type") == "array":
        least = f" of at least {schema['minItems']}" if schema.get("minItems", 0) > 1 else ""
        return f"a list{least} (each {expected(schema['items'])})"
    if "properties" in schema:
        return "{" + ", ".join(f"{key}: …" for key in schema["properties"]) + "}"
    if "pattern" in schema:
        return "a string of I, X, Y and Z"
    if schema.get("maxLength") == 1:
        return "one character"
    noun = "a path" if schema.get("format") == "path" else _NOUNS.get(schema.get("type", ""), "set")
    bounds = [f"{sign} {schema[key]:,}" for key, sign in _BOUNDS.items() if key in schema]
    return f"{noun} {' and '.join(bounds)}".strip()
