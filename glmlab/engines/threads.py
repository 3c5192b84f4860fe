"""Spreads blocks of rows over the cores."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, reduce
from typing import TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

_MOST_THREADS = 4


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def map_reduce(work: Callable[[T], R], merge: Callable[[R, R], R], items: Sequence[T]) -> R:
    """Use the threads that BLAS would, on a run of blocks each: it gains nothing on a thin one."""

    def run(part: Sequence[T]) -> R:
        return reduce(merge, map(work, part))

    # Off the main thread, Dask or the caller is already using the cores.
    if len(items) == 1 or threading.current_thread() is not threading.main_thread():
        return run(items)
    allowed = min((library["num_threads"] for library in _blas().info()), default=1)
    size = -(-len(items) // min(allowed, _MOST_THREADS))
    first, *others = (items[start : start + size] for start in range(0, len(items), size))
    with _blas().limit(limits=1), ThreadPoolExecutor(_MOST_THREADS) as pool:
        elsewhere = pool.map(run, others)
        return reduce(merge, elsewhere, run(first))
