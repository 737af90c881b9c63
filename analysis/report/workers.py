"""Processes that draw figures while the page is being put together."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor

_MOST_WORKERS = 4


def pool(tasks: int) -> ProcessPoolExecutor:
    """Forked workers have matplotlib imported already, which is a good part of a figure's cost."""
    workers = max(1, min(tasks, len(os.sched_getaffinity(0)), _MOST_WORKERS))
    return ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _follow_parent)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent. And end with it: a pool's workers would outlive `kill -9`."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_after_parent, daemon=True).start()


def _exit_after_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
