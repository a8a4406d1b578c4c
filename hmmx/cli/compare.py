"""Rank the runs of a sweep. Seeds of one configuration share a row.

± is the 95% confidence interval over folds and seeds. "Within noise" means that a paired t-test
cannot tell a row from the best.
"""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from hmmx.cli.output import add_runs_dir, number, show_table
from hmmx.errors import ConfigError
from hmmx.experiment.ranking import Row, differing, find_sweep, finished_runs, rank, reports_of
from hmmx.experiment.record import open_settled
from hmmx.figures import figure, shortened
from hmmx.io.table import write_table

_COLOURS = 10  # the best rows get a colour and a line in the legend
_LEGEND_WIDTH = 140  # letters
_COSTS = {
    "fps": "frames a second",
    "latency_frames": "latency in frames",
    "latency_ms": "latency in ms",
}


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sweep", nargs="?", help="a sweep's name, or all; by default the latest")
    parser.add_argument("--csv", type=Path, metavar="FILE")
    parser.add_argument("--markdown", type=Path, metavar="FILE")
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="accuracy against fps and latency"
    )
    add_runs_dir(parser)


def main(args: Namespace) -> None:
    if args.plot and args.plot.suffix.lower() not in (".png", ".svg", ".pdf", ".jpg"):
        raise ConfigError(f"--plot {args.plot} must end in .png, .svg, .pdf or .jpg.")
    store = open_settled(args.runs_dir, create=False)
    sweep = find_sweep(args.runs_dir, args.sweep)
    rows = rank(finished_runs(store, sweep))
    show_ranking(
        rows, args.plot or args.runs_dir / "plots" / f"{sweep.name if sweep else 'all'}.png"
    )
    if sweep:
        show_unfinished(sweep)
    if args.csv:
        write_table(_records(rows), args.csv)
    if args.markdown:
        header, *lines = [[re.sub(r"([\\|*`<\[])", r"\\\1", c) for c in r] for r in _cells(rows)]
        text = "".join(f"| {' | '.join(r)} |\n" for r in [header, ["---"] * len(header), *lines])
        args.markdown.parent.mkdir(parents=True, exist_ok=True)
        args.markdown.write_text(text, "utf-8")


def show_ranking(rows: Sequence[Row], plot: Path) -> None:
    if not rows:
        print("No run has finished.")
        return
    header, *lines = _cells(rows)
    show_table(header, lines)
    if rows[0].metric:
        _plot([row for row in rows if row.metric == rows[0].metric], plot)
        print(f"\n{rows[0].metric} against fps and latency: {plot}")


def show_unfinished(sweep: Path) -> None:
    for job, report in reports_of(sweep).items():
        if report.reason:
            print(f"#{job} {report.status}: {' '.join(report.overrides)}\n   {report.reason}")


def _records(rows: Sequence[Row]) -> list[dict[str, Any]]:
    settings = differing(rows)
    ranked = dict.fromkeys(row.metric for row in rows if row.metric)
    tested = [name.removeprefix("val_") for name in ranked]
    known = {name for row in rows for name in row.runs[0].data.metrics}
    metrics = [name for name in dict.fromkeys([*ranked, *tested, "accuracy"]) if name in known]
    return [
        {"rank": place}
        | {key: row.params.get(key, "") for key in settings}
        | {name: row.mean(name) for name in metrics}
        | {"ci95": row.margin(), "gap": row.verdict}
        | {name: row.mean(name) for name in _COSTS}
        | {"seeds": len(row.runs), "run_id": row.runs[0].info.run_id}
        for place, row in enumerate(rows, 1)
    ]


def _cells(rows: Sequence[Row]) -> list[list[str]]:
    """The header and the rows, for people."""
    records = _records(rows)
    for row, record in zip(rows, records, strict=True):
        margin, run = record.pop("ci95"), record.pop("run_id")
        for key, value in record.items():
            if isinstance(value, float):
                record[key] = "" if np.isnan(value) else number(value)
        if row.metric and not np.isnan(margin):
            record[row.metric] += f" ± {margin:.3f}"
        if all(len(each.runs) == 1 for each in rows):
            del record["seeds"]
        record["run"] = run[:8]
    header = [key.removesuffix(".name") for key in records[0]] if records else ["rank"]
    return [header, *([str(cell) for cell in record.values()] for record in records)]


def _plot(rows: Sequence[Row], path: Path) -> None:
    """The ranking metric, and accuracy if that is another, against each cost."""
    from matplotlib.ticker import MaxNLocator, NullFormatter

    ranked, names = rows[0].metric, _names(rows[:_COLOURS])
    metrics = [m for m in dict.fromkeys([ranked, "accuracy"]) if not np.isnan(rows[0].mean(m))]
    columns = 2 if max(map(len, names)) <= _LEGEND_WIDTH // 2 - 10 else 1
    with figure(path, 10, 0.8 + 2.8 * len(metrics) + 0.2 * len(names) / columns) as canvas:
        panels = canvas.subplots(len(metrics), len(_COSTS), sharey="row", squeeze=False)
        for axes, (metric, cost) in zip(panels.flat, product(metrics, _COSTS), strict=True):
            costs = np.array([row.mean(cost) for row in rows])
            for i, row in enumerate(rows):
                axes.errorbar(
                    costs[i],
                    row.mean(metric),
                    np.nan_to_num(row.margin()) if metric == ranked else None,
                    fmt="o",
                    color=f"C{i}" if i < _COLOURS else "0.8",
                    elinewidth=0.6,
                    label=names[i] if i < _COLOURS and axes is panels[0, 0] else None,
                    zorder=2 + len(rows) - i,  # the better on top
                )
            if costs.min() > 0 and costs.max() > 20 * costs.min():
                axes.set_xscale("log")
                axes.xaxis.set_minor_formatter(NullFormatter())
            else:
                axes.xaxis.set_major_locator(MaxNLocator(4))
            axes.set(xlabel=_COSTS[cost], ylabel=metric)
            axes.xaxis.set_major_formatter("{x:,g}")  # a log axis would write TeX
            axes.label_outer()
            axes.grid(alpha=0.25)
        for axes, metric in zip(panels[:, 0], metrics, strict=True):
            low, high = axes.get_ylim()
            if low < 1 < high and all(row.mean(metric) <= 1 for row in rows):  # a share
                axes.set_ylim(low, 1 + 0.05 * (1 - low))
        canvas.legend(loc="outside lower center", ncols=columns, fontsize=8)


def _names(rows: Sequence[Row]) -> list[str]:
    """Each row's rank, and the settings that tell these rows apart."""
    keys = differing(rows)
    texts = (
        " ".join(
            f"{k}={shortened(row.params[k], 30)}"
            for k in keys
            if row.params.get(k, "None") != "None"
        )
        for row in rows
    )
    return [f"{i}  {shortened(text, _LEGEND_WIDTH)}" for i, text in enumerate(texts, 1)]
