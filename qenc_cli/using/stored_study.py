"""A finished study's config, read back from its folder, and the plan of one of its trials."""

from pathlib import Path
from typing import Any

from qenc_cli.config import yaml_file
from qenc_cli.config.building import build
from qenc_cli.config.data import FileData
from qenc_cli.config.migration import format_of, migrated
from qenc_cli.errors import InputError
from qenc_cli.results.snapshot import Results
from qenc_cli.study.plan.trials import TrialGroup
from qenc_cli.study.workspace import Options, Workspace


def listed(section: Any) -> list[Any]:
    return section if isinstance(section, list) else [] if section is None else [section]


def raw_config(results: Results) -> dict[str, Any]:
    """As it is written, since the files that it names may be gone."""
    path = results.folder.path / "config.yaml"
    raw = yaml_file.read(path)[0] if path.is_file() else None
    if not isinstance(raw, dict):
        raise InputError(f"{results.path} must have its config.yaml. Running again restores it.")
    return migrated(raw, path.parent) | {"format": format_of(raw)}


def file_settings(results: Results, dataset: str, path: Path) -> FileData:
    """How the study read the data set of this name, for reading `path` in the same way."""
    for entry in listed(raw_config(results).get("dataset")):
        if isinstance(entry, dict) and "path" in entry:
            stored = FileData.model_construct(path=Path(entry["path"]), name=entry.get("name"))
            if stored.title == dataset:
                keys = ("label", "groups", "header", "separator", "decimal", "text_encoding")
                layout = {key: entry.get(key) for key in (*keys, "sheet")}
                return FileData.model_construct(path=path).changed(**layout)
    return FileData.model_construct(path=path)


def planned(results: Results, trial: str) -> tuple[Workspace, TrialGroup]:
    """The group of the trial with this key. Its data must be as it was in the study."""
    fit = results.record(trial)
    title = results.matching({"trial": trial}).dataset.iloc[0]
    encoding = fit.facts["recipe"]["encoding"] or {}
    if encoding.get("name") == "python":
        raise InputError(
            f"`{encoding['label']}` came from Python, and no code is stored. Use it in Python: "
            "`results.trial(encoding, seed=…)`."
        )
    raw = raw_config(results) | {"scenario": "ideal", "reference": None}
    if "encoding" in raw:
        raw["encoding"] = [
            entry
            for entry in listed(raw["encoding"])
            if not (isinstance(entry, dict) and entry.get("name") == "python")
        ] or None
    folder = results.folder.path
    cure = "A stored trial, picked with `--where seed=…` too, needs no data."
    try:
        context = {"folder": folder, "format": raw["format"]}
        config = build(raw, folder.name, str(results.path / "config.yaml"), context)
    except InputError as error:
        cause = str(error).removesuffix(" Paths are relative to the config file.")
        raise InputError(
            f"To refit, the files of {results.path / 'config.yaml'} must be there, but {cause} "
            f"Correct the path in it. {cure}"
        ) from None
    workspace = Workspace(config, Options(folder), offline=True)
    hashes = {data["hash"] for data in results.manifest["study"]["datasets"]}
    sources = workspace.sources
    if not any(sources.keys(data)[0] in hashes for data in config.dataset if data.title == title):
        raise InputError(
            f"To refit, `{title}` must be the data that was studied, but it has changed since, or "
            f"is now read otherwise. Run the study again. {cure}"
        )
    for group in workspace.grid().groups:
        if group.fit_key(fit.facts["seed"]) == trial:
            return workspace, group
    raise InputError(
        f"To refit, {config.source} must describe the stored results, but it or a file that it "
        f"names has changed since. Run the study again. {cure}"
    )
