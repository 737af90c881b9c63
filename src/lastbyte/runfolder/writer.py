"""Adds samples to a run folder, so that a kill or a full disk at any moment loses none."""

import fcntl
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, Self

from lastbyte.errors import UsageError
from lastbyte.runfolder.columns import MEASURED, SAMPLES, csv_line, csv_prefix
from lastbyte.runfolder.files import inspecting, refuse_used, replace, writing
from lastbyte.runfolder.record import FORMAT, JOURNAL, RECORD, read_record
from lastbyte.scenario import Scenario


class RunWriter:
    """The one process that may add to a run folder."""

    def __init__(self, path: Path, record: dict[str, Any]) -> None:
        self.path, self.record, self._lock = path, record, ExitStack()
        self.scenario = Scenario.from_resolved(record["scenario"])
        self._prefixes = [csv_prefix(cell.columns().values()) for cell in self.scenario.cells]
        self._is_ours = False
        """Whether we wrote `samples.csv`. Only then is it known to take lines as we write them."""

    @classmethod
    def create(cls, path: Path, record: dict[str, Any]) -> Self:
        try:
            path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"cannot make the folder {path}: {error.strerror}") from None
        with _locked(path) as lock:
            refuse_used(path)
            writer = cls(path, {"format": FORMAT, "settled": {}, **record})
            writer._rewrite([])
            writer._lock = lock.pop_all()
        return writer

    @classmethod
    def reopen(cls, path: Path) -> Self:
        """Changes nothing yet."""
        with _locked(path) as lock:
            writer = cls(path, read_record(path))
            writer._lock = lock.pop_all()
        return writer

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._lock.close()

    def save_record(self) -> None:
        # The samples go first: a record must never say "finished" of samples that a crash lost.
        with writing(self.path / SAMPLES), _appending(self.path / SAMPLES) as samples:
            os.fsync(samples.fileno())
        replace(self.path / RECORD, [json.dumps(self.record, indent=1).encode(), b"\n"])
        with writing(self.path / JOURNAL):
            (self.path / JOURNAL).unlink(missing_ok=True)

    def set_count(self, name: str, cell_number: int, count: int) -> None:
        """Sets a cell's count in the record. It outlasts a kill, and is quicker than a save."""
        self._take_over()
        self.record[name][str(cell_number)] = count
        _append(self.path / JOURNAL, f"{json.dumps([name, str(cell_number), count])}\n".encode())

    def append(self, cell_number: int, measured: Mapping[str, Any]) -> None:
        if unknown := measured.keys() - MEASURED.keys():
            raise ValueError(f"not columns of {SAMPLES}: {sorted(unknown)}")
        self._take_over()
        _append(self.path / SAMPLES, self._line(cell_number, measured))

    def finish(self) -> None:
        if self.record["settled"]:
            self.keep(lambda cell, sample: True)  # Reading drops what came after a cell settled.
        self.record["finished"] = True
        self.save_record()

    def samples(self) -> Iterator[dict[str, Any]]:
        """Each sample's `cell` and measured columns, as numbers or text, and None where blank."""
        from lastbyte.runfolder.rows import read_rows  # A run starts sooner without pandas.

        rows = read_rows(self.path, self.record, to_rewrite=True)
        kinds = {"cell": int, **MEASURED}.items()
        return (
            {name: kind(v) if v == v else None for (name, kind), v in zip(kinds, row, strict=True)}
            for row in rows[["cell", *MEASURED]].itertuples(index=False)
        )

    def keep(self, predicate: Callable[[int, int], bool]) -> None:
        """Drops the samples whose cell and sample numbers the predicate refuses."""
        self._rewrite(row for row in self.samples() if predicate(row["cell"], row["sample"]))

    def _take_over(self) -> None:
        if not self._is_ours:
            self.keep(lambda cell, sample: True)

    def _rewrite(self, rows: Iterable[Mapping[str, Any]]) -> None:
        header = csv_line([*self.scenario.cells[0].columns(), *MEASURED])
        replace(
            self.path / SAMPLES, chain([header], (self._line(row["cell"], row) for row in rows))
        )
        self._is_ours = True
        self.record |= {"format": FORMAT, "measured": list(MEASURED)}
        self.save_record()

    def _line(self, cell_number: int, measured: Mapping[str, Any]) -> bytes:
        cell, prefix = self.scenario.cells[cell_number], self._prefixes[cell_number]
        if cell.drawn:
            prefix = csv_prefix(self.scenario.visit(cell, measured["sample"]).columns().values())
        return prefix + csv_line(map(measured.get, MEASURED))


def _appending(file: Path) -> BinaryIO:
    flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK
    return os.fdopen(os.open(file, flags, 0o666), "ab", buffering=0)


def _append(file: Path, line: bytes) -> None:
    with writing(file), _appending(file) as output:
        end = output.tell()
        try:
            while line:
                line = line[output.write(line) :]
        except OSError:
            output.truncate(end)  # Half a line would spoil the next one too.
            raise


def _locked(path: Path) -> ExitStack:
    with ExitStack() as lock, inspecting(path):
        descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        lock.callback(os.close, descriptor)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UsageError(f"another lastbyte is writing {path}") from None
        return lock.pop_all()
