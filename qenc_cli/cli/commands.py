"""The commands and their arguments."""

import json
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from qenc_cli.cli import using
from qenc_cli.version import __version__

if TYPE_CHECKING:
    from qenc_cli.config.study import Config
    from qenc_cli.study.workspace import Options

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

Source = Annotated[str, Argument(metavar="CONFIG", help="A YAML file, or a bundled config's name.")]
Out = Annotated[
    Path | None, Option(metavar="DIR", help="The study's folder [default: results/NAME].")
]
Changes = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="KEY=VALUE",
        help="Change a config key, as in seeds=3 or training.epochs=10. Repeatable.",
    ),
]
Jobs = Annotated[int | None, Option(min=1, metavar="N", help="Cores to use [default: all].")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
Refresh = Annotated[
    bool, Option("--refresh", help="Choose the backend again, and fetch new calibrations.")
]


def _version(asked: bool) -> None:
    if asked:
        print(f"qenc {__version__}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool, Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Compare ways to put classical data on a quantum computer. Try: qenc run mnist36"""


def _load(source: str | Path, changes: list[str] | None) -> "Config":
    from qenc_cli.config.loading import load

    return load(source, changes or ())


@contextmanager
def _options(
    out: Path | None,
    jobs: int | None,
    scheduler: str | None,
    refresh: bool = False,
    yes: bool = False,
) -> Iterator["Options"]:
    from qenc_cli.cli.terminal import watching
    from qenc_cli.study.workspace import Options

    with watching(yes) as progress:
        yield Options(out, jobs, scheduler, refresh, progress)


@app.command()
def run(
    config: Source,
    out: Out = None,
    changes: Changes = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show what would run and what it would cost, and stop.")
    ] = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    yes: Annotated[bool, Option("--yes", help="Send jobs to IBM without asking.")] = False,
    refresh: Refresh = False,
) -> None:
    """Run or resume a config's study, and print its scores."""
    loaded = _load(config, changes)
    from qenc_cli.cli import outputs

    if dry_run:
        from qenc_cli.study.preview import preview

        with _options(out, jobs, scheduler, refresh) as options:
            plan = preview(loaded, options)
        return outputs.preview(plan)
    from qenc_cli.study.runner import Unfinished, run_study

    try:
        with _options(out, jobs, scheduler, refresh, yes) as options:
            results = run_study(loaded, options)
    except Unfinished as partial:
        outputs.study(partial.results)
        raise
    return outputs.study(results)


@app.command()
def report(
    directory: Annotated[
        Path, Argument(metavar="[DIR]", help="A study's folder, or a folder of studies.")
    ] = Path("results"),
    setting: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="In a sweep of the data, the setting that opens the report, as in pca=8 "
            "[default: the first].",
        ),
    ] = None,
) -> None:
    """Make a study's report: the answer, figures and tables."""
    from qenc_cli.cli import outputs

    outputs.reports(directory, setting=setting)


@app.command()
def compare(
    data: Annotated[
        Path,
        Argument(
            metavar="DATA",
            help="CSV, TSV, xlsx, Parquet, NPZ, a folder of images, or a built-in name.",
        ),
    ],
    label: Annotated[
        str | None,
        Option(metavar="COLUMN", help="The column to predict: a name, or a position from 0."),
    ] = None,
    qubits: Annotated[
        int | None,
        Option(min=1, metavar="N", help="The most qubits that an encoding may use [default: 6]."),
    ] = None,
    device: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The chip whose noise is simulated, or `ideal` [default: fake_boston].",
        ),
    ] = None,
    encoding: Annotated[
        list[str] | None, Option(metavar="NAME|FILE", help="Compare this encoding too. Repeatable.")
    ] = None,
    test: Annotated[Path | None, Option(metavar="FILE", help="A separate test file.")] = None,
    groups: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="A column such as a patient id. Rows that share its value all train, or all test.",
        ),
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Use only these columns. Repeatable.")
    ] = None,
    drop: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Leave this column out. Repeatable.")
    ] = None,
    out: Out = None,
    changes: Changes = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Find out which encoding suits your data. It needs no config."""
    from qenc_cli.cli import outputs
    from qenc_cli.compare.config_file import Comparison, write_config
    from qenc_cli.study.runner import run_study

    given = {
        "path": data,
        "label": label,
        "test": test,
        "groups": groups,
        "keep": keep,
        "drop": drop,
    }
    with _options(out, jobs, scheduler) as options:
        asked = Comparison(given, encoding or (), changes or (), qubits, device)
        path = write_config(asked, options)
    with _options(path.parent, jobs, scheduler) as options:
        results = run_study(_load(path, None), options)
    outputs.reports(results.path, ranking_only=True, jobs=jobs)
    using.prepare(results)
    again = shlex.join(["qenc", "run", str(path), "--out", str(path.parent)])
    outputs.say(f"To change the study, edit {path.name} and use: {again}")


app.command()(using.predict)
app.command()(using.export)


@app.command()
def analyze(
    config: Source,
    out: Out = None,
    changes: Changes = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Measure how well encodings suit the data, without training."""
    loaded = _load(config, changes)
    from qenc_cli.analysis import runner
    from qenc_cli.cli import outputs

    with _options(out, jobs, scheduler) as options:
        results = runner.analyze(loaded, options)
    outputs.analysis(results)


@app.command()
def search(
    config: Source,
    out: Out = None,
    changes: Changes = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    refresh: Refresh = False,
) -> None:
    """Search for a feature map for the kernel SVM, by evolution."""
    loaded = _load(config, changes)
    from qenc_cli.cli import outputs
    from qenc_cli.search import runner

    with _options(out, jobs, scheduler, refresh) as options:
        results = runner.search(loaded, options)
    outputs.search(results)


@app.command("list")
def list_(
    kind: Annotated[
        str | None,
        Argument(help="encodings, models, baselines, datasets, devices, configs or settings."),
    ] = None,
) -> None:
    """List what a config can name, with the options of each."""
    from qenc_cli.cli.catalogue import show

    show(kind)


@app.command()
def schema() -> None:
    """Print the config's JSON schema, for editors."""
    from qenc_cli.config.schema import json_schema

    print(json.dumps(json_schema(), indent=1))
