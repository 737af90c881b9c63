"""The one reader of `samples.csv`. It checks each row, so that damage is never read as a result."""

import re
from collections.abc import Mapping
from contextlib import closing
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lastbyte.errors import UsageError
from lastbyte.runfolder.columns import MEASURED, SAMPLES, unescape
from lastbyte.runfolder.record import RECORD, planned_samples
from lastbyte.runfolder.table import Table
from lastbyte.scenario import Scenario
from lastbyte.textfile import Block, read_blocks

_ALWAYS = ["cell", "sample", "status", "handshake_ms", "ttfb_ms", "ttlb_ms"]
_ALWAYS += ["lag_ms", "handshake_lag_ms"]
_PLAIN_NAME = re.compile(r"(?!true$|false$)[a-z][a-z_-]*", re.ASCII | re.IGNORECASE)
_SPREADSHEET_ROWS = 2**20


def samples_file(path: Path) -> Path:
    for file in (path / SAMPLES, path / f"{SAMPLES}.gz"):
        if file.exists():
            return file
    raise UsageError(f"{path} has no {SAMPLES}")


def read_rows(path: Path, record: Mapping[str, Any], *, to_rewrite: bool = False) -> pd.DataFrame:
    """`cell`, the measured and the drawn columns, sorted by cell and sample. A blank is NaN."""
    file, cells = samples_file(path), record["scenario"]["cells"]
    most_lines = record["scenario"]["samples"] * len(cells) + _SPREADSHEET_ROWS
    widest = 2000 + 4 * max(len(str(cell["columns"])) for cell in cells)
    with closing(read_blocks(file, most_lines, most_lines * widest)) as blocks:
        first = next(blocks, Block(1, [], ""))
        table = Table(file, record, first.lines or [first.tail])
        _check_header(table, record, to_rewrite)
        rows = _Rows(table, record)
        for block in chain([first], blocks):
            rows.add(table.fields(block))
    return rows.frame()


def _check_header(table: Table, record: Mapping[str, Any], to_rewrite: bool) -> None:
    for name in sorted(MEASURED.keys() & record.get("measured", ()) | {*_ALWAYS}):
        if table.header.count(name) != 1:
            raise UsageError(f"{table.file} must have one column called {name}")
    added = {*table.header} - {*record["scenario"]["cells"][0]["columns"], *MEASURED, ""}
    if added and to_rewrite:
        raise UsageError(
            f"{table.file} has a column {min(added)!r} that lastbyte did not write, and would"
            " lose: move it to a file of its own"
        )


