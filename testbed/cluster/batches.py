"""Spreads a plan over the workers of a Dask cluster, and reports as a local sweep does.

A batch comes back whole or not at all, so Dask can run a dead worker's batch again.
"""

import math
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, suppress
from dataclasses import replace

from distributed import Client, Future, KilledWorker, wait

from lastbyte import programs
from lastbyte.errors import LastbyteError
from lastbyte.testbed.cluster import worker
from lastbyte.testbed.sweep import pace
from lastbyte.testbed.sweep.plan import Event, Plan, Progress, Started

PATIENCE_S = 30
# A batch waits for its slowest sample, so fewer batches are faster. But when a worker dies, its
# whole batch must be measured again.
BATCHES_PER_WORKER = 2
SAMPLES_PER_BATCH = 100_000


def measure(plan: Plan, address: str) -> Generator[Event, None, None]:
    """Yields a `Started` event for the run, then each batch's events, led by its own `Started`."""
    with closing(_connect(address)) as client:
        try:
            yield from _measure(client, plan)
        except KilledWorker as error:
            raise LastbyteError(f"{error.allowed_failures + 1} workers died of one batch") from None
        except (CancelledError, OSError):
            raise LastbyteError(f"lost the Dask scheduler at {address}") from None


def split(plan: Plan, workers: int) -> list[Plan]:
    """Batches of about one size, with cells that are compared with each other kept together."""
    groups = [
        {cell.number: samples for cell in group if (samples := plan.wanted.get(cell.number))}
        for group in plan.scenario.comparison_groups()
    ]
    total = _samples(plan.wanted)
    count = max(workers * BATCHES_PER_WORKER, math.ceil(total / SAMPLES_PER_BATCH))
    batches: list[dict[int, Sequence[int]]] = [{} for _ in range(count)]
    for group in sorted(groups, key=_samples, reverse=True):
        min(batches, key=_samples).update(group)
    return [replace(plan, wanted=wanted) for wanted in batches if wanted]


def _samples(wanted: Mapping[int, Sequence[int]]) -> int:
    return sum(map(len, wanted.values()))


def _connect(address: str) -> Client:
    try:
        return Client(address, timeout=PATIENCE_S)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise LastbyteError(f"cannot reach a Dask scheduler at {address}: {error}") from None


def _count_workers(client: Client) -> int:
    try:
        client.wait_for_workers(1, timeout=PATIENCE_S)
    except TimeoutError:
        raise LastbyteError(f"the cluster has had no worker for {PATIENCE_S} s") from None
    return len(client.nthreads())


def _measure(client: Client, plan: Plan) -> Iterator[Event]:
    build = programs.versions()["build"]
    workers = _count_workers(client)
    client.run(worker.require_fit, build)
    first = Plan(plan.scenario, {plan.scenario.cells[0].number: [0]}, plan.link)
    facts = client.submit(worker.describe, first, build, pure=False).result()
    yield Started(facts | {"hosts": {}})

    batches = split(replace(plan, link=facts["link"]), workers)
    pending = {
        client.submit(worker.measure_batch, batch, build, facts["tcp"], pure=False)
        for batch in batches
    }
    began = time.monotonic()
    expected_s = pace.estimate_s(plan.scenario, plan.lanes) / workers
    while pending:
        for future in _finished(pending):
            pending.remove(future)
            yield from future.result()
            future.release()
            expected_s = (time.monotonic() - began) * len(batches) / (len(batches) - len(pending))
        yield Progress(0, max(0, began + expected_s - time.monotonic()))
        _count_workers(client)


def _finished(futures: set[Future[list[Event]]]) -> list[Future[list[Event]]]:
    with suppress(TimeoutError):
        wait(futures, timeout=1, return_when="FIRST_COMPLETED")
    return [future for future in futures if future.done()]
