"""One setting of the data, with its scores read from the store as they are needed."""

from dataclasses import replace
from functools import cache, cached_property

import pandas as pd

from qenc_cli.compare import row_results
from qenc_cli.compare.study import Study, is_ideal, scenario_of, shots_of
from qenc_cli.statistics import Design, RowResults

# A device that scored fewer rows than this, and under half of them, says too little to decide on.
_ENOUGH_ROWS = 200


class Context:
    """The contexts of one study share `read`, as they share the baselines on all columns."""

    def __init__(self, study: Study, name: str, read: dict[tuple[str, ...], RowResults]) -> None:
        self.study = study
        self.name = name
        self.rows = study.contexts[name]
        self.split = study.splits[0]
        self.data = study.data_of(self.rows)
        self.design = Design(study.metric == "balanced_accuracy", self.data["fixed_test"])
        self._positions = self.rows.groupby(["contender", "cell", "split"], sort=False).indices
        self._read = read
        self.scores = cache(self._scores)

    def has(self, contender: str, cell: str, split: str) -> bool:
        return (contender, cell, split) in self._positions

    def _scores(self, contender: str, cell: str, split: str) -> pd.DataFrame:
        """A line for each seed."""
        return self.rows.iloc[self._positions[contender, cell, split]]

    def results(self, contender: str, cell: str, split: str) -> RowResults:
        key = (self.name, contender, cell, split)
        if key not in self._read:
            scores = self.scores(contender, cell, split)
            self._read[key] = row_results.read(self.study.results, scores)
        return self._read[key]

    @cached_property
    def baseline_scores(self) -> dict[str, pd.DataFrame]:
        """Without `majority`, since guessing has a test of its own."""
        rows = self.study.baselines_of(self.rows, self.split)
        return dict(iter(rows[rows.model != "majority"].groupby("model", sort=False)))

    def baseline(self, name: str) -> RowResults:
        scores = self.baseline_scores[name]
        key = tuple(scores.record)
        if key not in self._read:
            results = row_results.read(self.study.results, scores)
            # A deterministic model on fixed rows is fitted once, and stands for every seed.
            self._read[key] = replace(results, any_seed=self.design.fixed_test and len(scores) == 1)
        return self._read[key]

    @cached_property
    def device(self) -> str | None:
        """The one device's cell that stands beside the ideal one. A sweep of devices has none."""
        study = self.study
        if not is_ideal(study.cells[study.headline]) or not study.device_cells:
            return None
        rows = self.rows[(self.rows.split == self.split) & self.rows.cell.isin(study.device_cells)]
        if rows.empty:
            return None
        sizes = rows.drop_duplicates(["cell", "seed"]).groupby("cell", sort=False).samples.sum()
        fullest = list(sizes.index[sizes == sizes.max()])
        hardware = [cell for cell in fullest if scenario_of(study.cells[cell]).is_hardware]
        fullest = hardware or fullest
        if len({str(study.cells[cell]["device"]) for cell in fullest}) > 1:
            return None
        # An error that is only assumed, and that DD removes for free, must rule no encoding out.
        wants_dd = study.cells[fullest[0]]["device"].get("detuning_khz") == "typical"
        return min(fullest, key=lambda cell: study.has_dd(cell) != wants_dd)

    @cached_property
    def deciding_device(self) -> str | None:
        """`device`, unless it scored too few rows for a recommendation to rest on it."""
        if self.device is None:
            return None
        rows = self.rows[self.rows.split == self.split].drop_duplicates(["cell", "seed"])
        sizes = rows.groupby("cell").samples.agg("max" if self.design.fixed_test else "sum")
        enough = min(_ENOUGH_ROWS, sizes[self.study.headline] / 2)
        return self.device if sizes[self.device] >= enough else None

    def ideal_beside(self, cell: str) -> str | None:
        """The ideal cell with as many shots as `cell`, or else with the most."""
        cells = self.study.cells
        ideal = {shots_of(facts): name for name, facts in cells.items() if is_ideal(facts)}
        return ideal.get(shots_of(cells[cell]), ideal[max(ideal)]) if ideal else None