class _Rows:
    """Each row goes straight to its place in the plan, so a large run is held only once."""

    def __init__(self, table: Table, record: Mapping[str, Any]) -> None:
        self._table, self._record = table, record
        self._cells = [cell["columns"] for cell in record["scenario"]["cells"]]
        self._has_our_client = np.array([not cell["client"] for cell in self._cells])
        self._seen = np.zeros((len(self._cells), record["scenario"]["samples"]), bool)
        self._values = {
            name: np.empty(self._seen.shape, np.int32 if kind is str else float)
            for name, kind in MEASURED.items()
            if name != "sample"
        }
        self._codes: dict[str, dict[str, int]] = {n: {} for n in MEASURED if MEASURED[n] is str}

    def add(self, fields: pd.DataFrame) -> None:
        given = fields.reindex(columns=["cell", *MEASURED])
        columns = {
            name: self._coded(given[name])
            if kind is str
            else self._table.numbers(given[name], whole=kind is int)
            for name, kind in {"cell": int, **MEASURED}.items()
        }
        rows = pd.DataFrame(columns, fields.index, copy=False)
        place = self._place(rows)
        if fields.columns.intersection(list(self._cells[0])).size > 1:
            self._check_cells(fields, *place)
        self._check_outcomes(rows, self._has_our_client[place[0]])
        for name, values in self._values.items():
            values[place] = columns[name]

    def frame(self) -> pd.DataFrame:
        planned = np.array(planned_samples(self._record))
        # Some samples were still in flight as their cell settled.
        kept = self._seen & (np.arange(self._seen.shape[1]) < planned[:, None])
        if self._record["finished"]:
            self._require_all(kept.sum(axis=1), planned)
        cells, samples = np.nonzero(kept)
        columns: dict[str, Any] = {"cell": cells, "sample": samples}
        columns |= {name: self._values.pop(name)[kept] for name in list(self._values)}
        for name, codes in self._codes.items():
            texts = pd.Categorical.from_codes(columns[name], pd.Index(list(codes), dtype=str))
            columns[name] = texts.reorder_categories(sorted(codes))
        return pd.DataFrame(columns | self._drawn(cells, samples), copy=False)

    def _coded(self, column: pd.Series) -> Any:
        """Each text as its number in `_codes`. A blank is -1."""
        texts, codes = column.astype("category").cat, self._codes[str(column.name)]
        own = [codes.setdefault(unescape(text.strip()), len(codes)) for text in texts.categories]
        return np.array([*own, -1])[texts.codes]

    def _place(self, rows: pd.DataFrame) -> tuple[Any, Any]:
        for name, count in zip(("cell", "sample"), self._seen.shape, strict=True):
            if (stray := ~(rows[name] < count)).any():
                number = rows[name][stray].iloc[0]
                self._table.refuse_any(stray, f"{RECORD} has no {name} {number:.0f}")
        place = rows["cell"].to_numpy(int), rows["sample"].to_numpy(int)
        repeated = (rows["cell"] * self._seen.shape[1] + rows["sample"]).duplicated()
        self._table.refuse_any(repeated | self._seen[place], "the file has it more than once")
        self._seen[place] = True
        return place

    def _check_cells(self, fields: pd.DataFrame, cells: Any, samples: Any) -> None:
        """Finds the rows of another run."""
        expected = self._cell_frame.iloc[cells].set_index(fields.index)
        expected = expected.assign(**self._drawn(cells, samples))
        for name in expected.select_dtypes("number").columns.intersection(fields.columns):
            same = np.isclose(self._table.numbers(fields[name]), expected[name])
            problem = f"its {name} is not that of its cell in {RECORD}"
            self._table.refuse_any(expected[name].notna() & ~same, problem)
        if "config" in fields:
            # A spreadsheet rewrites other names, such as 010 or true, as it saves them.
            configs = expected["config"]
            plain = configs.isin(list(filter(_PLAIN_NAME.fullmatch, configs.unique())))
            differs = plain & (fields["config"].astype(object) != configs)
            self._table.refuse_any(differs, f"its config is not that of its cell in {RECORD}")

    def _check_outcomes(self, rows: pd.DataFrame, has_our_client: Any) -> None:
        ok, blank = rows["status"] == self._codes["status"].get("ok"), rows[_ALWAYS].isna()
        lacks_earlier = blank["handshake_ms"] | blank["ttfb_ms"]  # The user's client may omit them.
        problems = {
            "it has no status": rows["status"] < 0,
            "it lacks a lag": blank["lag_ms"] | (blank["handshake_lag_ms"] > blank["handshake_ms"]),
            "it is ok, but lacks a time": ok & (blank["ttlb_ms"] | lacks_earlier & has_our_client),
            "it has a last byte, but is not ok": ~ok & ~blank["ttlb_ms"],
        }
        for problem, wrong in problems.items():
            self._table.refuse_any(wrong, problem)

    def _require_all(self, counts: Any, planned: Any) -> None:
        for cell in np.flatnonzero(counts < planned):
            raise UsageError(
                f"{self._table.file} has {counts.sum():,} of the {planned.sum():,} samples that"
                f" {RECORD} says were measured (cell {cell} has {counts[cell]:,} of"
                f" {planned[cell]:,}). Rows are missing: restore the whole file, or run the"
                " scenario again"
            )

    def _drawn(self, cells: Any, samples: Any) -> dict[str, Any]:
        names = self._record["scenario"]["drawn"]
        if not (names and (population := self._scenario.population)):
            return {}
        pairs = [(self._scenario.cells[cell], n) for cell, n in zip(cells, samples, strict=True)]
        return {name: [population.value(cell, name, n) for cell, n in pairs] for name in names}

    @cached_property
    def _scenario(self) -> Scenario:
        return Scenario.from_resolved(self._record["scenario"])

    @cached_property
    def _cell_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self._cells)
