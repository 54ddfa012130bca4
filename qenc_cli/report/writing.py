"""`qenc report`: find the studies, and write each one's report from what is stored."""

import io
import json
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import matplotlib

from qenc_cli.compare.answer import answer_from
from qenc_cli.compare.comparison import Comparison, comparisons_of
from qenc_cli.compare.study import Study
from qenc_cli.errors import InputError
from qenc_cli.report import formats, recommendation
from qenc_cli.report.document import Document, Figure, Section, Table
from qenc_cli.report.findings import Findings
from qenc_cli.report.plots.lettering import Lettering
from qenc_cli.report.plots.style import SETTINGS
from qenc_cli.report.sections import (
    analysis,
    answer,
    circuits,
    controls,
    cost,
    hardware,
    method,
    noise,
    ranking,
    regions,
    robustness,
    scores,
    search,
    settings,
    sweeps,
    training,
)
from qenc_cli.results.snapshot import Results
from qenc_cli.store.folder import ANSWER, MANIFEST

_PARTS = ("study", "search", "analysis")
_DETAILS = (
    ranking,
    controls,
    sweeps,
    noise,
    hardware,
    robustness,
    training,
    cost,
    regions,
    circuits,
    method,
)
_DPI = 200


def studies(directory: Path) -> list[Path]:
    if (directory / MANIFEST).exists():
        return [directory]
    folders = [path.parent for path in sorted(directory.glob(f"*/{MANIFEST}"))]
    if not (folders := [path for path in folders if path.name != "reference"]):
        raise InputError(
            f"{directory} holds no study. Make one first, such as with `qenc run mnist36`."
        )
    return folders


def _sections(results: Results, part: str, comparisons: list[Comparison]) -> list[Section]:
    if part != "study":
        return [(search if part == "search" else analysis).section(results)]
    if not comparisons:
        return [Section("Answer", list(recommendation.state(Study(results))), is_answer=True)]
    findings = Findings(comparisons[0].study, comparisons)
    opening = [answer.section(findings), settings.section(findings), scores.section(findings.study)]
    return [*opening, *(details.section(findings) for details in _DETAILS)]


def _comparisons(results: Results, setting: str | None = None) -> list[Comparison]:
    if "study" in results.manifest:
        return comparisons_of(Study(results, setting))
    if setting:
        raise InputError(f"`--setting` needs the results of `qenc run`; {results.path} has none.")
    return []


def compose(results: Results, comparisons: list[Comparison] | None = None) -> Document:
    """The report's contents. No figure is drawn yet."""
    comparisons = comparisons or _comparisons(results)
    parts = [part for part in _PARTS if part in results.manifest]
    facts = results.manifest[parts[0]]
    document = Document(facts["title"])
    for part in parts:
        for section in _sections(results, part, comparisons):
            document.add(section)
        if results.manifest[part]["features"] != facts["features"]:
            note = f"This is from another config, {part}.yaml, with other data or preparation."
            document.sections[-1].blocks.insert(0, note)
    if facts["about"] and document.sections:
        document.sections[0].blocks.append(facts["about"])
    return document


def _rendered(canvas: Any) -> tuple[dict[str, bytes], float]:
    files = {}
    is_laid_out = canvas.get_layout_engine() is not None
    for kind, metadata in (("png", {"Software": None}), ("pdf", {"CreationDate": None})):
        buffer = io.BytesIO()
        canvas.savefig(
            buffer,
            format=kind,
            dpi=_DPI,
            metadata=metadata,
            bbox_inches=None if is_laid_out else "tight",
        )
        files[kind] = buffer.getvalue()
        # The layout is settled, and working it out is half the time of drawing.
        canvas.set_layout_engine(None)
    return files, int.from_bytes(files["png"][16:20]) / _DPI


def write(results: Results, setting: str | None = None) -> Document:
    """Write `report/` and, for a study with scores, `answer.json`.

    `setting` names the setting of the data that leads the report, by default the first.
    """
    comparisons = _comparisons(results, setting)
    document = compose(results, comparisons)
    images = {}
    files: dict[str, str | bytes] = {}
    lettering = Lettering()
    with (
        matplotlib.rc_context(SETTINGS),
        warnings.catch_warnings(action="ignore", category=UserWarning),
    ):
        for section in document.sections:
            for index, figure in enumerate(section.blocks):
                if not isinstance(figure, Figure):
                    continue
                canvas = figure.draw()
                key = lettering.mend(canvas)
                section.blocks[index] = replace(figure, caption=figure.caption + key)
                rendered, inches = _rendered(canvas)
                images[figure.name] = rendered["png"], inches
                files |= {f"figures/{figure.name}.{kind}": data for kind, data in rendered.items()}
    is_current = results.is_current()
    if document.sections and not is_current:
        note = "This report is out of date: the folder's results have changed since they were read."
        document.sections[0].blocks.insert(0, note)
    tables = [block for block in document.blocks if isinstance(block, Table)]
    versions = ", ".join(
        f"{name} {version}" for name, version in results.manifest["versions"].items()
    )
    texts = {f"tables/{table.name}.tex": formats.latex(table) for table in tables}
    texts["tables.tex"] = formats.latex_document(tables)
    texts["report.md"] = formats.markdown(document)
    texts["index.html"] = formats.html(document, images, f"Computed with {versions}.")
    named = {f"report/{name}": contents for name, contents in (files | texts).items()}
    # A program could not tell that an answer is out of date, as a reader of the page is told.
    if comparisons and is_current:
        named[ANSWER] = json.dumps(answer_from(comparisons), indent=1, ensure_ascii=False) + "\n"
    results.folder.require_free(*named)
    for name, contents in named.items():
        results.folder.write(name, contents)
    results.folder.remove_others("report", set(named))
    return document
