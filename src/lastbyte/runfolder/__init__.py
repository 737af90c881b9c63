"""The run folder: `run.json` says what was run, and `samples.csv` has a row for each sample."""

from lastbyte.runfolder.columns import MEASURED, PERCENTILES, csv_line, csv_prefix
from lastbyte.runfolder.files import inspecting, refuse_link, refuse_used, replace, writing
from lastbyte.runfolder.record import planned_samples, read_record
from lastbyte.runfolder.writer import RunWriter

__all__ = [
    "MEASURED",
    "PERCENTILES",
    "RunWriter",
    "csv_line",
    "csv_prefix",
    "inspecting",
    "planned_samples",
    "read_record",
    "refuse_link",
    "refuse_used",
    "replace",
    "writing",
]
