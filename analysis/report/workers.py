"""Processes that draw figures while the page is being put together."""

import gc
import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor

_MOST_WORKERS = 4
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def pool(tasks: int) -> ProcessPoolExecutor:
    """Forks the workers, so that they need not import matplotlib, which is slow."""
    workers = max(1, min(tasks, len(os.sched_getaffinity(0)), _MOST_WORKERS))
    return ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start)


def _start() -> None:
    """A worker leaves Ctrl-C to its parent, and exits when the parent does, even on `kill -9`."""
    gc.freeze()  # Searching the inherited objects for garbage took a third of a figure's time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_after_parent, daemon=True).start()


def _exit_after_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
