"""The run folder: `run.json` says what was run, and `samples.csv` has a line per connection."""

import csv
import fcntl
import gzip
import io
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, Self

from lastbyte.errors import LastbyteError, UsageError
from lastbyte.scenario import Scenario, ScenarioError

FORMAT = 2
RECORD = "run.json"
SAMPLES = "samples.csv"
PERCENTILES = (50, 75, 90, 95, 99)
"""Those that the summary reports, and so those that lag must not move."""

MEASURED: Mapping[str, type] = {
    "sample": int,
    "status": str,
    "tcp_ms": float,
    "handshake_ms": float,
    "ttfb_ms": float,
    "ttlb_ms": float,
    "lag_ms": float,
    "handshake_lag_ms": float,
    "negotiated_group": str,
    "negotiated_signature": str,
    "handshake_bytes_up": int,
    "handshake_bytes_down": int,
    "retransmissions_up": int,
    "retransmissions_down": int,
    "client_cpu_ms": float,
    "server_cpu_ms": float,
    "client_handshake_cpu_ms": float,
    "server_handshake_cpu_ms": float,
    "host": str,
}
"""The columns that follow the cell's own."""

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "'")


def escape(value: object) -> object:
    """Keep text on one line, and keep a spreadsheet from running it as a formula."""
    if not isinstance(value, str):
        return value
    line = " ".join(value.splitlines())
    return f"'{line}" if line.startswith(_FORMULA_STARTS) else line


def unescape(text: str) -> str:
    return text.removeprefix("'")


def csv_line(values: Iterable[object]) -> bytes:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(map(escape, values))
    return line.getvalue().encode()


def csv_prefix(values: Iterable[object]) -> bytes:
    """The start that many lines share."""
    return csv_line(values)[:-1] + b","


def read_record(path: Path) -> dict[str, Any]:
    """The record, checked, and as this version would have written it."""
    try:
        record: dict[str, Any] = json.loads((path / RECORD).read_bytes())
        if record["format"] > FORMAT:
            raise UsageError(
                f"{path} has format {record['format']}, and this lastbyte reads up to format"
                f" {FORMAT}: upgrade lastbyte"
            )
        scenario = Scenario.from_resolved(record["scenario"]).resolved()
    except OSError as error:
        raise UsageError(f"{path} is not a run folder: {RECORD}: {error.strerror}") from None
    except ScenarioError as error:
        raise UsageError(f"{path / RECORD}: {error}") from None
    except (ValueError, LookupError, TypeError):
        raise UsageError(f"{path / RECORD} is damaged, or is not lastbyte's") from None
    return {"settled": {}} | record | {"scenario": scenario}


@contextmanager
def inspecting(folder: Path | None) -> Iterator[None]:
    """Tell in plain words why a folder that the user named cannot be looked into."""
    try:
        yield
    except OSError as error:
        raise UsageError(f"cannot use the folder {folder}: {error.strerror}") from None


def refuse_used(path: Path | None) -> None:
    with inspecting(path), suppress(FileNotFoundError):
        if path and (path.is_file() or any(path.iterdir())):
            raise UsageError(f"{path} already holds something: name a new or empty folder")


def samples_file(path: Path) -> Path:
    for file in (path / SAMPLES, path / f"{SAMPLES}.gz"):
        if file.exists():
            return file
    raise UsageError(f"{path} has no {SAMPLES}")


def whole_lines(path: Path) -> Iterator[bytes]:
    """The header and the samples, without a last line that a kill tore."""
    file = samples_file(path)
    with gzip.open(file) if file.suffix == ".gz" else file.open("rb") as lines:
        yield from (line for line in lines if line.endswith(b"\n"))


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Tell of a full disk or a missing permission in plain words."""
    try:
        yield
    except OSError as error:
        raise LastbyteError(f"cannot write {path}: {error.strerror}") from None


def replace(file: Path, chunks: Iterable[bytes]) -> None:
    """Write a file so that a reader, or a crash, finds either all of the old or all of the new."""
    draft = file.with_name(f".{file.name}.draft")
    with writing(file):
        try:
            with draft.open("wb") as output:
                output.writelines(chunks)
                output.flush()
                os.fsync(output.fileno())
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)


class RunWriter:
    """The one process that may add to a run folder."""

    def __init__(self, path: Path, record: dict[str, Any]) -> None:
        self.path = path
        self.record = record
        cells = [cell["columns"] for cell in record["scenario"]["cells"]]
        self._header = csv_line([*cells[0], *MEASURED])
        self._prefixes = {cell["cell"]: csv_prefix(cell.values()) for cell in cells}
        self._lock = _lock(path)

    @classmethod
    def create(cls, path: Path, record: dict[str, Any]) -> Self:
        try:
            path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"cannot make the folder {path}: {error.strerror}") from None
        writer = cls(path, {"format": FORMAT, **record})
        with writer._closed_on_error():
            refuse_used(path)
            replace(path / SAMPLES, [writer._header])
            writer.save_record()
        return writer

    @classmethod
    def reopen(cls, path: Path) -> Self:
        writer = cls(path, read_record(path))
        with writer._closed_on_error():
            replace(path / SAMPLES, whole_lines(path))
        return writer

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        os.close(self._lock)

    def save_record(self) -> None:
        # The samples go first: a record must never say "finished" of samples that a crash lost.
        with writing(self.path / SAMPLES), (self.path / SAMPLES).open("rb") as samples:
            os.fsync(samples.fileno())
        replace(self.path / RECORD, [json.dumps(self.record, indent=1).encode(), b"\n"])

    def append(self, cell_number: int, measured: Mapping[str, object]) -> None:
        if unknown := measured.keys() - MEASURED.keys():
            raise ValueError(f"not columns of {SAMPLES}: {sorted(unknown)}")
        line = self._prefixes[cell_number] + csv_line(map(measured.get, MEASURED))
        file = self.path / SAMPLES
        with writing(file), file.open("ab", buffering=0) as samples:
            end = samples.tell()
            try:
                while line:
                    line = line[samples.write(line) :]
            except OSError:
                samples.truncate(end)  # Half a line would spoil the next one too.
                raise

    def samples(self) -> Iterator[dict[str, Any]]:
        """Each sample's `cell` and measured columns, as numbers or text, and None where blank."""
        return map(self._parse, islice(whole_lines(self.path), 1, None))

    def keep(self, predicate: Callable[[int, int], bool]) -> None:
        """Drop the samples whose cell and sample numbers the predicate refuses."""

        def kept(line: bytes) -> bool:
            sample = self._parse(line)
            return predicate(sample["cell"], sample["sample"])

        lines = whole_lines(self.path)
        replace(self.path / SAMPLES, (line for line in lines if line == self._header or kept(line)))

    def _parse(self, line: bytes) -> dict[str, Any]:
        try:
            fields = next(csv.reader([line.decode()]))
            measured = zip(MEASURED.items(), fields[-len(MEASURED) :], strict=True)
            return {"cell": int(fields[0])} | {
                name: kind(unescape(text)) if text else None for (name, kind), text in measured
            }
        except (ValueError, csv.Error):
            raise UsageError(f"{self.path / SAMPLES} has a damaged line: {line[:80]!r}") from None

    @contextmanager
    def _closed_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.__exit__()
            raise


def _lock(path: Path) -> int:
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise UsageError(f"another lastbyte is writing {path}") from None
    return descriptor
