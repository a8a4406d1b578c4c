"""Timing work that is no whole run."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from multiprocessing import get_context
from typing import Any

import cv2

from hmmx.arrays import Array
from hmmx.vision.flow import grey


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The least of several wall-clock times, which also leaves out a first call's compilation."""
    timings = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        timings.append(time.perf_counter() - began)
    return min(timings)


def farneback_fps(clips: Iterable[Iterable[Array]]) -> float:
    """The rate of OpenCV's dense flow alone, on frames that are already decoded and grey."""
    pairs = [pair for clip in clips for pair in pairwise(map(grey, clip))]

    def flow() -> None:
        for pair in pairs:
            cv2.calcOpticalFlowFarneback(*pair, None, 0.5, 3, 15, 3, 5, 1.2, 0)

    return len(pairs) / seconds(flow, 1)


def in_new_process(work: Callable[..., Any], *arguments: object) -> Any:
    """So that it inherits no memory or threads."""
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        return fresh.submit(work, *arguments).result()
