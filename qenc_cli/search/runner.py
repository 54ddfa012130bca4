"""`qenc search`: one search for each data set, seed and setting; then the test split, once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, product
from typing import Any

from qenc_cli.analysis.runner import data_task
from qenc_cli.config.base import CircuitSource
from qenc_cli.config.data import QubitBudget
from qenc_cli.config.encodings import CircuitFile
from qenc_cli.config.keys import identity
from qenc_cli.config.models import Qsvm, Training, Tune
from qenc_cli.config.scenarios import SCENARIOS
from qenc_cli.config.study import Config, Search
from qenc_cli.datasets.table import Table
from qenc_cli.encodings.base import unit_range
from qenc_cli.engine.noisy import NARROW_NOISY_QUBITS
from qenc_cli.errors import InputError, RunError
from qenc_cli.execution.backends.ideal import IDEAL
from qenc_cli.results import tables
from qenc_cli.results.provenance import Provenance
from qenc_cli.results.snapshot import Results
from qenc_cli.search import evolution
from qenc_cli.search.fitness import FOLDS, Fitness, FitnessSetup, fitnesses
from qenc_cli.search.genome import SCALES, Design, Genome, as_qasm
from qenc_cli.store.records import Record, digest
from qenc_cli.store.versions import installed, merged
from qenc_cli.study.estimate import Estimate
from qenc_cli.study.plan.costs import data_bytes
from qenc_cli.study.plan.features import FeaturePlan
from qenc_cli.study.plan.grid import Grid
from qenc_cli.study.plan.pending import Failures
from qenc_cli.study.plan.sources import DataSetup
from qenc_cli.study.plan.sweeps import Sweeps
from qenc_cli.study.plan.trials import Cell, TrialGroup
from qenc_cli.study.scheduler import Scheduler
from qenc_cli.study.workspace import Options, Workspace
from qenc_cli.workers.pool import Workers
from qenc_cli.workers.tasks import Task

FRONT = "front.csv"
RIVALS = "rivals.csv"
MAX_QUBITS = 14
MAX_ROWS = 2000
_TASK_SECONDS = 0.04


def _columns(metric: str) -> dict[str, list[str]]:
    scores = ["local_gates", "cnots", f"validation_{metric}", f"test_{metric}"]
    return {
        FRONT: ["circuit", *scores, "recommended", "si", "hmi_per_row", "dsi"],
        RIVALS: ["name", "circuit", *scores],
    }


@dataclass(frozen=True)
class SearchRun:
    """One search. `config` is the study that scores its circuits, in `cell`."""

    setup: DataSetup
    seed: int
    settings: Search
    config: Config
    cell: Cell
    columns: dict[str, Any]

    @property
    def key(self) -> str:
        """Without the number of generations, so that a longer search goes on from a shorter one."""
        settings = identity(self.settings.changed(generations=0))
        where = self.cell.key if self.cell.device else None
        return digest("search", self.setup.key, self.seed, settings, where, *self.cell.placement)

    @property
    def result_key(self) -> str:
        return digest(self.key, "after", self.settings.generations)

    @property
    def seconds_a_circuit(self) -> float:
        rows = sum(self.setup.summary.train)
        size = 2**self.setup.features
        noisy = 0.1 + rows * size**2 * 1e-7 if self.cell.device else 0
        return 0.004 + rows**2 * (3e-8 + size * 2e-10) + noisy

    @property
    def bytes(self) -> float:
        rows = sum(self.setup.summary.train)
        size = (4 if self.cell.device else 2) ** self.setup.features
        return data_bytes(self.setup) + 32 * rows * (rows + size)


def _search_runs(workspace: Workspace, grid: Grid, sweeps: Sweeps) -> Iterator[SearchRun]:
    config = workspace.config
    for context, settings, seed in product(grid.setups, config.search, config.seeds):
        # A circuit has a qubit for each feature.
        qubits = context.budget.max_qubits
        setup = (
            replace(context.with_features({"pca": qubits}), budget=QubitBudget())
            if qubits
            else context
        )
        most = (
            NARROW_NOISY_QUBITS if SCENARIOS[settings.scenario].is_simulated_device else MAX_QUBITS
        )
        if setup.features > most or sum(setup.summary.train) > MAX_ROWS:
            raise InputError(
                f"{config.source}: a search must have at most {most} features and {MAX_ROWS:,} "
                f"training rows, but `{setup.data.title}` has {setup.features} and "
                f"{sum(setup.summary.train):,}. Set `pca` and `train_size`."
            )
        named = (candidate for candidate in config.scenario if candidate.name == settings.scenario)
        scenario = next(named, None) or SCENARIOS[settings.scenario].model_validate(
            {"name": settings.scenario}
        )
        study = replace(
            config,
            general=config.general.changed(seeds=(seed,)),
            tune=None,
            model=[Qsvm(name="qsvm", C=settings.C)],
            training=[Training()],
            scenario=[scenario.changed(splits=("test",), seeds=None, samples=None)],
        )
        if len(cells := workspace.grid(study).cells) != 1:
            cause = f"but `shots` and `device` make {len(cells)}. Give one of each."
            if not cells:
                cause = "but a textbook channel has no idle time to decouple. Use `noisy`."
            raise InputError(f"{config.source}: a search must be scored in one way, {cause}")
        columns = sweeps.setup_columns(context) | sweeps.of(search=settings) | {"seed": seed}
        yield SearchRun(setup, seed, settings, study, cells[0], columns)


def _estimate(search_runs: list[SearchRun]) -> Estimate:
    seconds = 0.0
    most_bytes = 0.0
    circuits = 0
    for search_run in search_runs:
        count = search_run.settings.generations * search_run.settings.population
        circuits += count
        seconds += count * search_run.seconds_a_circuit
        most_bytes = max(most_bytes, search_run.bytes)
    advice = (
        "To shorten it, lower `seeds`, `search.generations` or `search.population`, or use fewer "
        "rows (`dataset.train_size`) or qubits (`pca`)."
    )
    return Estimate(seconds, most_bytes, circuits, advice)


def _fitness_record(table: Table, fitness_setup: FitnessSetup, designs: list[Design]) -> Record:
    """As a record, so that it brings along its worker's versions."""
    return Record({"scores": fitnesses(table, fitness_setup, designs)})


