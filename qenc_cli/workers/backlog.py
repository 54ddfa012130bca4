"""The tasks that wait, and which place gets which."""

from collections import Counter, deque
from collections.abc import Iterator
from itertools import islice

from qenc_cli.workers.tasks import Task

# For each place: the task that it runs, and those that keep it busy while results are stored.
_TASKS_A_PLACE = 4


class Backlog:
    """Each place keeps to its topics while it can, so that only one prepares a topic's data."""

    def __init__(self) -> None:
        self.waiting: deque[Task] = deque()
        self._unfinished: Counter[str] = Counter()
        self._owners: dict[str, object] = {}

    @property
    def unfinished(self) -> int:
        return self._unfinished.total()

    def add(self, task: Task, urgent: bool) -> None:
        (self.waiting.appendleft if urgent else self.waiting.append)(task)
        self._unfinished[task.topic] += 1

    def take(self, place: object) -> Task:
        """The first task of this place's topics, or else of a new topic, or else of any."""

        def distance(task: Task) -> int:
            return 2 * (self._owners[task.topic] != place) if task.topic in self._owners else 1

        task = min(self.waiting, key=distance)
        self.waiting.remove(task)
        self._owners.setdefault(task.topic, place)
        return task

    def finish(self, task: Task) -> None:
        self._unfinished -= Counter([task.topic])

    def wanted(self, coming: dict[str, Iterator[Task]], places: int) -> Iterator[Task]:
        """Enough tasks for the places, from as many topics. A spent topic leaves `coming`."""
        while coming and self.unfinished < _TASKS_A_PLACE * places:
            topic = min(islice(coming, places), key=self._unfinished.__getitem__)
            if task := next(coming[topic], None):
                yield task
            else:
                del coming[topic]
