"""Splits `samples.csv` into fields, as we write it or as a spreadsheet saves it again."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from lastbyte.errors import UsageError
from lastbyte.runfolder.columns import MEASURED, csv_prefix, unescape
from lastbyte.textfile import Block

_END = "end of line"
"""Added to each line as a last field. A row with too few or too many fields has it elsewhere."""


class Table:
    def __init__(self, file: Path, record: Mapping[str, Any], top: Sequence[str]) -> None:
        """`top` are the first lines. A title, or Excel's `sep=;`, may stand above the header."""
        self.file, self._record = file, record
        for self._header_number, line in enumerate(top[:20], 1):
            self._separator = max(",;\t", key=line.count)
            self.header = [name.strip('" ').lower() for name in line.split(self._separator)]
            if {"cell", "sample"} <= {*self.header}:
                break
        else:
            raise UsageError(f"cannot read {file}: it has no header, or is not UTF-8 text")
        cells = [cell["columns"] for cell in record["scenario"]["cells"]]
        self._cell_names = list(cells[0])
        self._prefixes = {str(c["cell"]): csv_prefix(c.values()).decode() for c in cells}

    def fields(self, block: Block) -> pd.DataFrame:
        """The block's rows, by line number."""
        lines = [*block.lines, *([] if self._is_torn(block.tail) else [block.tail])]
        filler, first = f'{self._separator}" \t', block.first_number
        start = max(0, self._header_number + 1 - first)
        kept = [at for at in range(start, len(lines)) if lines[at].lstrip(filler)]
        lines, numbers = [lines[at] for at in kept], np.array(kept, int) + first
        if (shortened := self._without_cell_columns(lines)) is not None:
            return self._split(["cell", *self.header[len(self._cell_names) :]], shortened, numbers)
        return self._split(self.header, lines, numbers)

    def _is_torn(self, tail: str) -> bool:
        """Whether a last line without a line end was cut by a kill, or is whole."""
        try:
            fields = next(csv.reader([tail], delimiter=self._separator))
        except csv.Error:
            return True
        if len(fields) < len(self.header) or self._record["finished"]:
            return len(fields) < len(self.header)
        hosts = [self._record["machine"].get("host", ""), *self._record.get("hosts", ())]
        last = unescape(fields[-1])
        is_start = last not in hosts and any(str(host).startswith(last) for host in hosts)
        return self.header[-1] == "host" and is_start

    def _without_cell_columns(self, lines: Sequence[str]) -> list[str] | None:
        """They are most of the file, and need no parsing if they are exactly as we write them."""
        is_ours = self.header[: len(self._cell_names)] == self._cell_names
        if not is_ours or self._record["scenario"]["drawn"]:
            return None
        shortened = []
        for line in lines:
            cell = line[: line.find(",")]
            if not line.startswith(prefix := self._prefixes.get(cell, "\n")):
                return None
            shortened.append(cell + line[len(prefix) - 1 :])
        return shortened

    def _split(self, header: Sequence[str], lines: Sequence[str], numbers: Any) -> pd.DataFrame:
        known = {*MEASURED, *self._cell_names}
        names = {str(header.index(name)): name for name in known & {*header}} | {_END: _END}
        texts = {"config", _END, *(name for name, kind in MEASURED.items() if kind is str)}
        top = self._separator.join(map(str, range(len(header))))
        text = f"{self._separator}{_END}\n".join([top, *lines, ""])
        try:
            fields = pd.read_csv(
                io.BytesIO(text.encode()),
                sep=self._separator,
                usecols=list(names),
                dtype={at: "category" for at, name in names.items() if name in texts},
                index_col=False,
                keep_default_na=False,
                na_values=[""],
                skipinitialspace=True,
                low_memory=False,
            ).rename(columns=names)
        except pd.errors.ParserError:
            fields = pd.DataFrame()
        if len(fields) != len(lines) or "\0" in text:
            odd = pd.Series([bool(line.count('"') % 2 or "\0" in line) for line in lines], numbers)
            self.refuse(odd.idxmax(), "it has an unmatched quote, or a character that is not text")
        fields.index = numbers
        self.refuse_any(fields[_END] != _END, f"it does not have {len(self.header)} fields")
        return fields

    def numbers(self, column: pd.Series, *, whole: bool = False) -> Any:
        """A blank is NaN."""
        read = column
        if column.dtype.kind not in "iuf":
            # Beside commas that separate, the comma of 1,234 could also mark thousands.
            decimal = r",(?!\d{3}$)" if self._separator == "," else ","
            texts = column.astype(str).str.strip().str.replace(decimal, ".", regex=True)
            read = pd.to_numeric(texts, errors="coerce")
        numbers = read.to_numpy(float)
        sound = (numbers >= 0) & (numbers < 1e15) & (not whole or numbers == np.floor(numbers))
        if not sound.all() and (wrong := column.notna() & ~sound).any():
            self.refuse_any(wrong, f"{column.name} cannot be {str(column[wrong].iloc[0])!r:.40}")
        return numbers

    def refuse_any(self, wrong: pd.Series, problem: str) -> None:
        if wrong.any():
            self.refuse(wrong.idxmax(), problem)

    def refuse(self, line_number: object, problem: str) -> NoReturn:
        raise UsageError(f"cannot read {self.file}: line {line_number} is damaged: {problem}")
