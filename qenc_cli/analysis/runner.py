"""`qenc analyze`: plan its tasks, store what they find, and write analysis.csv."""

from typing import Any

from qenc_cli import encodings
from qenc_cli.analysis import diagnostics
from qenc_cli.config.encoding_base import EncodingSettings
from qenc_cli.config.keys import PLACEMENT, identity
from qenc_cli.config.study import Config
from qenc_cli.errors import InputError
from qenc_cli.execution.backends.simulated import SimulatedDevice
from qenc_cli.execution.questions import Overlap
from qenc_cli.execution.solvers import state_size
from qenc_cli.results import tables
from qenc_cli.results.provenance import Provenance
from qenc_cli.results.snapshot import Results
from qenc_cli.store.records import digest
from qenc_cli.study.estimate import Estimate
from qenc_cli.study.plan import features
from qenc_cli.study.plan.costs import data_bytes
from qenc_cli.study.plan.sources import DataSetup
from qenc_cli.study.plan.sweeps import Sweeps
from qenc_cli.study.workspace import Options, Workspace
from qenc_cli.workers.tasks import Task

FILE = "analysis.csv"
# Several kernels, and their eigenvectors.
_BYTES_A_PAIR = 80
_COLUMNS = """samples si hmi hmi_per_row dsi entanglement_advice si_none si_linear si_circular
si_full kernel_samples expressibility entanglement alignment shots_to_resolve geometric_difference
trace_distance device noisy_trace_distance collisions qubits depth two_qubit_gates
transpiled_two_qubit_gates kernel_mean kernel_variance top_eigenvalue rms_frequency
gradient_variance record"""


def data_task(setup: DataSetup, seed: int, samples: int) -> Task:
    """Its `about` is the key of its record."""
    key = digest("separability", setup.key, seed, samples)
    return Task(diagnostics.of_data, setup.table, (setup, seed, samples), 0.5, key)


def _state_size(encoding: EncodingSettings, features: int, source: str) -> int:
    """It refuses an encoding that cannot be simulated, before any task starts."""
    try:
        return state_size(Overlap(encodings.build(encoding, features).circuit, None, "inverse"))
    except InputError as error:
        raise InputError(f"{source}: `{encoding.title}` on {features} features: {error}") from None


def analyze(config: Config, options: Options) -> Results:
    # Describing data is no reason to need an account.
    with Workspace(config, options, offline=True).opened(FILE, "analysis.yaml") as workspace:
        grid = workspace.grid()
        store = workspace.store
        devices = workspace.devices
        seed = config.seeds[0]
        samples = config.analysis[0].samples
        device = devices.named(config.device[0])
        calibration = devices.calibration(device)
        noisy = (
            SimulatedDevice(device, calibration)
            if calibration or device.name not in devices.keys
            else None
        )
        workspace.announce()
        sweeps = Sweeps(config, results=_COLUMNS.split())
        tasks: list[Task] = []
        rows: list[tuple[dict[str, Any], str, str]] = []
        for context in grid.setups:
            for named in config.encoding:
                setup = features.of_encoding(context, named, workspace.sources).setup
                encoding = named.in_study(context.budget.max_qubits)
                of_data = data_task(setup, seed, samples)
                if all(task.about != of_data.about for task in tasks):
                    tasks.append(of_data)
                fingerprints = grid.fingerprints(setup, encoding, [seed])
                key = digest(
                    "with spectra",
                    of_data.about,
                    identity([encoding, device]),
                    fingerprints,
                    devices.keys.get(device.name),
                    *([PLACEMENT] if device.name in devices.keys else []),
                )
                size = _state_size(encoding, setup.features, config.source)
                seconds = (
                    0.3
                    + 1e-9 * size * 5000 * 20
                    + (min(samples, sum(setup.summary.train)) / 1500) ** 2
                )
                arguments = (setup, seed, samples, encoding, noisy)
                tasks.append(Task(diagnostics.of_encoding, setup.table, arguments, seconds, key))
                columns = sweeps.setup_columns(context) | {"encoding": encoding.title}
                columns |= sweeps.of(encoding=named) | {"device": noisy and device.title}
                rows.append((columns, of_data.about, key))
        sections = ("dataset", "pca", "qubits", "scaling", "encoding")
        swept = {name: part for name, part in sweeps.sections.items() if part in sections}
        names = list(dict.fromkeys(encoding.title for encoding in config.encoding))
        missing = [task for task in tasks if not store.sound(task.about)]
        estimate = Estimate(
            sum(task.seconds for task in missing),
            max(map(data_bytes, grid.setups)) + _BYTES_A_PAIR * samples**2,
            len(missing),
            "To shorten it, use fewer qubits (`pca` or `qubits`), or lower `analysis.samples`.",
        )
        workspace.foresee(estimate)
        workspace.progress.expect("Analysing", len(missing))
        header = ["dataset", "pca", "encoding", *swept, *_COLUMNS.split()]
        plan = digest(header, rows)
        is_rerun = workspace.section("analysis").get("plan") == plan
        workspace.begin("analysis", sweeps=swept, encodings=names, seed=seed, plan=plan)
        if not is_rerun:
            # Emptied first, so that a kill cannot leave another config's rows under this manifest.
            tables.write(workspace.folder, FILE, header, [])
        if missing:
            with workspace.workers(estimate) as workers:
                for task, record in workers.all(missing):
                    store.put(task.about, record)
                    workspace.progress.advance("Analysing", 1)
        read = Results(workspace.folder.path).record
        provenance = Provenance(workspace.folder.manifest())
        table = (
            provenance.add(read(data)).facts
            | provenance.add(read(key)).facts
            | columns
            | {"record": key}
            for columns, data, key in rows
        )
        tables.write(workspace.folder, FILE, header, table)
        workspace.amend("analysis", **provenance.facts)
        return Results(workspace.folder.path)
