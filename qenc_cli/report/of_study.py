"""The sections that report `qenc run`."""

from collections.abc import Callable, Iterable, Iterator

from qenc_cli.compare.study import Study
from qenc_cli.models.limits import baseline_rows
from qenc_cli.report import comparison_tables, resources, robustness, score_tables, verdict
from qenc_cli.report.comparisons import Comparison
from qenc_cli.report.document import Block, Document
from qenc_cli.report.plots import curves, exhibits, scores
from qenc_cli.report.words import counted, joined
from qenc_cli.results.snapshot import Results

# Past this many settings of the data, each gets a row in a table, and only the first its figures.
_MOST_DETAILED = 3


def add(document: Document, results: Results) -> None:
    study = Study(results)
    if study.scores.empty:
        document.add("Answer", verdict.state(study))
        return
    comparisons = [
        Comparison(study, name) for name, rows in study.contexts.items() if len(study.leading(rows))
    ]
    is_few = len(comparisons) <= _MOST_DETAILED
    detailed = {
        (f"-{at + 1}" if at else ""): one
        for at, one in enumerate(comparisons if is_few else comparisons[:1])
    }
    answer = (
        [line for one in comparisons for line in verdict.of_one(one)]
        if is_few
        else [verdict.of_many(comparisons)]
    )
    if not is_few and len(study.cells) > 1:
        answer += verdict.of_one(comparisons[0])
    main = [score_tables.main(study, split) for split in study.splits]
    is_race = not is_few and len(study.encodings) > 1
    summary = list(comparison_tables.winners(comparisons)) if is_race else []
    if is_few and len(study.facts["models"]) > 1:
        summary = [comparison_tables.summary(one, suffix) for suffix, one in detailed.items()]
    document.add(
        "Answer", [*verdict.state(study), *answer, *summary, main[0], score_tables.baselines(study)]
    )
    document.add("Ranking", _each(detailed, _ranking))
    document.add("Sweeps", curves.sweeps(study))
    document.add("Noise", [*_each(detailed, _noise), *robustness.tables(study)])
    document.add(
        "Training", [*score_tables.beside_published(study), *main[1:], *curves.epochs(study)]
    )
    document.add(
        "Cost", [*resources.tables(study), *resources.losses(study), *_each(detailed, scores.cost)]
    )
    document.add("Decision regions", exhibits.regions(study))
    document.add("Circuits", exhibits.circuits(study))
    document.add("Details", [*_each(detailed, _details), *_method(study)])


def _each(
    comparisons: dict[str, Comparison], blocks: Callable[[Comparison, str], Iterable[Block]]
) -> list[Block]:
    return [
        block for suffix, comparison in comparisons.items() for block in blocks(comparison, suffix)
    ]


def _ranking(comparison: Comparison, suffix: str) -> Iterator[Block]:
    yield from scores.grid(comparison, suffix)
    yield scores.ranking(comparison, suffix)
    yield comparison_tables.ranking(comparison, suffix)


def _noise(comparison: Comparison, suffix: str) -> Iterator[Block]:
    where = f" ({comparison.name})" if comparison.name else ""
    yield from scores.scenarios(comparison, suffix)
    yield comparison_tables.effects(
        comparison, f"noise{suffix}", f"Against ideal{where}", comparison.noise
    )
    yield comparison_tables.effects(
        comparison, f"decoupling{suffix}", f"With DD against without{where}", comparison.decoupling
    )


def _details(comparison: Comparison, suffix: str) -> Iterator[Block]:
    yield from comparison_tables.confusion(comparison, suffix)
    yield comparison_tables.pairs(comparison, suffix)


def _method(study: Study) -> Iterator[str]:
    facts = study.facts
    for data in list({one["name"]: one for one in facts["datasets"]}.values())[:_MOST_DETAILED]:
        is_swept = sum(one["name"] == data["name"] for one in facts["datasets"]) > 1
        sizes = (
            f"{sum(data['train']):,} training and {sum(data['test']):,} test rows of "
            f"{len(data['classes'])} classes"
        )
        test = (
            "its own fixed test set"
            if data["fixed_test"]
            else "a new stratified split for each seed"
        )
        yield " ".join(
            [
                f"{data['name']}: {(f'{sizes}, with ' if not is_swept else '')}{test}.",
                *data["notes"],
            ]
        )
        if sum(data["train"]) > (most := baseline_rows(data["features"])):
            yield f"Baselines on all {data['features']:,} columns train on {most:,} of its rows."
    yield from facts.get("notes", [])
    if study.metric != "accuracy":
        yield "The classes are uneven, so the ranking uses balanced accuracy."
    if tune := facts["tune"]:
        yield (
            f"Every model and baseline tried at most {counted(tune['budget'], 'candidate')}, by "
            f"{tune['folds']}-fold cross-validation inside each training split on the ideal "
            "simulator."
        )
    else:
        yield (
            "Nothing was tuned. A ranking can change with each encoding's bandwidth: `tune: "
            "true` chooses it."
        )
    if tune and len(untuned := study.scores.contender[study.scores.tuned.isna()].unique()):
        yield f"No candidate bore on {joined(untuned)}, which therefore went untuned."
    if (places := list(dict.fromkeys(one["scenario"] for one in facts["training"]))) != ["ideal"]:
        yield f"Training ran in {joined(places)}."
    if "job_ids" in study.scores and len(
        jobs := study.scores.job_ids.dropna().str.split().explode().unique()
    ):
        yield (
            f"The hardware scores took {study.scores.qpu_seconds.sum():,.0f} QPU seconds, in the "
            f"jobs {joined(jobs)}."
        )
    if dates := [f"{name} on {one['date'][:10]}" for name, one in facts["calibrations"].items()]:
        yield f"Calibrations: {joined(dates)}."
