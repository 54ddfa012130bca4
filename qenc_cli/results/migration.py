"""Records of earlier formats, as today's code reads them."""

from pathlib import Path
from typing import Any

from qenc_cli.config import yaml_file
from qenc_cli.datasets.schema import MISSING, Column, Schema
from qenc_cli.store.records import Record


def schema_of(preparation: Record, folder: Path, dataset: str) -> Schema:
    facts = preparation.facts
    if "schema" in facts:
        return Schema.from_json(facts["schema"])
    # Format 1 kept names and categories here, and the rest only in the study's config.
    settings = _data_file(folder / "config.yaml", dataset)
    columns = [
        Column(name, "category", categories)
        if (categories := facts["categories"].get(str(index)))
        else Column(name, decimal=settings.get("decimal", "."))
        for index, name in enumerate(facts["columns"])
    ]
    return Schema(columns, settings.get("missing", MISSING))


def _data_file(config: Path, dataset: str) -> dict[str, Any]:
    entries = yaml_file.read(config)[0]["dataset"] if config.is_file() else []
    for entry in entries if isinstance(entries, list) else [entries]:
        if "path" in entry and entry.get("name", Path(entry["path"]).name.split(".")[0]) == dataset:
            return entry
    return {}
