"""`changes.csv`: a row for each metric of each cell and pool that is compared with a baseline."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lastbyte.analysis.columns import TIMES
from lastbyte.analysis.report import spreadsheet
from lastbyte.analysis.results import Result
from lastbyte.analysis.run import Run
from lastbyte.scenario.figures import METRICS

CHANGES = "changes.csv"
_ESTIMATES = (
    *("mean_added{}_ms", "mean_added{}_pct", "median_added{}_ms"),
    *("lost_round_trip{}_pct", "saved_round_trip{}_pct"),
)
_NUMBERS = (
    *("n", "baseline_mean_ms"),
    *(name.format(end) for name in _ESTIMATES for end in ("", "_low", "_high")),
    *("failed_pct", "baseline_failed_pct"),
)


def results(run: Run) -> list[Result]:
    pools = run.pools()
    return [result for result in [*run.cells, *pools] if result.compared]


def frame(compared: Sequence[Result]) -> pd.DataFrame:
    """Returns the statistics columns of `changes.csv`, indexed by position in `compared`."""
    return pd.concat([_piece(compared, m) for m in METRICS]).sort_index(kind="stable").round(4)


def _piece(compared: Sequence[Result], metric: str) -> pd.DataFrame:
    numbers = [result.estimator.changes(metric)[:, result.place] for result in compared]
    rows = pd.DataFrame(np.reshape(numbers, (-1, len(_NUMBERS))), columns=_NUMBERS)
    rows = rows.astype({"n": int})
    if metric not in TIMES:
        rows[[name for name in _NUMBERS if "round_trip" in name]] = np.nan
    rows.insert(0, "metric", metric)
    rows.insert(0, "pool", np.array(["cell" not in r.columns for r in compared], dtype=bool))
    added = rows[["mean_added_ms", "mean_added_low_ms", "mean_added_high_ms"]].to_numpy().T
    return rows.assign(
        baseline_cell=np.array(
            [r.baseline.columns.get("cell", np.nan) for r in compared if r.baseline]
        ),
        significant=spreadsheet.significance(added),
    )


def write(run: Run) -> None:
    compared = results(run)
    spreadsheet.write(run.path / CHANGES, run, compared, frame(compared))
