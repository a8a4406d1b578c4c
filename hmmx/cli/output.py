"""What the commands print."""

from argparse import ArgumentParser
from collections.abc import Iterable, Sequence
from os import environ
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table

if TYPE_CHECKING:
    from hmmx.experiment.tracking import Result


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]], prose: int = -1) -> None:
    """Only the column `prose` folds to fit the screen, so that figures and ids stay whole."""
    console = Console(markup=False, highlight=False, emoji=False)  # users' text stays text
    if prose < 0 or not console.is_terminal:
        console.width = 10_000
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for i, name in enumerate(header):
        table.add_column(name, no_wrap=i != prose)
    for row in rows:
        table.add_row(*row)
    console.print(table)


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.{1 if abs(value) >= 10 else 3}f}"


def show_result(result: "Result") -> None:
    metrics = result.metrics
    spread = {name[:-4]: f"± {number(v)}" for name, v in metrics.items() if name.endswith("_std")}
    rows = [
        (name, number(value), spread.get(name, ""))
        for name, value in metrics.items()
        if not name.endswith("_std")
    ]
    print(f"{result.protocol}\n")
    show_table(("metric", "value", "over folds" if spread else ""), rows)
    print(f"\nRun {result.run_id}\nIts files are in {result.artifacts}\nBrowse runs with: hmmx ui")


def add_runs_dir(parser: ArgumentParser) -> None:
    default = environ.get("HMMX_RUNS", "runs")
    parser.add_argument(
        "--runs-dir",
        type=lambda text: Path(text).expanduser().absolute(),
        default=default,
        help="also written runs_dir=DIR (default: $HMMX_RUNS, else ./runs)",
    )
