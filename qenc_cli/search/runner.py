"""`qenc search`: one search for each data set, seed and setting; then the test split, once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, product
from typing import Any

from qenc_cli.analysis.runner import data_task, setup_columns
from qenc_cli.config.base import CircuitSource
from qenc_cli.config.encodings import CircuitFile
from qenc_cli.config.models import Qsvm, Training, Tune
from qenc_cli.config.scenarios import SCENARIOS
from qenc_cli.config.study import Config, Search
from qenc_cli.datasets.table import Table
from qenc_cli.engine.noisy import MAX_NOISY_QUBITS
from qenc_cli.errors import InputError, RunError
from qenc_cli.models.base import unit_range
from qenc_cli.search import evolution
from qenc_cli.search.fitness import FOLDS, Fitness, Judge, fitnesses
from qenc_cli.search.genome import SCALES, Design, Genome, as_qasm
from qenc_cli.store import tables
from qenc_cli.store.records import Record, digest
from qenc_cli.store.versions import installed, merged
from qenc_cli.study.agenda import Agenda
from qenc_cli.study.columns import Sweeps
from qenc_cli.study.fitting import sampling_of, simulator
from qenc_cli.study.grid import Cell, Grid, Group
from qenc_cli.study.identity import essence
from qenc_cli.study.progress import Failures
from qenc_cli.study.provenance import Provenance
from qenc_cli.study.results import Results
from qenc_cli.study.sources import Setup
from qenc_cli.study.tasks import Task
from qenc_cli.study.workers import Workers
from qenc_cli.study.workspace import Options, Workspace

FRONT, RIVALS = "front.csv", "rivals.csv"
MAX_QUBITS = 14
MAX_ROWS = 2000
_TASK_SECONDS = 0.04
_SCORES = ["local_gates", "cnots", "validation_accuracy", "test_accuracy"]
_COLUMNS = {
    FRONT: ["circuit", *_SCORES, "recommended", "si", "hmi_per_row", "dsi"],
    RIVALS: ["name", "circuit", *_SCORES],
}


@dataclass(frozen=True)
class Quest:
    """One search. `config` is the study that scores its circuits, in `cell`."""

    setup: Setup
    seed: int
    settings: Search
    config: Config
    cell: Cell
    columns: dict[str, Any]

    @property
    def key(self) -> str:
        """Without the number of generations, so that a longer search goes on from a shorter one."""
        settings = essence(self.settings.changed(generations=0))
        where = self.cell.key if self.cell.device else None
        return digest("search", self.setup.key, self.seed, settings, where)

    @property
    def result_key(self) -> str:
        return digest(self.key, "after", self.settings.generations)

    @property
    def seconds_a_circuit(self) -> float:
        rows, size = sum(self.setup.summary.train), 2**self.setup.features
        noisy = 0.1 + rows * size**2 * 1e-7 if self.cell.device else 0
        return 0.004 + rows**2 * (3e-8 + size * 2e-10) + noisy


def _quests(workspace: Workspace, grid: Grid, sweeps: Sweeps) -> Iterator[Quest]:
    config = workspace.config
    for setup, settings, seed in product(grid.setups, config.search, config.seeds):
        most = MAX_QUBITS if settings.scenario == "ideal" else MAX_NOISY_QUBITS
        if setup.features > most or sum(setup.summary.train) > MAX_ROWS:
            raise InputError(
                f"{config.source}: a search must have at most {most} features and {MAX_ROWS:,} "
                f"training rows, but `{setup.data.title}` has {setup.features} and "
                f"{sum(setup.summary.train):,}. Set `pca` and `train_size`."
            )
        named = (one for one in config.scenario if one.name == settings.scenario)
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
        if len(cells := Grid(workspace, study).cells) != 1:
            cause = f"but `shots` and `device` make {len(cells)}. Give one of each."
            if not cells:
                cause = "but a textbook channel has no idle time to decouple. Use `noisy`."
            raise InputError(f"{config.source}: a search must be scored in one way, {cause}")
        columns = setup_columns(setup, sweeps) | sweeps.of(search=settings) | {"seed": seed}
        yield Quest(setup, seed, settings, study, cells[0], columns)


def _judged(table: Table, judge: Judge, designs: list[Design]) -> Record:
    """As a record, so that it brings along its worker's versions."""
    return Record({"scores": fitnesses(table, judge, designs)})


def _evolve(workspace: Workspace, workers: Workers, quest: Quest) -> Record:
    store, setup, generations = workspace.store, quest.setup, count()
    executor = simulator(
        quest.cell, workspace.devices.calibration(quest.cell.device), quest.config.general.engine
    )
    judge = Judge(setup, quest.seed, quest.config.model[0], executor, sampling_of(quest.cell))

    provenance = Provenance(workspace.folder.manifest())

    def score(designs: list[Design]) -> list[Fitness]:
        key = digest(quest.key, next(generations), designs)
        if (record := store.get(key)) is None:
            step = max(1, int(_TASK_SECONDS / quest.seconds_a_circuit))
            parts = [designs[start : start + step] for start in range(0, len(designs), step)]
            tasks = [
                Task(_judged, setup.table, (judge, p), len(p) * quest.seconds_a_circuit)
                for p in parts
            ]
            judged = dict(workers.all(tasks))
            scores = [fitness for task in tasks for fitness in judged[task].facts["scores"]]
            versions = merged(part.versions for part in judged.values())
            record = Record({"scores": scores}, versions=versions or installed())
            store.put(key, record)
        provenance.add(record)
        workspace.watcher.advance("Evolving", 1)
        return [Fitness(*one) for one in record.facts["scores"]]

    genome = Genome(setup.features, quest.settings.reps)
    met = evolution.evolve(genome, quest.settings, quest.seed, score)
    designs = evolution.front(met, quest.settings)
    x = setup.prepared(workspace.sources.table(setup.table), quest.seed).x["train"]
    chosen, ranges = evolution.recommended(designs, met, len(x)), unit_range(x)

    def entry(design: Design, **more: Any) -> dict[str, Any]:
        accuracy, local, cnots = met[design]
        scores = {"local_gates": local, "cnots": cnots, "validation_accuracy": accuracy}
        return {"qasm": as_qasm(design, genome.qubits, ranges), **scores, **more}

    rivals = []
    for name, scales in genome.standard_maps().items():
        best = max(map(genome.design, scales), key=lambda design: met[design].accuracy)
        rivals.append(entry(best, name=name))
    found = [entry(design, recommended=design == chosen) for design in designs]
    return Record({FRONT: found, RIVALS: rivals, "circuits": len(met)}, {}, provenance.versions)


