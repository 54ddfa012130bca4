import importlib.util
from pathlib import Path

import pandas as pd
import pytest

from qenc_cli.execution import assumed

_SPEC = importlib.util.spec_from_file_location(
    "machines", Path(__file__).parents[2] / "benchmarks/machines.py"
)
machines = importlib.util.module_from_spec(_SPEC)
_SPEC.loader.exec_module(machines)


def test_the_default_detuning_is_what_the_first_ramsey_run_fits():
    assert machines.fitted_detuning() == pytest.approx(assumed.DETUNING_HZ, abs=500)


def test_the_second_runs_last_gain_from_dd_is_predicted_within_a_factor_of_two():
    last = pd.read_csv(machines.MEASURED / "ramsey.csv").query("run == 2").iloc[-1]
    plain, bare_plain = machines.predicted_ramsey(last.idle_us, None)
    pulsed, bare_pulsed = machines.predicted_ramsey(last.idle_us, last.sequence)
    assert 0.5 < (pulsed - plain) / (last.with_dd - last.without_dd) < 2
    assert bare_pulsed < bare_plain