def _evolve(workspace: Workspace, workers: Workers, search_run: SearchRun) -> Record:
    store = workspace.store
    setup = search_run.setup
    generations = count()
    backend = search_run.cell.backend(workspace.devices) if search_run.cell.device else IDEAL
    model = Qsvm(name="qsvm", C=search_run.settings.C)
    fitness_setup = FitnessSetup(setup, search_run.seed, model, backend)
    provenance = Provenance(workspace.folder.manifest())

    def score(designs: list[Design]) -> list[Fitness]:
        key = digest(search_run.key, next(generations), designs)
        seconds = 0.0
        if (record := store.get(key)) is None:
            seconds = len(designs) * search_run.seconds_a_circuit
            step = max(1, int(_TASK_SECONDS / search_run.seconds_a_circuit))
            parts = [designs[start : start + step] for start in range(0, len(designs), step)]
            tasks = [
                Task(
                    _fitness_record,
                    setup.table,
                    (fitness_setup, p),
                    len(p) * search_run.seconds_a_circuit,
                )
                for p in parts
            ]
            records = dict(workers.all(tasks))
            scores = [fitness for task in tasks for fitness in records[task].facts["scores"]]
            versions = merged(part.versions for part in records.values())
            record = Record({"scores": scores}, versions=versions or installed())
            store.put(key, record)
        # Repeated designs, and generations that were stored, cost less than was foreseen.
        workers.expect(seconds - search_run.settings.population * search_run.seconds_a_circuit)
        provenance.add(record)
        workspace.progress.advance("Evolving", 1)
        return [Fitness(*stored) for stored in record.facts["scores"]]

    genome = Genome(setup.features, search_run.settings.reps)
    met = evolution.evolve(genome, search_run.settings, search_run.seed, score)
    designs = evolution.front(met, search_run.settings, setup.task.least_score)
    x = setup.prepared(workspace.sources.table(setup.table), search_run.seed).x["train"]
    chosen = evolution.recommended(designs, met, len(x), setup.task.score_error)
    # What a circuit file would learn of these rows.
    ranges = {} if setup.scaling.keeps_scale else unit_range(x)

    def entry(design: Design, **more: Any) -> dict[str, Any]:
        validation, local, cnots = met[design]
        scores = {
            "local_gates": local,
            "cnots": cnots,
            f"validation_{setup.task.score_name}": validation,
        }
        return {"qasm": as_qasm(design, genome.qubits, ranges), **scores, **more}

    rivals = []
    for name, scales in genome.standard_maps().items():
        best = max(map(genome.design, scales), key=lambda design: met[design].score)
        rivals.append(entry(best, name=name))
    entries = [entry(design, recommended=design == chosen) for design in designs]
    return Record({FRONT: entries, RIVALS: rivals, "circuits": len(met)}, {}, provenance.versions)


