"""The figure of predicted against measured values."""

import numpy as np
import pytest

from qenc_cli.report.plots import agreement
from qenc_cli.report.plots.style import Palette


def panel_of(predicted, shot_noise=0.0):
    sampled = predicted + shot_noise * (-1) ** np.arange(len(predicted))
    arrays = {"calibrated": predicted, "sampled": sampled, "measured": predicted - 0.3}
    return agreement.draw({"hardware": {"angle": arrays}}, Palette(["angle"])).axes[0]


def test_thinning_many_values_keeps_those_of_every_class():
    shown = panel_of(np.tile([0.1, 0.9], 400)).lines[0].get_xdata()
    assert len(shown) == 400
    assert shown.mean() == pytest.approx(0.5, abs=0.1)


def test_the_band_is_twice_the_shot_noise_whatever_was_measured():
    [band] = panel_of(np.linspace(0, 1, 10), shot_noise=0.02).collections
    x, y = band.get_paths()[0].vertices.T
    np.testing.assert_allclose(abs(y - x), 0.04)
