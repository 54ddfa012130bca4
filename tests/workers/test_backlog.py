import os
import time
from collections import defaultdict

import numpy as np
import pytest

from qenc_cli.workers.backlog import Backlog
from qenc_cli.workers.process import new_process
from qenc_cli.workers.tasks import Task


def simulated(topics, tasks_a_topic, places, seed):
    """For each topic, the place that ran each of its tasks, if these take random times."""
    rng = np.random.default_rng(seed)
    coming = {
        str(topic): iter([Task(print, "", (), 0, topic=str(topic)) for _ in range(tasks_a_topic)])
        for topic in range(topics)
    }
    backlog = Backlog()
    running = {}
    ran = defaultdict(list)
    while coming or backlog.unfinished:
        for task in backlog.wanted(coming, places):
            backlog.add(task, urgent=False)
        assert backlog.unfinished <= 4 * places
        for place in range(places):
            if place not in running and backlog.waiting:
                running[place] = backlog.take(place)
                ran[running[place].topic].append(place)
        if running:
            backlog.finish(running.pop(rng.choice(list(running))))
    return ran


@pytest.mark.parametrize("places", [1, 2, 5])
def test_every_task_runs_once_and_nearly_all_where_their_topic_began(places):
    ran = simulated(topics=60, tasks_a_topic=20, places=places, seed=places)
    assert [len(where) for where in ran.values()] == [20] * 60
    assert np.mean([np.equal(where, where[0]) for where in ran.values()]) > 0.9


def test_one_topic_keeps_every_place_busy():
    (where,) = simulated(topics=1, tasks_a_topic=40, places=3, seed=0).values()
    assert set(where) == {0, 1, 2}


def test_a_process_that_grows_is_kept():
    def grow():
        os.kept = np.ones(50_000_000)
        # loky looks at a process's memory once a second.
        time.sleep(1.1)

    with new_process() as process:
        first = process.submit(os.getpid).result()
        process.submit(grow).result()
        assert process.submit(os.getpid).result() == first
