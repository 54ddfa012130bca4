from pathlib import Path

import numpy as np
import pytest
from processes import Qenc, config_file, csvs, qenc
from qiskit.circuit.library import zz_feature_map
from sklearn.datasets import load_wine

import qenc_cli
from qenc_cli import statevectors
from qenc_cli.config.loading import load
from qenc_cli.engine.measures import fidelities
from qenc_cli.search import runner
from qenc_cli.search.genome import SCALES, Genome, as_encoding, gate_counts
from qenc_cli.study.workspace import Options

SMALL = {"dataset": "wine", "pca": 3, "seeds": [2], "search": {"population": 12, "generations": 4}}


def search(out="study", **keys):
    return runner.search(load(SMALL | keys), Options(out, jobs=1))


def test_the_genome_holds_qiskits_zz_map():
    genome, x = Genome(4, 2), np.random.default_rng(0).random((5, 4))
    design = genome.design(genome.standard_maps()["zz circular"][SCALES.index(1)])
    encoding, theirs = as_encoding(design, 4), zz_feature_map(4, entanglement="circular")
    kernel = fidelities(statevectors(encoding.circuit, encoding.values(x)))
    np.testing.assert_allclose(kernel, fidelities(statevectors(theirs, x)), atol=1e-12)
    assert gate_counts(design) == (theirs.size() - 16, theirs.count_ops()["cx"])


def test_the_front_is_undominated_and_its_files_give_the_same_scores():
    results = search()
    front = results.table("front.csv")
    points = np.column_stack([-front.validation_accuracy, front.local_gates, front.cnots])
    assert not any((a <= b).all() and (a < b).any() for a in points for b in points)
    assert front.recommended.sum() == 1
    assert (
        front.validation_accuracy.max()
        >= results.table("rivals.csv").dropna().validation_accuracy.max()
    )
    files = [{"file": f"study/{name}"} for name in front.circuit]
    config = SMALL | {
        "encoding": files,
        "model": "qsvm",
        "baselines": False,
        "tune": {"C": [1], "shots": "exact"},
    }
    scores = qenc_cli.run(config, "check", jobs=1).scores.query("split == 'test'")
    assert list(scores.accuracy) == list(front.test_accuracy)
    np.testing.assert_allclose(scores.validation_accuracy, front.validation_accuracy)


def test_test_rows_choose_nothing():
    frame, fronts = load_wine(as_frame=True).frame, []
    frame[::2].to_csv("train.csv", index=False)
    for test in (frame[1::2], frame[1::2].assign(target=lambda rows: 2 - rows.target)):
        test.to_csv("test.csv", index=False)
        fronts.append(
            search(dataset={"path": "train.csv", "label": "target", "test": "test.csv"}).table(
                "front.csv"
            )
        )
    assert fronts[0].drop(columns="test_accuracy").equals(fronts[1].drop(columns="test_accuracy"))
    assert fronts[0].test_accuracy.max() > fronts[1].test_accuracy.max()


def test_a_killed_search_resumes_by_generation_and_a_longer_one_goes_on():
    config, store = config_file(**SMALL), Path("results/study/store")
    qenc("search", config, "--set", "search.generations=2")
    short = len(list(store.glob("*.npz")))
    longer = ("search", config, "--set", "search.generations=12")
    Qenc(*longer).wait_for(lambda: len(list(store.glob("*.npz"))) > short + 2).kill()
    kept = {path: path.stat().st_mtime_ns for path in store.glob("*.npz")}
    assert "recommended" in qenc(*longer).out
    assert all(path.stat().st_mtime_ns == time for path, time in kept.items())
    qenc(*longer, "--out", "undisturbed")
    assert csvs("results/study") == csvs("undisturbed")
    assert "tuned full ZZ map" in qenc("report").out
    assert Path("results/study/report/figures/pareto.pdf").exists()


def test_a_noisy_search_counts_transpiled_gates():
    options = {
        "population": 4,
        "generations": 1,
        "reps": 1,
        "scenario": "noisy",
        "objectives": "weighted",
    }
    data = {"name": "wine", "train_size": 30, "test_size": 20}
    rivals = (
        search(dataset=data, search=options, device="fake_manila")
        .table("rivals.csv")
        .set_index("name")
    )
    # A triangle does not fit on a line of qubits without swapping.
    assert rivals.cnots["zz full"] > 6
    assert rivals.cnots["zz linear"] == pytest.approx(4)
