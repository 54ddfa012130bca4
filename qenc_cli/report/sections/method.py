"""The data, the tuning and the devices behind the results."""

from collections.abc import Iterator

from qenc_cli.compare.study import Study
from qenc_cli.models.limits import baseline_rows
from qenc_cli.report.document import Section
from qenc_cli.report.findings import MOST_DETAILED, Findings
from qenc_cli.report.words import counted, joined, sentences


def section(findings: Findings) -> Section:
    study = findings.study
    return Section("Method", [*_data(study), *_tuning(study), *_devices(study)])


def _data(study: Study) -> Iterator[str]:
    datasets = study.facts["datasets"]
    for data in list({data["name"]: data for data in datasets}.values())[:MOST_DETAILED]:
        is_swept = sum(other["name"] == data["name"] for other in datasets) > 1
        labels = f"of {len(data['classes'])} classes" if data["classes"] else "for regression"
        sizes = (
            f"{sum(data['train']):,} training and {sum(data['test']):,} test rows {labels}, with "
        )
        test = "a fixed test set" if data["fixed_test"] else "a different split for each seed"
        yield sentences(f"{data['name']}: {'' if is_swept else sizes}{test}.", *data["notes"])
        if sum(data["train"]) > (most := baseline_rows(data["features"])):
            yield f"Baselines on all {data['features']:,} columns train on {most:,} of its rows."
    yield from study.facts.get("notes", [])
    if study.is_regression:
        yield (
            "R² is the share of the label's variance that a model explains: 1 is perfect, and 0 is "
            "as good as guessing the mean. The answer computes it over the rows of all seeds "
            "together. The tables under Scores compute it for each seed separately."
        )
    if study.metric == "balanced_accuracy":
        yield "The classes are uneven, so the ranking uses balanced accuracy."


def _tuning(study: Study) -> Iterator[str]:
    if not (tune := study.facts["tune"]):
        yield (
            "Nothing was tuned. A ranking can change with each encoding's bandwidth, which "
            "`tune: true` would choose by cross-validation."
        )
        return
    yield (
        f"Every model and baseline tried at most {counted(tune['budget'], 'candidate')}, by "
        f"{tune['folds']}-fold cross-validation inside each training split on the ideal "
        "simulator. Each seed is tuned separately, and a contender's score covers all its seeds. "
        "The answer's tuned values, features and circuit sizes are those of the seed whose values "
        "are the most common."
    )
    if len(untuned := study.scores.contender[study.scores.tuned.isna()].unique()):
        yield f"There was nothing to tune for {joined(untuned)}."


def _devices(study: Study) -> Iterator[str]:
    facts = study.facts
    places = list(dict.fromkeys(training["scenario"] for training in facts["training"]))
    if places != ["ideal"]:
        yield f"Training ran in {joined(places)}."
    if "job_ids" in study.scores and study.scores.job_ids.notna().any():
        jobs = study.scores.job_ids.dropna().str.split().explode().unique()
        seconds = study.scores.qpu_seconds[study.scores.job_ids.notna()]
        if seconds.isna().any():
            yield f"The hardware scores are from the jobs {joined(jobs)}."
        else:
            yield (
                f"The hardware scores took {seconds.sum():,.0f} QPU seconds, in the jobs "
                f"{joined(jobs)}."
            )
    dates = [f"{name} on {details['date'][:10]}" for name, details in facts["calibrations"].items()]
    if dates:
        yield f"Calibrations: {joined(dates)}."
