"""Threads over disjoint blocks of work. Blocks never depend on the thread count, and so results never do."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

import numpy as np

T = TypeVar("T")
R = TypeVar("R")

# Below this many elementary steps, a block costs more to hand out than to run.
SMALLEST_BLOCK = 100_000
MOST_BLOCKS = 64


def run_each(work: Callable[[T], R], tasks: Iterable[T], threads: int) -> list[R]:
    tasks = list(tasks)
    if threads == 1 or len(tasks) < 2:
        return [work(task) for task in tasks]
    pool = ThreadPoolExecutor(threads)
    try:
        return list(pool.map(work, tasks))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def even_bounds(cumulative_cost: np.ndarray, parts: int) -> np.ndarray:
    """Cut range(len(cumulative_cost) - 1) into `parts` runs of about equal cost."""
    bounds = np.searchsorted(cumulative_cost, np.linspace(0, cumulative_cost[-1], parts + 1).astype(np.int64))
    bounds[-1] = len(cumulative_cost) - 1
    return bounds


def _block_count(cost: int) -> int:
    return min(MOST_BLOCKS, cost // SMALLEST_BLOCK + 1)


def over_groups(work: Callable[[int, int], R], cumulative_cost: np.ndarray, threads: int) -> list[R]:
    """Call work(first, stop) on runs of users or items that together cover them all."""
    bounds = even_bounds(cumulative_cost, _block_count(int(cumulative_cost[-1])))
    return run_each(lambda block: work(*block), pairwise(bounds.tolist()), threads)


def row_blocks(count: int) -> list[slice]:
    parts = _block_count(count)
    return [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]


def over_rows(work: Callable[[slice], R], count: int, threads: int) -> list[R]:
    return run_each(work, row_blocks(count), threads)
