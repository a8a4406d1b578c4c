"""What a file's place among a user's folders says about it."""

import logging
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from hmmx.errors import DataError
from hmmx.samples import Sample

log = logging.getLogger(__name__)

PARTS = ("train", "test")
_NAMES = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_VALIDATION = ("val", "valid", "validation")  # tested on, where nothing is called test


class Place(NamedTuple):
    path: Path
    name: str  # its path below the root, without a suffix
    label: str | None
    part: str | None


def places(paths: Sequence[Path], root: Path) -> list[Place]:
    """Folders called train and test, or names that end in _train and _test, give the split if
    both occur. The first of any other folders gives the label."""
    routes = [_route(path, root) for path in paths]
    names = _NAMES
    if "test" not in {_part(route, names) for route in routes}:
        names = names | dict.fromkeys(_VALIDATION, "test")
    parts = [_part(route, names) for route in routes]
    split = set(parts) >= set(PARTS)
    if split and None in parts:
        stray = paths[parts.index(None)]
        raise DataError(
            f"{stray} lies beside train and test, in neither. Move it into one, or out."
        )
    passed = names if all(parts) else ("test",)  # beside car and bus, train is a class
    levels = [[name for name in route[:-1] if name.lower() not in passed] for route in routes]
    _note_inner_labels(levels)
    return [
        Place(path, "/".join(route), next(iter(folders), None), part if split else None)
        for path, route, folders, part in zip(paths, routes, levels, parts, strict=True)
    ]


def grouped_by_file(found: Sequence[tuple[Place, Sample]]) -> list[Sample]:
    """Samples that one file gives, under its folder's label, are alike beyond that label: the body
    parts of one animal, say. Unless there are other groups, a file is then a group."""
    samples, files = [sample for _, sample in found], {place for place, _ in found}
    plain = all(not s.group and s.truth.label == place.label for place, s in found)
    counts = Counter(place.label for place in files)
    if plain and len(files) < len(samples) and None not in counts and min(counts.values()) > 1:
        return [replace(sample, group=place.name) for place, sample in found]
    return samples


def _route(path: Path, root: Path) -> list[str]:
    return [*path.relative_to(root).parts[:-1], path.name if path.is_dir() else path.stem]


def _part(route: Sequence[str], names: Mapping[str, str]) -> str | None:
    words = [*route[:-1], re.split(r"[_\-. ]", route[-1])[-1]]
    return next((names[word.lower()] for word in words if word.lower() in names), None)


def _note_inner_labels(levels: Sequence[Sequence[str]]) -> None:
    """LABEL/PERSON and PERSON/LABEL look alike."""
    pairs = dict.fromkeys((folders[0], folders[1]) for folders in levels if len(folders) > 1)
    if len({inner for _, inner in pairs}) < len(pairs):
        log.warning("The labels are the outer folders, such as '%s', not '%s'.", *next(iter(pairs)))
