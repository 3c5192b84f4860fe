"""Spreads blocks of rows over the cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_MOST_THREADS = 4


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def map_in_order(work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Use the threads that BLAS would, a block each: it gains nothing within one thin block."""
    if threading.current_thread() is not threading.main_thread():
        # Dask, or the caller, is already using the cores.
        yield from map(work, items)
        return
    allowed = min((library["num_threads"] for library in _blas().info()), default=os.cpu_count())
    if (threads := min(allowed or 1, _MOST_THREADS)) == 1:
        yield from map(work, items)
        return
    with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
        waiting: deque[Future[R]] = deque()
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > 4 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
