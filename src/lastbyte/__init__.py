"""What post-quantum TLS 1.3 costs, measured over emulated networks."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

    from lastbyte.analysis.frames import Frames


def load(run: str | PathLike[str]) -> "Frames":
    """The `samples` and the `summary` of a run folder, as a named pair of pandas frames."""
    # Imported here so that the command line starts without pandas.
    from lastbyte.analysis import frames

    return frames.load(Path(run).expanduser())


def changes(run: str | PathLike[str]) -> "pd.DataFrame":
    """The rows of a run folder's `changes.csv`, computed from its samples."""
    from lastbyte.analysis import frames

    return frames.load_changes(Path(run).expanduser())
