"""The progress bar of a sweep."""

from collections import Counter
from datetime import timedelta
from typing import Self

from rich import progress
from rich.console import Console

from lastbyte.testbed.sweep.plan import Discarded, Event, Plan, Progress, Sample


class ProgressBar:
    def __init__(self, order: Plan) -> None:
        samples = order.scenario.samples
        self._done = Counter(
            {c.number: samples - len(order.wanted.get(c.number, ())) for c in order.scenario.cells}
        )
        self._bar = progress.Progress(
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TextColumn("{task.description}"),
            console=(console := Console(stderr=True)),
            auto_refresh=False,
            transient=True,
            disable=not console.is_terminal,
        )
        self._task = self._bar.add_task("samples", total=samples * len(self._done))

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._bar.stop()

    def show(self, event: Event) -> None:
        match event:
            case Sample(cell):
                self._done[cell] += 1
            case Discarded(cell):
                self._done[cell] = 0
            case Progress(lanes_in_use, seconds_left):
                left = timedelta(seconds=round(seconds_left))
                in_flight = f" {lanes_in_use} in flight," if lanes_in_use else ""
                text = f"samples,{in_flight} about {left} left"
                self._bar.update(
                    self._task, completed=self._done.total(), description=text, refresh=True
                )
