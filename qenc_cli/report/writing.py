"""`qenc report`: find the studies, and write each one's report from what is stored."""

import json
from collections.abc import Callable
from pathlib import Path

from joblib import cpu_count

from qenc_cli.compare.answer import answer_from
from qenc_cli.compare.comparison import Comparison, comparisons_of
from qenc_cli.compare.study import Study
from qenc_cli.errors import InputError
from qenc_cli.report import formats, recommendation
from qenc_cli.report.document import Document, Section, Table
from qenc_cli.report.findings import Findings
from qenc_cli.report.gallery import Gallery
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
# Is told of each section as it is made, and returns it as it is to stand.
_Editor = Callable[[Section], Section]


def studies(directory: Path) -> list[Path]:
    if (directory / MANIFEST).exists():
        return [directory]
    folders = [path.parent for path in sorted(directory.glob(f"*/{MANIFEST}"))]
    if not (folders := [path for path in folders if path.name != "reference"]):
        raise InputError(
            f"{directory} holds no study. Make one first, such as with `qenc run mnist36`."
        )
    return folders


def _sections(
    results: Results, part: str, comparisons: list[Comparison], edit: _Editor
) -> list[Section]:
    if part != "study":
        return [edit((search if part == "search" else analysis).section(results))]
    if not comparisons:
        return [Section("Answer", list(recommendation.state(Study(results))), is_answer=True)]
    findings = Findings(comparisons[0].study, comparisons)
    # These come first, so that their figures are saved while the other settings are ranked.
    details = [edit(module.section(findings)) for module in _DETAILS]
    opening = [answer.section(findings), settings.section(findings), scores.section(findings.study)]
    return [*map(edit, opening), *details]


def _comparisons(results: Results, setting: str | None = None) -> list[Comparison]:
    if "study" in results.manifest:
        return comparisons_of(Study(results, setting))
    if setting:
        raise InputError(f"`--setting` needs the results of `qenc run`; {results.path} has none.")
    return []


def compose(
    results: Results,
    comparisons: list[Comparison] | None = None,
    edit: _Editor = lambda section: section,
) -> Document:
    """The report's contents. Unless `edit` does so, no figure is drawn."""
    comparisons = comparisons or _comparisons(results)
    parts = [part for part in _PARTS if part in results.manifest]
    facts = results.manifest[parts[0]]
    document = Document(facts["title"])
    for part in parts:
        for section in _sections(results, part, comparisons, edit):
            document.add(section)
        if results.manifest[part]["features"] != facts["features"]:
            note = f"This is from another config, {part}.yaml, with other data or preparation."
            document.sections[-1].blocks.insert(0, note)
    if facts["about"] and document.sections:
        document.sections[0].blocks.append(facts["about"])
    return document


def write(results: Results, setting: str | None = None, jobs: int | None = None) -> Document:
    """Write `report/` and, for a study with scores, `answer.json`.

    `setting` names the setting of the data that leads the report, by default the first.
    """
    with Gallery(jobs or cpu_count()) as gallery:
        comparisons = _comparisons(results, setting)
        document = compose(results, comparisons, gallery.add)
        for_programs = comparisons and answer_from(comparisons)
        figures = gallery.finish()
    images = {name: (saved.files["png"], saved.inches_wide) for name, saved in figures.items()}
    files: dict[str, str | bytes] = {
        f"figures/{name}.{suffix}": contents
        for name, saved in figures.items()
        for suffix, contents in saved.files.items()
    }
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
    if for_programs and is_current:
        named[ANSWER] = json.dumps(for_programs, indent=1, ensure_ascii=False) + "\n"
    results.folder.require_free(*named)
    for name, contents in named.items():
        results.folder.write(name, contents)
    results.folder.remove_others("report", set(named))
    return document
