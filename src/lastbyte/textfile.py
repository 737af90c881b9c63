"""Reads files that may come from a stranger, without waiting on a pipe or filling the memory."""

import gzip
import io
import os
import stat
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from lastbyte.errors import UsageError

LONGEST_LINE = 1_000_000
BLOCK_SIZE = 8_000_000


@contextmanager
def _opened(file: Path) -> Iterator[BinaryIO]:
    try:
        if not stat.S_ISREG(file.stat().st_mode):
            raise UsageError(f"cannot read {file}: it is not a regular file")
        with os.fdopen(os.open(file, os.O_RDONLY | os.O_NONBLOCK), "rb") as stream:
            yield stream
    except (OSError, EOFError, zlib.error) as error:
        raise UsageError(f"cannot read {file}: {getattr(error, 'strerror', '') or error}") from None


def read_file(file: Path, most_bytes: int = 256 * 2**20) -> bytes:
    with _opened(file) as stream:
        if os.fstat(stream.fileno()).st_size > most_bytes:
            raise UsageError(f"{file} is larger than the limit of {most_bytes:,} bytes")
        return stream.read(most_bytes)


class Block(NamedTuple):
    first_number: int
    lines: list[str]
    """Without their ends."""
    tail: str
    """What follows the file's last line end."""


def read_blocks(file: Path, most_lines: int, most_bytes: int) -> Generator[Block, None, None]:
    """The lines of a UTF-8 file, or of a `.gz` of one, with any kind of line end."""
    too_large = f"{file} is past the limit of {most_lines:,} lines or {most_bytes:,} bytes"
    with _opened(file) as stream:
        if os.fstat(stream.fileno()).st_size > most_bytes:
            raise UsageError(too_large)
        content = gzip.open(stream) if file.suffix.lower() == ".gz" else stream  # noqa: SIM115
        with io.TextIOWrapper(content, encoding="utf-8-sig", errors="replace") as text:
            count = 0
            while chunk := text.read(BLOCK_SIZE) + text.readline(LONGEST_LINE):
                *lines, tail = chunk.split("\n")
                if max(map(len, [*lines, tail])) >= LONGEST_LINE:
                    raise UsageError(f"{file} has a line over {LONGEST_LINE:,} characters long")
                count, most_bytes = count + len(lines), most_bytes - len(chunk)
                if count > most_lines or most_bytes < 0:
                    raise UsageError(too_large)
                yield Block(count - len(lines) + 1, lines, tail)


def read_lines(file: Path, most_lines: int, most_bytes: int) -> Generator[str, None, None]:
    for block in read_blocks(file, most_lines, most_bytes):
        yield from block.lines
        yield from filter(None, [block.tail])
