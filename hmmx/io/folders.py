"""What a file's place among a user's folders says about it."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from hmmx.errors import DataError

PARTS = ("train", "test")


class Place(NamedTuple):
    path: Path
    name: str  # its path below the root, without a suffix
    label: str | None
    part: str | None


def places(paths: Sequence[Path], root: Path) -> list[Place]:
    """Folders called train and test, or names that end in _train and _test, give the split if
    both occur. The first of any other folders gives the label."""
    routes = [_route(path, root) for path in paths]
    parts = [_part(route) for route in routes]
    split = set(parts) >= set(PARTS)
    if split and None in parts:
        stray = paths[parts.index(None)]
        raise DataError(
            f"{stray} lies beside train and test, in neither. Move it into one, or out."
        )
    passed = PARTS if all(parts) else ("test",)  # beside car and bus, train is a class
    return [
        Place(
            path,
            "/".join(route),
            next((folder for folder in route[:-1] if folder.lower() not in passed), None),
            part if split else None,
        )
        for path, route, part in zip(paths, routes, parts, strict=True)
    ]


def _route(path: Path, root: Path) -> list[str]:
    return [*path.relative_to(root).parts[:-1], path.name if path.is_dir() else path.stem]


def _part(route: Sequence[str]) -> str | None:
    words = [*route[:-1], re.split(r"[_\-. ]", route[-1])[-1]]
    return next((word.lower() for word in words if word.lower() in PARTS), None)
