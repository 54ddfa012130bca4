import errno
import os
import random
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import psutil
import pytest
from processes import Qenc, config_file, csvs, qenc
from sklearn.datasets import load_iris

import qenc_cli
from qenc_cli import InputError, RunError
from qenc_cli.config.loading import load
from qenc_cli.store.records import Store
from qenc_cli.study.export import Exporter
from qenc_cli.study.plan.sources import Sources
from qenc_cli.study.trials import fitting

SWEEP = {
    "dataset": "iris",
    "pca": [2, 3],
    "encoding": ["rotation", "amplitude", "angle"],
    "model": ["quclassi", "qsvm"],
    "training": {"epochs": 4},
    "scenario": ["ideal", "noisy"],
    "device": {"name": "depolarizing", "p": 0.01},
    "seeds": 6,
}
SMALL = {"dataset": "iris", "encoding": "rotation", "training": {"epochs": 2}, "seeds": 3}


def records(folder="results/study"):
    return {path.name: path.stat().st_mtime_ns for path in Path(folder, "store").glob("*.npz")}


def stored():
    """How many records there are. Cheaper than `records`, for a loop that waits."""
    return sum(1 for _ in Path("results/study/store").glob("*.npz"))


@pytest.fixture
def fitted(monkeypatch):
    """The seeds of all fits."""
    seeds, fit = [], fitting.fit
    monkeypatch.setattr(fitting, "fit", lambda *given: seeds.extend(given[2]) or fit(*given))
    return seeds