def _contenders(
    workspace: Workspace, quest: Quest, result: Record
) -> Iterator[tuple[str, dict[str, Any], Group]]:
    """Each circuit is scored from its file, by the study that a user would run on that file."""
    for table in (FRONT, RIVALS):
        for entry in result.facts[table]:
            source = CircuitSource(workspace.folder.path / "circuit.qasm", entry["qasm"].encode())
            workspace.folder.write(source.copy_name, source.contents)
            encoding = CircuitFile.model_construct(file=source)
            grid = Grid(workspace, replace(quest.config, encoding=[encoding]))
            yield table, entry | {"circuit": source.copy_name}, next(grid.quantum(quest.setup))
    widths = tuple(4.0 ** (step - len(SCALES) // 2) for step in range(len(SCALES)))
    tuned = replace(quest.config, tune=Tune(folds=FOLDS, gamma=widths, C=(quest.settings.C,)))
    for group in Grid(workspace, tuned).baselines(quest.setup):
        if group.recipe.model.name == "svm":
            yield RIVALS, {"name": "classical svm"}, group


def search(config: Config, options: Options) -> Results:
    with Workspace(config, options).opened(FRONT, RIVALS, "search.yaml") as workspace:
        grid = Grid(workspace)
        store = workspace.store
        sections = ("dataset", "pca", "scaling", "search")
        sweeps = Sweeps(config, sections, results=_COLUMNS[FRONT] + _COLUMNS[RIVALS])
        quests = list(_quests(workspace, grid, sweeps))
        workspace.announce()
        plan = digest([(quest.result_key, quest.cell.key, quest.columns) for quest in quests])
        is_rerun = workspace.section("search").get("plan") == plan
        settings = [variant.model_dump() for variant in config.search]
        workspace.begin("search", sweeps=sweeps.sections, settings=settings, plan=plan)
        shared = ["dataset", "pca", *sweeps.sections, "seed"]
        headers = {name: [*shared, *columns] for name, columns in _COLUMNS.items()}
        if not is_rerun:
            # Emptied first, so that a kill cannot leave another config's rows under this manifest.
            for name, header in headers.items():
                tables.write(workspace.folder, name, header, [])
        indexes = {quest.key: data_task(quest.setup, quest.seed, MAX_ROWS) for quest in quests}
        todo = [quest for quest in quests if not store.sound(quest.result_key)]
        workspace.watcher.expect("Evolving", sum(quest.settings.generations for quest in todo))
        with workspace.workers() as workers:
            sizes = (
                q.settings.generations * q.settings.population * q.seconds_a_circuit for q in todo
            )
            workers.expect(sum(sizes))
            for quest in todo:
                store.put(quest.result_key, _evolve(workspace, workers, quest))
            distinct = {
                task.about: task for task in indexes.values() if not store.sound(task.about)
            }
            for task, record in workers.all(list(distinct.values())):
                store.put(task.about, record)
        read = Results(workspace.folder.path).record
        provenance = Provenance(workspace.folder.manifest())
        entries = [
            (quest, *contender)
            for quest in quests
            for contender in _contenders(workspace, quest, provenance.add(read(quest.result_key)))
        ]
        _test(workspace, [entry[3] for entry in entries])
        rows: dict[str, list[dict[str, Any]]] = {FRONT: [], RIVALS: []}
        for quest, table, entry, group in entries:
            seed = group.seeds[0]
            score = provenance.add(read(group.score_key(seed, group.cells[0])))
            fit = provenance.add_fit(read(group.fit_key(seed)), group.columns)
            tested = score.facts["test"]["accuracy"]
            fitted = {"validation_accuracy": fit.facts["validation_accuracy"]}
            data = provenance.add(read(indexes[quest.key].about)).facts
            rows[table].append(data | quest.columns | fitted | entry | {"test_accuracy": tested})
        for name, header in headers.items():
            tables.write(workspace.folder, name, header, rows[name])
        workspace.amend("search", **provenance.facts)
        workspace.warn_of_convergence("search")
        return Results(workspace.folder.path)


def _test(workspace: Workspace, groups: list[Group]) -> None:
    failures = Failures()
    distinct = list(
        {(group.key, *group.seeds, group.cells[0].key): group for group in groups}.values()
    )
    for group in distinct:
        for key in (group.fit_key(group.seeds[0]), group.score_key(group.seeds[0], group.cells[0])):
            workspace.store.sound(key)
    Agenda(workspace, distinct, failures).work(lambda: None)
    if failures:
        raise RunError("\n".join(failures.listed()))
