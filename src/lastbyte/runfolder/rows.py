"""The one reader of `samples.csv`. It takes the file as a spreadsheet saves it too.

Every row is checked against the record, so that damage is never read as a result.
"""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from lastbyte.errors import UsageError
from lastbyte.runfolder.columns import MEASURED, SAMPLES, unescape
from lastbyte.runfolder.record import RECORD, planned_samples
from lastbyte.scenario import Scenario
from lastbyte.textfile import read_lines

_TIMES_OF_SUCCESS = ["handshake_ms", "ttfb_ms", "ttlb_ms"]
_ALWAYS = ["cell", "sample", "status", *_TIMES_OF_SUCCESS, "lag_ms", "handshake_lag_ms"]
_TEXTS = [name for name, kind in MEASURED.items() if kind is str]
_PLAIN_NAME = re.compile(r"(?!true$|false$)[a-z][a-z_-]*", re.ASCII | re.IGNORECASE)
_BATCH_BYTES = 20_000_000
_SPREADSHEET_ROWS = 2**20
_END = "\N{SYMBOL FOR NEWLINE}"
"""Added to each line as a last field. A row with too few or too many fields has it elsewhere."""


def samples_file(path: Path) -> Path:
    for file in (path / SAMPLES, path / f"{SAMPLES}.gz"):
        if file.exists():
            return file
    raise UsageError(f"{path} has no {SAMPLES}")


def read_rows(path: Path, record: Mapping[str, Any], *, to_rewrite: bool = False) -> pd.DataFrame:
    """`cell`, the measured and the drawn columns, in the order of the file. A blank is NaN."""
    file, cells = samples_file(path), record["scenario"]["cells"]
    most_rows = record["scenario"]["samples"] * len(cells)
    widest = max(len(str(cell["columns"])) for cell in cells) * 4 + 1000
    most_lines = most_rows + _SPREADSHEET_ROWS
    with closing(read_lines(file, most_lines, most_lines * widest)) as lines:
        table = _Table(file, record, lines)
        if to_rewrite:
            table.refuse_added_columns()
        rows = pd.concat(table.batches(lines), ignore_index=True)
    planned = np.array(planned_samples(record))
    rows = rows[rows["sample"] < planned[rows["cell"]]]  # Some were in flight as the cell settled.
    if record["finished"]:
        _require_all(file, np.bincount(rows["cell"], minlength=len(cells)), planned)
    for name in _TEXTS:
        rows[name] = rows[name].astype("category").map(unescape, na_action="ignore")
    return rows.astype(dict.fromkeys(_TEXTS, "category"))


def _require_all(file: Path, counts: Any, planned: Any) -> None:
    if len(short := np.flatnonzero(counts < planned)):
        raise UsageError(
            f"{file} has {counts.sum():,} of the {planned.sum():,} samples that {RECORD} says were"
            f" measured (cell {short[0]} has {counts[short[0]]:,} of {planned[short[0]]:,})."
            " Rows are missing: restore the whole file, or run the scenario again"
        )


