"""Threads for kernels. numba's own parallel mode dies after a fork or under other threads."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

import numba
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_limit: ContextVar[int | None] = ContextVar("threads", default=None)


def thread_count() -> int:
    """The limit in force, else every core, within NUMBA_NUM_THREADS and OMP_NUM_THREADS."""
    cores: int = numba.config.NUMBA_NUM_THREADS
    openmp = os.environ.get("OMP_NUM_THREADS", "")
    return _limit.get() or max(1, min(cores, int(openmp) if openmp.isdigit() else cores))


@contextmanager
def thread_limit(threads: int | None) -> Iterator[None]:
    token = _limit.set(threads or _limit.get())
    try:
        yield
    finally:
        _limit.reset(token)


@contextmanager
def job_limit(n_jobs: int | None) -> Iterator[None]:
    """An estimator's `n_jobs`, which also binds the threads of numpy's linear algebra."""
    if n_jobs is None or n_jobs < 1:
        yield
        return
    with thread_limit(n_jobs), _native_pools().limit(limits=n_jobs):
        yield


@cache
def _native_pools() -> ThreadpoolController:
    return ThreadpoolController()  # finding the libraries takes milliseconds


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`map` on a pool of threads. Work that is nested in it stays on its thread."""
    threads = min(thread_count(), len(items))
    if threads <= 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(threads, initializer=_limit.set, initargs=(1,)) as pool:
        return list(pool.map(function, items))
