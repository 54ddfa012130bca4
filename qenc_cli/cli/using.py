"""The commands that put a study's model to use."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from qenc_cli.errors import InputError

if TYPE_CHECKING:
    from qenc_cli.results.snapshot import Results

Study = Annotated[Path, Argument(metavar="DIR", help="A study's folder.")]
Where = Annotated[
    list[str] | None,
    Option(
        metavar="COLUMN=VALUE",
        help="Pick a model by a column of scores.csv, as in encoding=angle. Repeatable. The model "
        "is refitted on all rows, unless you also pick a seed [default: the recommended model].",
    ),
]


def predict(
    directory: Study,
    data: Annotated[
        Path, Argument(metavar="DATA", help="A file of new rows, an image or a folder of images.")
    ],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The CSV file [default: standard output].")
    ] = None,
    where: Where = None,
    scenario: Annotated[
        str,
        Option(
            metavar="NAME", help="Where to run: ideal, noisy, noisy_dd, hardware or hardware_dd."
        ),
    ] = "ideal",
    device: Annotated[
        str | None,
        Option(metavar="NAME", help="The chip to simulate or run on [default: the study's]."),
    ] = None,
    shots: Annotated[
        str | None,
        Option(
            metavar="N", help="Shots for each circuit [default: exact if ideal, else the study's]."
        ),
    ] = None,
    changes: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="KEY=VALUE",
            help="Change backend, instance, max_qpu_seconds or engine. Repeatable.",
        ),
    ] = None,
    yes: Annotated[bool, Option("--yes", help="Send jobs to IBM without asking.")] = False,
    refresh: Annotated[
        bool, Option("--refresh", help="Choose the backend again, and fetch new calibrations.")
    ] = False,
) -> None:
    """Predict new rows with a study's recommended or chosen model."""
    from qenc_cli.cli.terminal import watching
    from qenc_cli.results.snapshot import Results
    from qenc_cli.using.choice import choose
    from qenc_cli.using.prediction import Running, predict_file

    results = Results(directory)
    running = Running(scenario, device, shots, tuple(changes or ()), refresh)
    with watching(yes) as progress:
        chosen = choose(results, where or [], progress.say)
        text = predict_file(results, chosen, data, out, running, progress)
    if out is None:
        sys.stdout.write(text)


def export(
    directory: Study,
    out: Annotated[
        Path | None, Option(metavar="FOLDER", help="Where to write [default: DIR/export].")
    ] = None,
    where: Where = None,
) -> None:
    """Export a study's model as a script that runs without qenc."""
    from qenc_cli.cli.outputs import say
    from qenc_cli.results.snapshot import Results
    from qenc_cli.using.choice import choose
    from qenc_cli.using.export import export_model

    folder = out or directory / "export"
    chosen = choose(Results(directory), where or [], say)
    names = export_model(chosen, folder, say)
    say(f"Exported {chosen.description}.")
    script = shlex.quote(str(folder / "predict.py"))
    say(f"{folder} has {', '.join(names)}. To use it: python {script} NEW_ROWS.csv")


def prepare(results: "Results") -> None:
    """Make the recommended model ready for use, and say how to use it."""
    from qenc_cli.cli.outputs import say
    from qenc_cli.using.choice import store_refit
    from qenc_cli.using.hardware_config import write_hardware_config

    if not store_refit(results, say):
        return
    folder = shlex.quote(str(results.path))
    say(
        f"To use the recommended model: qenc predict {folder} NEW_ROWS.csv, or qenc export {folder}"
    )
    try:
        say(f"To try it on IBM hardware, within the free plan: {write_hardware_config(results)}")
    except InputError as error:
        say(f"No config for hardware was written. {error}")