class _Table:
    def __init__(self, file: Path, record: Mapping[str, Any], lines: Iterator[str]) -> None:
        self._file, self._record = file, record
        self._cells = pd.DataFrame([cell["columns"] for cell in record["scenario"]["cells"]])
        self._seen = np.zeros((len(self._cells), record["scenario"]["samples"]), bool)
        self._drawn = record["scenario"]["drawn"]
        self._scenario = Scenario.from_resolved(record["scenario"]) if self._drawn else None
        self._read_header(lines)

    def _read_header(self, lines: Iterator[str]) -> None:
        """A title, or Excel's `sep=;`, may stand above it."""
        for self._line_number, line in enumerate(islice(lines, 20), 1):
            self._separator = max(",;\t", key=line.count)
            self._header = [name.strip('" \n').lower() for name in line.split(self._separator)]
            if {"cell", "sample"} <= {*self._header}:
                break
        else:
            raise UsageError(f"cannot read {self._file}: it has no header, or is not UTF-8 text")
        for name in MEASURED.keys() & self._record.get("measured", ()) | {*_ALWAYS}:
            if self._header.count(name) != 1:
                raise UsageError(f"{self._file} must have one column called {name}")

    def refuse_added_columns(self) -> None:
        if added := {*self._header} - {*self._cells, *MEASURED, ""}:
            raise UsageError(
                f"{self._file} has a column {min(added)!r} that lastbyte did not write, and would"
                " lose: move it to a file of its own"
            )

    def batches(self, lines: Iterator[str]) -> Iterator[pd.DataFrame]:
        batch: dict[int, str] = {}
        size, filler = 0, f'{self._separator}" \t\n'
        for number, line in enumerate(lines, self._line_number + 1):
            if line.strip(filler) and (line.endswith("\n") or not self._is_torn(line)):
                batch[number] = line.rstrip("\n")
                size += len(line) + 100
            if size > _BATCH_BYTES:
                yield self._checked(batch)
                batch, size = {}, 0
        yield self._checked(batch)

    def _is_torn(self, line: str) -> bool:
        """Whether a last line without a newline was cut by a kill, or is whole."""
        try:
            fields = next(csv.reader([line], delimiter=self._separator))
        except csv.Error:
            return True
        if len(fields) < len(self._header) or self._record["finished"]:
            return len(fields) < len(self._header)
        hosts = [self._record["machine"].get("host", ""), *self._record.get("hosts", ())]
        last = unescape(fields[-1])
        is_start = last not in hosts and any(str(host).startswith(last) for host in hosts)
        return self._header[-1] == "host" and is_start

    def _checked(self, batch: Mapping[int, str]) -> pd.DataFrame:
        fields = self._fields(batch)
        rows = fields.reindex(columns=["cell", *MEASURED])
        for name, kind in {"cell": int, **MEASURED}.items():
            if kind is str:
                rows[name] = rows[name].astype("object").str.strip()
            else:
                rows[name] = self._numbers(rows[name], whole=kind is int)
        self._check_numbering(rows)
        rows = rows.astype({"cell": "int64", "sample": "int64"})
        visits = self._visits(rows)
        self._check_cells(fields, visits)
        self._check_outcomes(rows)
        return rows.join(visits[self._drawn])

    def _visits(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The columns of each row's cell as the record has them, with the drawn ones filled in."""
        visits = self._cells.iloc[rows["cell"]].set_index(rows.index)
        if self._scenario and (population := self._scenario.population):
            cells = [self._scenario.cells[number] for number in rows["cell"]]
            pairs = list(zip(cells, rows["sample"], strict=True))
            for name in self._drawn:
                visits[name] = [population.value(cell, name, sample) for cell, sample in pairs]
        return visits

    def _fields(self, batch: Mapping[int, str]) -> pd.DataFrame:
        """The known columns, by line number."""
        wanted = {*MEASURED, "config", *self._drawn, *self._cells.select_dtypes("number")}
        names = {self._header.index(name): name for name in wanted & {*self._header}}
        names[len(self._header)] = _END
        ending = f"{self._separator}{_END}\n"
        for number, line in batch.items():
            if line.count('"') % 2 or "\0" in line:
                self._refuse(number, "it has an unmatched quote, or a character that is not text")
        top = self._separator.join(map(str, range(len(self._header))))
        fields = pd.read_csv(
            io.StringIO(ending.join([top, *batch.values(), ""])),
            sep=self._separator,
            usecols=list(names),
            dtype={str(at): "object" for at, name in names.items() if name in (*_TEXTS, "config")},
            index_col=False,
            keep_default_na=False,
            na_values=[""],
            skipinitialspace=True,
            low_memory=False,
        )
        fields.columns = pd.Index([names[at] for at in sorted(names)])
        fields.index = pd.Index(batch, dtype="int64")
        self._refuse_any(fields[_END] != _END, f"it does not have {len(self._header)} fields")
        return fields

    def _numbers(self, column: pd.Series, *, whole: bool = False) -> pd.Series:
        texts = column
        if column.dtype.kind not in "iuf":
            # Beside commas that separate, the comma of 1,234 could also mark thousands.
            decimal = r",(?!\d{3}$)" if self._separator == "," else ","
            texts = column.astype(str).str.strip().str.replace(decimal, ".", regex=True)
        numbers = pd.to_numeric(texts, errors="coerce").astype("float64")
        sound = numbers.between(0, 1e15) & ((numbers % 1 == 0) | (not whole))
        if (wrong := column.notna() & ~sound).any():
            problem = f"{column.name} cannot be {str(column[wrong].iloc[0])!r:.40}"
            self._refuse_any(wrong, problem)
        return numbers

    def _check_numbering(self, rows: pd.DataFrame) -> None:
        for name, count in zip(("cell", "sample"), self._seen.shape, strict=True):
            if (stray := ~(rows[name] < count)).any():
                self._refuse_any(stray, f"{RECORD} has no {name} {rows[name][stray].iloc[0]:.0f}")
        place = rows["cell"].to_numpy(int), rows["sample"].to_numpy(int)
        repeated = rows.duplicated(["cell", "sample"]) | self._seen[place]
        self._refuse_any(repeated, "the file has this sample more than once")
        self._seen[place] = True

    def _check_cells(self, fields: pd.DataFrame, cells: pd.DataFrame) -> None:
        """Finds the rows of another run."""
        for name in cells.select_dtypes("number").columns.intersection(fields.columns):
            differs = cells[name].notna() & ~np.isclose(self._numbers(fields[name]), cells[name])
            self._refuse_any(differs, f"its {name} is not that of its cell in {RECORD}")
        if "config" in fields:
            # A spreadsheet rewrites other names, such as 010 or true, as it saves them.
            plain = [name for name in self._cells["config"] if _PLAIN_NAME.fullmatch(name)]
            differs = cells["config"].isin(plain) & (fields["config"] != cells["config"])
            self._refuse_any(differs, f"its config is not that of its cell in {RECORD}")

    def _check_outcomes(self, rows: pd.DataFrame) -> None:
        ok = rows["status"] == "ok"
        self._refuse_any(rows["status"].isna(), "it has no status")
        unknown_lag = rows["handshake_ms"].notna() & rows["handshake_lag_ms"].isna()
        self._refuse_any(unknown_lag | rows["lag_ms"].isna(), "it lacks a lag")
        self._refuse_any(
            ok & rows[_TIMES_OF_SUCCESS].isna().any(axis=1), "it is ok, but lacks a time"
        )
        self._refuse_any(~ok & rows["ttlb_ms"].notna(), "it has a last byte, but is not ok")

    def _refuse_any(self, wrong: pd.Series, problem: str) -> None:
        if wrong.any():
            self._refuse(wrong[wrong].index[0], problem)

    def _refuse(self, line_number: int, problem: str) -> NoReturn:
        raise UsageError(f"cannot read {self._file}: line {line_number} is damaged: {problem}")
