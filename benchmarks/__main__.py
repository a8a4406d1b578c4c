"""Write docs/results.md again from real runs. Keep the machine quiet meanwhile.

python -m benchmarks                     every family
python -m benchmarks stip pose           these; the other sections stay
python -m benchmarks --studies stip      docs/studies/stip.md instead
"""

import argparse
import os
import platform
import re
import tempfile
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from benchmarks.runs import Sweep, measure
from benchmarks.tables import Entry, markdown
from benchmarks.timing import in_new_process
from hmmx.cli.output import number
from hmmx.inference.threads import thread_count

DOCS = Path(__file__).parents[1] / "docs"
FAMILIES = {
    "library": "The HMM library",
    "chains": "Durations, channels and hierarchy",
    "streams": "Continuous recognition",
    "segmentation": "Video segmentation",
    "trajectories": "Trajectories",
    "silhouettes": "Actions from silhouettes",
    "stip": "Actions from raw video",
    "pose": "Tracking the body",
    "shape_flow": "Templates from motion capture",
    "weizmann": "The action methods side by side",
}
_HEADER = ("Benchmark", "Method", "Score", "Target", "Baseline", "Published", "Protocol")
_COSTS = {"latency_frames": "Latency, frames", "latency_ms": "Latency, ms", "fps": "fps"}
_INTRODUCTION = """# Results

`python -m benchmarks` writes this page from real runs, with `HMMX_DATA` pointing at the
[benchmarks](benchmarks.md). Their figures were seen during development, so expect less on new data.
A baseline is an untuned script on existing libraries, under the same protocol. Published figures
often come from other splits or data, and are context only. **Bold** marks a target that is missed.
[Runs](runs.md) defines the metrics.
"""
_measure = cache(measure)  # several rows may show one run


def _row(entry: Entry) -> list[str]:
    metrics = _measure(entry.overrides)
    score = f"{metrics[entry.metric]:.3f}"
    target = "" if entry.target is None else f"{entry.target:g}"
    sign = -1 if entry.metric.endswith("error") else 1
    if entry.target is not None and sign * (metrics[entry.metric] - entry.target) < 0:
        score = f"**{score}**"
    described = entry.benchmark, entry.method, f"{score} {entry.metric}", target
    context = entry.baseline, entry.published, entry.protocol
    costs = (number(metrics[name]) if name in metrics else "" for name in _COSTS)
    return [*described, *context, *costs, f"`{entry.overrides}`"]


def _hardware() -> str:
    info = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", info.read_text()) if info.exists() else []
    return (
        f"Measured on {names[0] if names else platform.processor()} ({platform.machine()}), with "
        f"{thread_count()} threads unless stated, Python {platform.python_version()} and numba "
        f"{version('numba')}."
    )


def _section(family: str) -> str:
    module = import_module(f"benchmarks.{family}")
    parts = [f"## {FAMILIES[family]}", _hardware()]
    if hasattr(module, "SWEEP"):
        Sweep(module.SWEEP, parallel=False)  # the leaderboard's rows then reuse its runs
    if hasattr(module, "NOTE"):
        parts.append(module.NOTE)
    if entries := getattr(module, "LEADERBOARD", ()):
        parts.append(markdown((*_HEADER, *_COSTS.values(), "`hmmx …`"), map(_row, entries)))
    if hasattr(module, "speed"):
        parts.append(re.sub(r"^#+ ", "### ", module.speed().strip(), flags=re.MULTILINE))
    if (DOCS / "studies" / f"{family}.md").exists():
        parts.append(f"More in the [studies](studies/{family}.md).")
    return "\n\n".join(parts) + "\n"


def _write_section(family: str) -> None:
    text = in_new_process(import_module("benchmarks.__main__")._section, family)
    page = DOCS / "results.md"
    old = re.split(r"^(?=## )", page.read_text("utf-8"), flags=re.M) if page.exists() else []
    sections = {part.partition("\n")[0][3:]: part for part in [*old, text]}
    kept = [sections[title].strip() for title in FAMILIES.values() if title in sections]
    page.write_text("\n\n".join([_INTRODUCTION.strip(), *kept]) + "\n", "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("families", nargs="*", metavar="FAMILY", help=", ".join(FAMILIES))
    parser.add_argument("--studies", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as runs:
        os.environ["HMMX_RUNS"] = runs  # no earlier runs or features: every time is measured now
        os.environ.pop("MLFLOW_TRACKING_URI", None)
        for family in args.families or FAMILIES:
            module = import_module(f"benchmarks.{family}")
            if not args.studies:
                _write_section(family)
            elif hasattr(module, "studies"):
                (DOCS / "studies" / f"{family}.md").write_text(module.studies(), "utf-8")


if __name__ == "__main__":
    main()
