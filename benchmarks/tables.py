"""What the pages are made of."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Entry:
    """A row of the leaderboard."""

    benchmark: str
    method: str
    overrides: str  # as typed after `hmmx`
    protocol: str
    metric: str = "accuracy"
    target: float | None = None
    baseline: str = ""
    published: str = ""


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def page(*paragraphs: str) -> str:
    return "\n\n".join(paragraphs) + "\n"
