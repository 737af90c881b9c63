"""Writes into folders that may come from a stranger, and so never through a symbolic link."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lastbyte.errors import LastbyteError, UsageError


@contextmanager
def inspecting(folder: Path | None) -> Iterator[None]:
    """Explains why a folder that the user named cannot be looked into."""
    try:
        yield
    except OSError as error:
        raise UsageError(f"cannot use the folder {folder}: {error.strerror}") from None


def refuse_used(path: Path | None) -> None:
    with inspecting(path), suppress(FileNotFoundError):
        if path and (path.is_file() or any(path.iterdir())):
            raise UsageError(f"{path} already holds something: name a new or empty folder")


def refuse_link(folder: Path) -> None:
    """For a folder inside a run folder, such as `figures`. The user did not name its target."""
    if folder.is_symlink():
        raise UsageError(
            f"{folder} is a symbolic link, and nothing is written through one: remove it"
        )


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Explains a full disk or a missing permission."""
    try:
        yield
    except OSError as error:
        raise LastbyteError(f"cannot write {path}: {error.strerror}") from None


def replace(file: Path, chunks: Iterable[bytes]) -> None:
    """Write a file so that a reader, or a crash, finds either all of the old or all of the new."""
    draft = file.with_name(f".{file.name}.draft")
    with writing(file):
        draft.unlink(missing_ok=True)
        try:
            with draft.open("xb") as output:
                output.writelines(chunks)
                output.flush()
                os.fsync(output.fileno())
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)
