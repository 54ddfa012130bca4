"""What a run says of its time and memory, and how it keeps within them."""

import re
from pathlib import Path

import pandas as pd
import pytest

import qenc_cli
from qenc_cli import InputError, RunError
from qenc_cli.analysis.runner import analyze
from qenc_cli.cli import terminal
from qenc_cli.config.loading import load
from qenc_cli.engine import memory, pace
from qenc_cli.search.runner import search
from qenc_cli.study.estimate import Estimate
from qenc_cli.study.plan.costs import Cost
from qenc_cli.study.preview import preview
from qenc_cli.study.progress import Progress
from qenc_cli.study.runner import run_study
from qenc_cli.study.workspace import Options, Workspace
from qenc_cli.workers import cluster, pool

SMALL = {
    "dataset": "iris",
    "pca": 2,
    "encoding": "angle",
    "model": "qsvm",
    "seeds": 1,
    "search": {"population": 4, "generations": 2},
}
COMMANDS = pytest.mark.parametrize("command", [run_study, search, analyze])


class Heard(Progress):
    def __init__(self):
        super().__init__()
        self.text = ""

    def say(self, text):
        self.text += text + "\n"


@pytest.fixture
def limit_memory(monkeypatch):
    def limit(megabytes):
        monkeypatch.setenv("SLURM_MEM_PER_NODE", str(megabytes))
        memory.memory_limit.cache_clear()

    yield limit
    memory.memory_limit.cache_clear()


def test_months_of_work_are_refused_with_what_would_shorten_them():
    config = {"dataset": "digits", "pca": 24, "encoding": "zz", "model": "vqc"}
    with pytest.raises(InputError, match=r"at most 24 h .* about [\d,]{3,} h") as caught:
        qenc_cli.run(config, jobs=2)
    assert all(name in str(caught.value) for name in ("`zz` with `vqc`", "pca=N", "epochs"))
    assert not Path("results").exists()


@pytest.mark.parametrize(
    "extra",
    [{"pca": 8}, {"qubits": 8, "tune": True}, {"model": "qsvm", "scenario": ["ideal", "noisy"]}],
    ids=["pca", "qubits and tuning", "noise"],
)
def test_the_advice_is_accepted_and_blames_no_small_share(extra):
    encodings = [{"name": "zz", "label": f"zz {n}", "scale": n / 5} for n in range(1, 6)]
    config = {"dataset": "digits", "encoding": encodings, "model": "vqc", "baselines": False}
    config |= extra | {"max_hours": 1e-9}
    with pytest.raises(InputError, match="To shorten it") as caught:
        qenc_cli.run(config, jobs=1)
    assert "of the time goes" not in str(caught.value)
    keys = re.findall(r"--set (\S+)=N", str(caught.value))
    assert len(keys) > 1
    load(config, [f"{key}=3" for key in keys])


@COMMANDS
def test_the_advised_max_hours_starts_the_run_which_states_its_time(command, monkeypatch):
    with pytest.raises(InputError, match="max_hours") as caught:
        command(load(SMALL | {"max_hours": 1e-9}), Options(jobs=1))
    change = re.search(r"--set (\S+)\.$", str(caught.value))[1]
    monkeypatch.setattr("qenc_cli.study.estimate.LONG_SECONDS", 0)
    heard = Heard()
    command(load(SMALL, [change]), Options(jobs=1, progress=heard))
    assert re.search(r"This will take about \d+ s on 1 core\..*To shorten it", heard.text)


def test_a_slower_machine_gets_a_longer_estimate_and_reaches_the_limit_sooner(monkeypatch):
    config = load(SMALL | {"seeds": 50, "max_hours": 1})
    usual = preview(config, Options(jobs=1)).seconds / pace.slowness()
    for module in ("estimate", "preview"):
        monkeypatch.setattr(f"qenc_cli.study.{module}.slowness", lambda: 1e5)
    assert preview(config, Options(jobs=1)).seconds == pytest.approx(1e5 * usual)
    with pytest.raises(InputError, match="at most 1 h"):
        run_study(config, Options(jobs=1))


@pytest.mark.parametrize(
    ("cores", "seconds", "megabytes", "processes"),
    [(2, 1e4, 8000, 3), (2, 1e4, 1100, 2), (2, 1, 8000, 2), (1, 1e4, 8000, 1)],
)
def test_only_a_long_run_on_several_cores_with_memory_to_spare_gets_a_spare_process(
    limit_memory, cores, seconds, megabytes, processes
):
    limit_memory(megabytes)
    assert Estimate(seconds, bytes=0, parts=100).most_processes(cores) == processes


