"""`qenc analyze` for Python, where a config may hold encodings that no file can."""

from os import PathLike

from qenc_cli.analysis import runner
from qenc_cli.config import loading
from qenc_cli.results.snapshot import Results
from qenc_cli.study.workspace import Options


def analyze(
    config: loading.Source,
    out: str | PathLike[str] | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Results:
    """Describe a config's data and encodings without training a model, as `qenc analyze` does.

    Args:
        config: A config file's path, a bundled config's name, or a dictionary. A dictionary's
            encodings may be `Encoding` objects or Qiskit circuits.
        out: The study's folder. By default it is `results/` and the config's name.
        jobs: How many cores to use. By default it uses all.
        scheduler: The address of a Dask scheduler, whose workers then do the work.

    Returns:
        The folder's `Results`. Its table `analysis.csv` has a row for each encoding.

    Example:
        >>> import qenc_cli
        >>> config = {"dataset": "iris", "pca": 2, "encoding": "angle"}
        >>> table = qenc_cli.analyze(config, out="results/iris").table("analysis.csv")
        >>> table[["encoding", "qubits", "two_qubit_gates"]]
          encoding  qubits  two_qubit_gates
        0    angle       2                0
    """
    return runner.analyze(loading.load(config), Options(out, jobs, scheduler))
