import pytest

from qenc_cli.workers.forecast import Forecast


@pytest.mark.parametrize("slowness", [0.2, 1, 5])
def test_the_time_left_follows_the_pace_of_finished_work(slowness):
    now = [0.0]
    forecast = Forecast(lambda: now[0])
    forecast.left = 1000
    assert forecast.seconds_left(workers=4) == pytest.approx(250)
    for _ in range(400):
        now[0] += slowness / 4
        forecast.finish(1)
    assert forecast.seconds_left(workers=4) == pytest.approx(600 * slowness / 4, rel=0.06)


def test_a_task_that_outlasts_its_guess_leaves_the_time_unknown():
    now = [0.0]
    forecast = Forecast(lambda: now[0])
    forecast.left = 100
    now[0] = 40
    assert forecast.seconds_left(workers=1) == pytest.approx(60)
    now[0] = 101
    assert forecast.seconds_left(workers=1) is None
