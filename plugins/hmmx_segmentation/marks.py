"""A clip with its marks, which are the masks that the model is given, and its truth."""

import re
from collections.abc import Mapping
from itertools import islice
from pathlib import Path

from hmmx import DataError, Sample, Truth
from hmmx.arrays import Array
from hmmx.io.files import require
from hmmx.io.masks import (
    VOID,
    WHITE,
    MaskFiles,
    colours_in,
    list_masks,
    number_objects,
    read_codes,
)
from hmmx.io.video import ImageFiles, Video
from hmmx_segmentation.scribbles import grow


def frame_names(video: Video) -> list[str]:
    """The stems of a folder's frames, or 00000 and so on."""
    if isinstance(video, ImageFiles):
        names = [path.stem for path in video.paths]
        if len(set(names)) == len(names):
            return names
    return [f"{number:05d}" for number in range(len(video))]


def by_frame(path: Path, video: Video) -> dict[int, Path]:
    """The frame, counted from 0, that a mask belongs to, or each of a folder's masks."""
    numbers = {name: number for number, name in enumerate(frame_names(video))}
    if require(path).is_file():
        bare = re.sub(r"^mask[_ -]|[_ -]mask$", "", path.stem, flags=re.IGNORECASE)
        return {numbers.get(path.stem, numbers.get(bare, 0)): path}
    paths = list_masks(path)
    if isinstance(video, ImageFiles) and all(p.stem in numbers for p in paths):
        frames = [numbers[p.stem] for p in paths]
    elif len(paths) == len(numbers):
        frames = list(range(len(paths)))
    else:
        # A folder of frames may count from anywhere; its own numbers then name the masks too.
        own = {_number_in(name): frame for name, frame in numbers.items()}
        own = own if len(own) == len(numbers) else {}
        frames = [
            _frame_of(p, own, len(numbers)) if len(paths) > 1 or _number_in(p.stem) else 0
            for p in paths
        ]
    found: dict[int, Path] = {}
    for frame, mask in zip(frames, paths, strict=True):
        if found.setdefault(frame, mask) != mask:
            raise DataError(f"{found[frame]} and {mask} are both for frame {frame}. Remove one.")
    return found


def marked_clip(
    name: str,
    source: Path,
    video: Video,
    marks: Mapping[int, Path],
    truth: Mapping[int, Path],
    scribbles: bool,
) -> Sample:
    """The sample, once its files are known to fit together."""
    for frame, path in [*marks.items(), *truth.items()]:
        if frame >= len(video):
            raise DataError(
                f"{source} ends early: it has {len(video)} frames, but {path} is for frame "
                f"{frame}, counting from 0. Use the whole video, or remove that mask."
            )
    colours = colours_in(read_codes(path, video.size) for path in marks.values())
    given: Mapping[int, Array] = MaskFiles(marks, colours, video.size)
    if scribbles:
        colours = tuple(colour for colour in colours if colour != WHITE)
        given = _grown(video, marks, colours)
    for frame, mask in given.items():
        if not mask.any():
            raise DataError(
                f"{marks[frame]} is empty: it marks no object. Paint each object in a colour of "
                "its own, or in white, on black."
            )
        if mask.all():
            raise DataError(f"{marks[frame]} has no background. Leave the background black.")
    streams = {"video": video, "marks": given, "rough": scribbles}
    known = Truth(masks=MaskFiles(truth, colours, video.size) if truth else None)
    return Sample(name, streams, known, fps=video.fps)


def _grown(video: Video, paths: Mapping[int, Path], colours: tuple[int, ...]) -> dict[int, Array]:
    """Beside strokes of another colour, white ones mark the background."""
    masks = {}
    for number, frame in enumerate(islice(video, max(paths) + 1)):
        if number in paths:
            codes = read_codes(paths[number], video.size)
            white = (codes == WHITE) | (codes == VOID)
            background = white & codes[~white].any()
            strokes = number_objects(codes * ~background, colours)
            masks[number] = grow(frame, strokes, background) if strokes.any() else strokes
    return masks


def _number_in(name: str) -> int | None:
    digits = re.findall("[0-9]+", name)
    return int(digits[-1]) if digits else None


def _frame_of(mask: Path, own: Mapping[int | None, int], n_frames: int) -> int:
    if (number := _number_in(mask.stem)) is None:
        raise DataError(f"{mask} is for no known frame. Give it its frame's name or number.")
    if own and number not in own and number < n_frames:
        raise DataError(f"{mask} is for frame {number}, and there is no frame of that number.")
    return own.get(number, number)