def _contenders(
    workspace: Workspace, search_run: SearchRun, result: Record
) -> Iterator[tuple[str, dict[str, Any], TrialGroup]]:
    """Each circuit is scored from its file, by the study that a user would run on that file."""
    for table in (FRONT, RIVALS):
        for entry in result.facts[table]:
            source = CircuitSource(workspace.folder.path / "circuit.qasm", entry["qasm"].encode())
            workspace.folder.write(source.copy_name, source.contents)
            encoding = CircuitFile.model_construct(file=source)
            grid = workspace.grid(replace(search_run.config, encoding=[encoding]))
            yield table, entry | {"circuit": source.copy_name}, next(grid.quantum(search_run.setup))
    widths = tuple(4.0 ** (step - len(SCALES) // 2) for step in range(len(SCALES)))
    tune = Tune(folds=FOLDS, gamma=widths, C=(search_run.settings.C,))
    plan = FeaturePlan(search_run.setup, [])
    baseline = workspace.grid(search_run.config).baseline("svm", plan, "", {}, tune)
    yield (
        RIVALS,
        {"name": "classical svm" if search_run.setup.summary.classes else "classical kernel ridge"},
        baseline,
    )


def search(config: Config, options: Options) -> Results:
    with Workspace(config, options).opened(FRONT, RIVALS, "search.yaml") as workspace:
        grid = workspace.grid()
        store = workspace.store
        sections = ("dataset", "pca", "qubits", "scaling", "search")
        metric = grid.setups[0].task.score_name
        tabled = _columns(metric)
        sweeps = Sweeps(config, sections, results=tabled[FRONT] + tabled[RIVALS])
        search_runs = list(_search_runs(workspace, grid, sweeps))
        workspace.announce()
        todo = [search_run for search_run in search_runs if not store.sound(search_run.result_key)]
        estimate = _estimate(todo)
        workspace.foresee(estimate)
        plan = digest(
            [
                (search_run.result_key, search_run.cell.key, search_run.columns)
                for search_run in search_runs
            ]
        )
        is_rerun = workspace.section("search").get("plan") == plan
        settings = [variant.model_dump() for variant in config.search]
        workspace.begin("search", sweeps=sweeps.sections, settings=settings, plan=plan)
        shared = ["dataset", "pca", *sweeps.sections, "seed"]
        headers = {name: [*shared, *columns] for name, columns in tabled.items()}
        if not is_rerun:
            # Emptied first, so that a kill cannot leave another config's rows under this manifest.
            for name, header in headers.items():
                tables.write(workspace.folder, name, header, [])
        indexes = {
            search_run.key: data_task(search_run.setup, search_run.seed, MAX_ROWS)
            for search_run in search_runs
        }
        workspace.progress.expect(
            "Evolving", sum(search_run.settings.generations for search_run in todo)
        )
        with workspace.workers(estimate) as workers:
            for search_run in todo:
                store.put(search_run.result_key, _evolve(workspace, workers, search_run))
            distinct = {
                task.about: task for task in indexes.values() if not store.sound(task.about)
            }
            for task, record in workers.all(list(distinct.values())):
                store.put(task.about, record)
        read = Results(workspace.folder.path).record
        provenance = Provenance(workspace.folder.manifest())
        entries = [
            (search_run, *contender)
            for search_run in search_runs
            for contender in _contenders(
                workspace, search_run, provenance.add(read(search_run.result_key))
            )
        ]
        _test(workspace, [entry[3] for entry in entries])
        rows: dict[str, list[dict[str, Any]]] = {FRONT: [], RIVALS: []}
        for search_run, table, entry, group in entries:
            seed = group.seeds[0]
            score = provenance.add(read(group.score_key(seed, group.cells[0])))
            fit = provenance.add_fit(read(group.fit_key(seed)), group.columns)
            tested = score.facts["test"][metric]
            fitted = {f"validation_{metric}": fit.facts[f"validation_{metric}"]}
            data = provenance.add(read(indexes[search_run.key].about)).facts
            rows[table].append(
                data | search_run.columns | fitted | entry | {f"test_{metric}": tested}
            )
        for name, header in headers.items():
            tables.write(workspace.folder, name, header, rows[name])
        workspace.amend("search", **provenance.facts)
        workspace.warn_of_convergence("search")
        return Results(workspace.folder.path)


def _test(workspace: Workspace, groups: list[TrialGroup]) -> None:
    failures = Failures()
    distinct = list(
        {(group.key, *group.seeds, group.cells[0].key): group for group in groups}.values()
    )
    for group in distinct:
        workspace.store.sound(group.fit_key(group.seeds[0]))
        workspace.store.sound(group.score_key(group.seeds[0], group.cells[0]))
    Scheduler(workspace, distinct, failures).work(lambda group, seeds: None)
    if failures:
        raise RunError("\n".join(failures.listed()))