def test_twenty_kills_at_random_moments_lose_and_change_nothing():
    config, rng, kept = config_file(**SWEEP | {"seeds": 16}), random.Random(0), {}
    qenc("run", config, "--out", "undisturbed")
    total = len(records("undisturbed"))
    for goal in sorted(rng.sample(range(total * 3 // 4), 20)):
        running = Qenc("run", config).wait_for(lambda goal=goal: stored() >= goal)
        time.sleep(rng.uniform(0, 0.05))
        running.kill()
        assert kept.items() <= records().items()
        kept = records()
    assert len(kept) < total
    qenc("run", config)
    assert kept.items() <= records().items()
    assert csvs("results/study") == csvs("undisturbed")
    assert not list(Path("results/study").rglob("*.part"))


def _eager_workers():
    from qenc_cli.workers import pool as workers

    workers.WORTH_A_PROCESS = 0


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
def test_ctrl_c_stops_a_long_trial_with_its_workers_and_a_second_run_is_told():
    config = config_file(
        dataset="digits",
        pca=14,
        encoding=["angle", "z", "zz"],
        model="vqc",
        training={"epochs": 10_000},
        seeds=2,
        max_hours=10_000,
    )
    running = Qenc("run", config, "--jobs", 2, before=_eager_workers)
    running.wait_for(lambda: psutil.Process(running.process.pid).children())
    assert "already running" in qenc("run", config, status=2).err
    workers = psutil.Process(running.process.pid).children()
    os.kill(running.process.pid, signal.SIGINT)
    # The trial takes hours, so ending at all shows that it was not waited for.
    assert running.wait(30).status == 130
    deadline = time.monotonic() + 60
    while any(one.is_running() and one.status() != psutil.STATUS_ZOMBIE for one in workers):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert running.err.endswith("the same command resumes.\n")


def _worker_does_the_work():
    from qenc_cli.workers import pool as workers

    _eager_workers()
    workers.attempt = partial(_once_helped, workers.attempt)


def _once_helped(attempt, task, table):
    while stored() < 100:
        time.sleep(0.05)
    return attempt(task, table)


def test_scores_do_not_depend_on_workers_or_order():
    config = config_file(**SWEEP)
    qenc("run", config, "--jobs", 2, before=_worker_does_the_work)
    qenc_cli.run(SWEEP | {"seeds": [5, 2], "encoding": "angle"}, "alone", jobs=1)
    qenc_cli.run(SWEEP, "alone", jobs=1)
    assert csvs("results/study") == csvs("alone")


def test_a_dask_cluster_gives_the_same_csvs_though_a_worker_is_killed():
    load_iris(as_frame=True).frame.to_csv("iris.csv", index=False)
    keys = SWEEP | {"dataset": {"path": "iris.csv", "label": "target"}}
    dask, local = (
        [sys.executable, "-m", "dask"],
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    file = ["--scheduler-file", str(Path("scheduler.json").resolve())]
    Path("elsewhere").mkdir()
    start = partial(subprocess.Popen, cwd="elsewhere", stderr=subprocess.DEVNULL)
    cluster = [start([*dask, "scheduler", "--port", "0", *local, *file])]
    cluster += [
        start([*dask, "worker", "--nthreads", "2", "--no-nanny", *local, *file]) for _ in range(2)
    ]
    try:
        from distributed import Client

        with Client(scheduler_file="scheduler.json", timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        running = Qenc("run", config_file(**keys), "--scheduler", address)
        running.wait_for(lambda: stored() > 30)
        cluster[1].kill()
        at_the_kill = stored()
        assert running.wait().status == 0, running.err
    finally:
        for process in cluster:
            process.kill()
            process.wait()
    assert at_the_kill < stored()
    qenc_cli.run(keys, "local", jobs=1)
    assert csvs("results/study") == csvs("local")


def test_only_what_is_missing_is_done_and_the_csvs_hold_the_current_grid(fitted):
    small = SMALL | {"baselines": False}
    first = qenc_cli.run(small, "study").scores
    noisy = {
        "scenario": ["ideal", "noisy"],
        "device": {"name": "readout", "p": [0.1, 0.2]},
        "shots": [10, 100],
    }
    assert len(qenc_cli.run(small | noisy | {"seeds": 4}, "study").scores) == 4 * 3 * 2 * 2
    assert fitted == [0, 1, 2, 3]
    relabelled = qenc_cli.run(
        small | {"encoding": {"name": "rotation", "label": "mine"}}, "study"
    ).scores
    assert relabelled.equals(first.assign(encoding="mine"))
    assert fitted == [0, 1, 2, 3]
    qenc_cli.run(small | {"training": {"epochs": 3}, "seeds": 1}, "study")
    assert fitted == [0, 1, 2, 3, 0]


def test_changed_files_never_reuse_a_result(fitted):
    frame = load_iris(as_frame=True).frame
    config = SMALL | {
        "dataset": {"path": "d.csv", "label": "target"},
        "pca": 1,
        "encoding": {"file": "m.qasm"},
        "seeds": 1,
        "baselines": False,
    }
    for rows, gate, fits in (
        (150, "ry", 1),
        (150, "ry", 1),
        (149, "ry", 2),
        (149, "rx", 3),
        (150, "ry", 3),
    ):
        frame[:rows].to_csv("d.csv", index=False)
        Path("m.qasm").write_text(f'include "stdgates.inc"; input float a; qubit q; {gate}(a) q;')
        qenc_cli.run(config, "study")
        assert len(fitted) == fits


def test_data_that_changes_during_a_run_is_not_stored_under_its_old_hash():
    frame = load_iris(as_frame=True).frame[:120]
    frame.to_csv("d.csv", index=False)
    sources = Sources(load({"dataset": {"path": "d.csv", "label": "target"}}), Store(Path("store")))
    key = sources.hash_of(load({"dataset": {"path": "d.csv", "label": "target"}}).dataset[0])
    frame[::-1].to_csv("d.csv", index=False)
    with pytest.raises(RunError, match="was changed while"):
        sources.table(key)


def test_damaged_records_and_files_are_made_again():
    qenc_cli.run(SMALL, "study")
    before, rng = csvs("study"), random.Random(0)
    paths = sorted(Path("study/store").glob("*.npz"))
    for part in range(3):
        for path in paths[part::3]:
            data = bytearray(path.read_bytes())
            data[rng.randrange(60, 90)] ^= 1
            path.write_bytes([data, data[:50], paths[0].read_bytes()][part])
        Path("study/scores.csv").write_text("nonsense")
        Path("study/manifest.json").write_text("{")
        results = qenc_cli.run(SMALL, "study")
        assert csvs("study") == before
    assert results.trial(model="quclassi", seed=0).predict(load_iris().data).shape == (150,)


def test_a_record_that_goes_missing_during_a_run_is_made_again_by_the_next(monkeypatch):
    keep_up = Exporter.keep_up

    def keep_up_then_lose(exporter, group, seeds):
        keep_up(exporter, group, seeds)
        for seed in seeds & {0}:
            Store(Path("study/store")).remove(group.fit_key(seed))

    with monkeypatch.context() as patched:
        patched.setattr(Exporter, "keep_up", keep_up_then_lose)
        qenc_cli.run(SMALL, "study")
    results = qenc_cli.run(SMALL, "study")
    assert results.trial(model="quclassi", seed=0).predict(load_iris().data).shape == (150,)


def _small_disk():
    import resource

    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))


@pytest.mark.skipif(os.name == "nt", reason="limits the size of files")
def test_a_write_that_fails_halfway_is_one_message_and_loses_nothing():
    config = config_file(**SMALL | {"seeds": 10})
    qenc("run", config, "--out", "undisturbed")
    assert os.strerror(errno.EFBIG) in qenc("run", config, before=_small_disk, status=1).err
    kept = records()
    qenc("run", config)
    assert kept.items() <= records().items()
    assert csvs("results/study") == csvs("undisturbed")


def test_one_failing_trial_stops_no_other(monkeypatch):
    fit = fitting.fit

    def flawed(table, group, seeds, executor):
        if 1 in seeds and group.recipe.encoding:
            raise ZeroDivisionError("bad luck")
        return fit(table, group, seeds, executor)

    with monkeypatch.context() as patch:
        patch.setattr(fitting, "fit", flawed)
        with pytest.raises(
            RunError, match="encoding rotation, model quclassi, seed 1: ZeroDivisionError: bad luck"
        ) as caught:
            qenc_cli.run(SMALL)
    assert set(caught.value.results.scores.query("encoding == 'rotation'").seed) == {0, 2}
    shown = qenc("report").out
    assert all(text in shown for text in ("incomplete: 2 of its", "bad luck"))
    assert len(qenc_cli.run(SMALL).scores.query("encoding == 'rotation'")) == 6


@pytest.mark.parametrize("name", ["scores.csv", "config.yaml", "manifest.json", "written.txt"])
def test_files_of_others_are_never_overwritten(name):
    Path(name).write_text("mine")
    with pytest.raises(InputError, match="not written by qenc"):
        qenc_cli.run(SMALL, ".")
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]


def _workers_cannot_start():
    from qenc_cli.workers import process

    _eager_workers()
    process.__version__ = "0.0.0"


def test_a_worker_that_fails_to_start_is_named_and_the_run_goes_on():
    config = config_file(**SWEEP | {"seeds": 40, "model": "vqc", "training": {"epochs": 60}})
    running = Qenc("run", config, "--jobs", 2, before=_workers_cannot_start)
    running.wait_for(lambda: "failed to start" in running.err)
    done = stored()
    running.wait_for(lambda: stored() > done).kill()
    assert "must have qenc 0.0.0" in running.err
