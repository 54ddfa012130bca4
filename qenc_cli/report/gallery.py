"""A report's figures. Another process saves them while this one goes on with the statistics."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from qenc_cli.report.document import Block, Figure, Section
from qenc_cli.report.plots.lettering import Lettering
from qenc_cli.report.plots.saving import Saved, save, styled, warm_up
from qenc_cli.workers.process import new_process


class Gallery(ExitStack):
    """Use it in a `with` statement. With one core, `finish` saves all figures itself."""

    def __init__(self, cores: int) -> None:
        super().__init__()
        self._lettering = Lettering()
        self._canvases: dict[str, Any] = {}
        self._saving: dict[str, Future[Saved]] = {}
        self._process = None
        # It hands over one figure at a time, so that `finish` can take back the others.
        self._feeder = ThreadPoolExecutor(1)
        self.callback(self._feeder.shutdown, wait=False, cancel_futures=True)
        if cores > 1:
            self._process = new_process()
            self.callback(self._process.shutdown, kill_workers=True)
            self._feeder.submit(self._elsewhere, warm_up)

    def add(self, section: Section) -> Section:
        """Draw its figures. It is returned with any key to their lettering in the captions."""
        return replace(section, blocks=list(map(self._drawn, section.blocks)))

    def _drawn(self, block: Block) -> Block:
        if not isinstance(block, Figure):
            return block
        with styled():
            canvas = self._canvases[block.name] = block.draw()
            key = self._lettering.mend(canvas)
        if self._process:
            self._saving[block.name] = self._feeder.submit(self._elsewhere, save, canvas)
        return replace(block, caption=block.caption + key)

    def _elsewhere(self, *call: Any) -> Any:
        assert self._process is not None
        return self._process.submit(*call).result()

    def finish(self) -> dict[str, Saved]:
        """Every figure, by its name. This process works through them from the other end."""
        saved = {}
        for name, canvas in reversed(self._canvases.items()):
            job = self._saving.get(name)
            is_done = job and not job.cancel() and not job.exception()
            saved[name] = job.result() if job and is_done else save(canvas)
        return saved