def test_a_log_gets_lines_with_the_time_left_ever_more_rarely(monkeypatch, capsys):
    now = [0.0]
    monkeypatch.setattr(terminal, "monotonic", lambda: now[0])
    with terminal.watching() as progress:
        progress.expect("Training", 3600)
        for second in range(1, 3600):
            now[0] = second
            progress.advance("Training", 1)
            progress.forecast(3600 - second)
    lines = capsys.readouterr().err.splitlines()
    assert lines[0] == "Training: 15 of 3,600. 15 s so far, about 60 min left."
    assert 10 < len(lines) < 30


def test_no_worker_is_added_beyond_the_memory_limit(limit_memory, monkeypatch):
    config = load(SMALL | {"seeds": 20})
    monkeypatch.setattr(pool, "WORTH_A_PROCESS", 0)
    monkeypatch.setattr(pool, "WorkerProcess", lambda *_, **__: pytest.fail("A worker started."))
    limit_memory(600)
    heard = Heard()
    run_study(config, Options(jobs=8, progress=heard))
    assert "Using 1 of 8 cores" in heard.text


def test_a_dry_run_counts_only_the_workers_that_fit(limit_memory):
    config = load(SMALL | {"dataset": {"name": "moons", "rows": 10_000}, "seeds": 500})
    limit_memory(4000)
    plan = preview(config, Options(jobs=64))
    assert plan.workers < 10
    assert 4000 * 2**20 / 3 < plan.bytes < 4000 * 2**20


def test_a_trial_that_cannot_fit_alone_is_refused_before_any_work(limit_memory):
    limit_memory(1000)
    with pytest.raises(InputError, match=r"One trial must fit in memory.* of the 1.0 GB"):
        qenc_cli.run(SMALL | {"dataset": {"name": "moons", "rows": 20_000}})
    assert not Path("results").exists()


def test_a_run_ends_with_its_results_when_all_dask_workers_have_gone(monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 0)
    # Its workers are threads of this process, whose BLAS and engine they must leave as they are.
    monkeypatch.setattr(cluster, "start_worker", lambda *_: None)
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with LocalCluster(n_workers=0, threads_per_worker=1, processes=False, **local) as dask:

        class Scaling(Heard):
            def say(self, text):
                super().say(text)
                if "no workers yet" in text:
                    dask.scale(1)

            def advance(self, kind, count):
                if kind == "Scoring":
                    dask.scale(0)

        heard = Scaling()
        options = Options("study", scheduler=dask.scheduler_address, progress=heard)
        with pytest.raises(RunError, match="no workers left"):
            run_study(load(SMALL | {"seeds": 3, "pca": [2, 3, 4]}), options)
    assert "All Dask workers have gone" in heard.text
    assert len(pd.read_csv("study/scores.csv"))


@pytest.mark.parametrize("model", ["qsvm", "quclassi"])
def test_scoring_and_watching_in_blocks_change_no_result(model, monkeypatch):
    config = SMALL | {"model": model, "scenario": ["ideal", "noisy"], "baselines": False}
    config |= {"device": {"name": "depolarizing", "p": 0.05}, "training": {"epochs": 4}}
    whole = qenc_cli.run(config, "whole", jobs=1)
    monkeypatch.setattr("qenc_cli.study.trials.scoring.MOST_ANSWERS", 100)
    monkeypatch.setattr("qenc_cli.models.trained._EPOCH_NUMBERS", 700)
    in_blocks = qenc_cli.run(config, "blocks", jobs=1)
    pd.testing.assert_frame_equal(in_blocks.scores, whole.scores, atol=1e-9)
    pd.testing.assert_frame_equal(in_blocks.epochs, whole.epochs, atol=1e-9)


def test_seeds_are_fitted_together_where_a_step_is_mostly_overhead():
    config = load({"dataset": "digits", "pca": 40, "encoding": "angle", "baselines": False})
    workspace = Workspace(config, Options())
    cost = Cost(workspace.grid().groups[0], workspace.devices)
    assert cost.fit_seconds(1) > 1
    assert len(cost.fit_batches(range(10))) <= 3
