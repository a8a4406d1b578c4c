"""Progress bars. They show on a terminal only, and vanish when the work is done."""

import logging
import os
from collections.abc import Iterable, Iterator, Sized
from functools import cache
from typing import TypeVar

from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress

Item = TypeVar("Item")


@cache
def _bars() -> Progress:
    console = Console(stderr=True)
    hidden = not console.is_terminal or os.environ.get("HMMX_PROGRESS") == "0"
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    return Progress(*columns, console=console, transient=True, disable=hidden)


def progress(items: Iterable[Item], title: str, total: int | None = None) -> Iterator[Item]:
    """Yield the items under a bar. Bars nest."""
    bars = _bars()
    if bars.disable:
        yield from items
        return
    bars.start()
    task = bars.add_task(escape(title), total=len(items) if isinstance(items, Sized) else total)
    try:
        for item in items:
            yield item
            bars.advance(task)
    finally:
        bars.remove_task(task)
        if not bars.tasks:
            bars.stop()


def print_notes() -> None:
    """Print warnings as plain lines, each once: folds and jobs would repeat them."""
    said: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        new = (message := record.getMessage()) not in said
        said.add(message)
        return new

    handler = logging.StreamHandler()
    handler.addFilter(is_new)
    logging.basicConfig(format="%(message)s", handlers=[handler])
