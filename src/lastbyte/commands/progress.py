"""A sweep's progress: a bar on a terminal, and otherwise a line now and then."""

import time
from collections import Counter
from datetime import timedelta
from typing import Self

from rich import progress
from rich.console import Console

from lastbyte.testbed.sweep.plan import Discarded, Event, Plan, Progress, Sample

LINE_INTERVAL_S = 15


class ProgressBar:
    def __init__(self, plan: Plan) -> None:
        self._done = Counter[int]()
        self._wanted = sum(map(len, plan.wanted.values()))
        self._console = Console(stderr=True, highlight=False)
        self._bar = progress.Progress(
            progress.BarColumn(),
            progress.TextColumn("{task.description}"),
            console=self._console,
            auto_refresh=False,
            transient=True,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task("starting", total=self._wanted)
        self._printed_at = time.monotonic()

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
            case Progress():
                self._update(event)

    def _update(self, event: Progress) -> None:
        done = self._done.total()
        total = self._wanted if event.samples_left is None else done + event.samples_left
        in_flight = f" {event.lanes_in_use} in flight," if event.lanes_in_use else ""
        left = timedelta(seconds=round(event.seconds_left))
        text = f"{done:,} of {total:,} samples,{in_flight} about {left} left"
        self._bar.update(self._task, completed=done, total=total, description=text, refresh=True)
        if not self._console.is_terminal and time.monotonic() - self._printed_at > LINE_INTERVAL_S:
            self._console.print(text)
            self._printed_at = time.monotonic()
