"""Mask images. A mask is [H, W] uint8: an object's number at each pixel, and 0 for none."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from hmmx.arrays import Array
from hmmx.errors import DataError
from hmmx.io.files import list_folder, require
from hmmx.io.video import IMAGE_SUFFIXES, MAX_PIXELS

VOID = 255  # beside other indices, it marks pixels that belong to no object
_COLOUR = 1 << 24  # a colour's code is this plus 0xRRGGBB
WHITE = _COLOUR + 0xFFFFFF
_SOFTNESS = 40  # levels by which compression or a soft brush may stray from a colour
_SAME = 4  # and by which a colour may differ from one file to the next
_SHIFTS = np.array([16, 8, 0])

# The palette of PASCAL VOC and DAVIS, which deals an index's bits out to red, green and blue.
PALETTE = np.array(
    [
        [sum((i >> (3 * bit + c) & 1) << (7 - bit) for bit in range(3)) for c in range(3)]
        for i in range(256)
    ],
    np.uint8,
)


@dataclass(frozen=True, eq=False)
class MaskFiles(Mapping[int, Array]):
    """Masks by frame number, read when asked for. A colour is one object in all of them."""

    paths: Mapping[int, Path]
    colours: tuple[int, ...] = ()  # from `colours_in`
    size: tuple[int, int] | None = None  # the width and height that each must have

    def __getitem__(self, frame: int) -> Array:
        return number_objects(read_codes(self.paths[frame], self.size), self.colours)

    def __contains__(self, frame: object) -> bool:
        return frame in self.paths

    def __iter__(self) -> Iterator[int]:
        return iter(self.paths)

    def __len__(self) -> int:
        return len(self.paths)


def list_masks(folder: Path) -> list[Path]:
    """The images of a folder, in natural order."""
    if not require(folder).is_dir() or not (paths := list_folder(folder, IMAGE_SUFFIXES)):
        raise DataError(f"{folder} is not a folder of mask images ({', '.join(IMAGE_SUFFIXES)}).")
    return paths


def write_mask(mask: Array, path: Path) -> None:
    """Write an index PNG, with a palette so that viewers show the objects."""
    image = Image.fromarray(mask.astype(np.uint8))
    image.putpalette(PALETTE.tobytes())
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, compress_level=3)


def colours_in(images: Iterable[Array]) -> tuple[int, ...]:
    """The colours among these codes: DAVIS's in its own order, then the others from red to blue."""
    found = {int(code) for codes in images for code in np.unique(codes[codes >= _COLOUR])}
    known = [code for code in (_pack(PALETTE[1:9]) + _COLOUR).tolist() if code in found]
    colours: list[int] = []
    for code in (*known, *sorted(found, reverse=True)):
        _number_of(code, colours)
    return tuple(colours)


def number_objects(codes: Array, colours: tuple[int, ...] = ()) -> Array:
    """Indices stay as they are. Colours count from 1, beginning with those that are given."""
    mask = np.where(codes < VOID, codes, 0).astype(np.uint8)
    known = list(colours)
    for code in (*colours_in([codes]), *np.unique(codes[codes >= _COLOUR]).tolist()):
        mask[codes == code] = _number_of(code, known)
    return mask


def read_codes(path: Path, size: tuple[int, int] | None = None) -> Array:
    """[H, W] of 0 for the background, and for anything else its index or its colour's code."""
    try:
        with Image.open(require(path)) as file:
            if file.width * file.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            image = ImageOps.exif_transpose(file)
    except Image.DecompressionBombError as error:
        raise DataError(f"{path} is larger than the limit of 7680×4320. Scale it down.") from error
    except (OSError, SyntaxError) as error:
        raise DataError(f"{path} is damaged or not an image. Save the mask as a PNG.") from error
    if size and image.size != size:
        raise DataError(
            f"{path} is {image.width}×{image.height}, but the frames are {size[0]}×{size[1]}. "
            "Draw the mask on a frame at its full size."
        )
    codes = _indices(image)
    if codes is None:
        codes = _colours(np.asarray(image.convert("RGBA")), path)
        return _off_paper(codes) if np.isin(codes, (0, WHITE)).all() else codes
    # A lone value from 255 up is a binary mask's white.
    if (top := codes.max()) >= VOID and not codes[codes < top].any():
        return _off_paper((codes > 0).astype(np.int32))
    if top > VOID:
        raise DataError(f"{path} holds the index {top}. Number the objects from 1 to 254.")
    return codes.astype(np.int32)


def _off_paper(codes: Array) -> Array:
    """White that runs all round a black-and-white picture is the paper, not the object."""
    rim = np.r_[codes[0], codes[-1], codes[:, 0], codes[:, -1]] > 0
    return codes.max() - codes if rim.mean() > 0.9 and not codes.all() else codes


def _indices(image: Image.Image) -> Array | None:
    """The pixel values, if they are object numbers and not shades or colours."""
    if image.mode.startswith(("I", "F")):
        return np.rint(np.asarray(image))
    if image.mode == "P":
        used = np.flatnonzero(image.histogram())
        shown = np.asarray(image.convert("RGBA"))
        colours = np.resize(np.array(image.getpalette()), (256, 3))[used]
        # An optimiser's palette has the background at any index, or holds nothing but greys.
        blank = ~shown[..., :3].any(axis=2) | (shown[..., 3] == 0)
        if np.ptp(colours, axis=1).any() and not np.asarray(image)[blank].any():
            return np.asarray(image)
    if image.mode != "L":
        pixels = np.asarray(image.convert("RGBA"))
        if pixels[..., 3].min() < 128 or (pixels[..., 1:3] != pixels[..., :1]).any():
            return None
    levels = image.convert("L")
    return None if any(levels.histogram()[64:VOID]) else np.asarray(levels)


def _colours(pixels: Array, path: Path) -> Array:
    """Each pixel's colour code. Soft edges and compression noise go to the nearest true colour."""
    opaque = pixels[..., 3] > pixels[..., 3].max() // 2  # paint may be translucent
    packed = np.where(opaque, _pack(pixels[..., :3]), 0)
    values, inverse, counts = np.unique(packed, return_inverse=True, return_counts=True)
    # A blend lies between its neighbours, which a stroke does not, however thin it is.
    plane, patch = packed.astype(np.float32), np.ones((3, 3), np.uint8)
    between = (cv2.erode(plane, patch) < plane) & (plane < cv2.dilate(plane, patch))
    pure = np.bincount(inverse[~between], minlength=len(values))
    painted = np.bincount(inverse[opaque], minlength=len(values))
    photograph = len(values) > VOID and np.sort(painted)[-32:].sum() < 0.4 * painted.sum()
    if not opaque.all() and (photograph or not packed.any()):
        return opaque.astype(np.int32)  # a cut-out of the frame, or black paint, on a clear layer
    if photograph:
        raise DataError(f"{path} looks like a photograph. Paint the objects flat, on black.")
    rgb = values[:, None] >> _SHIFTS & 255
    waiting = 2 * pure > counts
    waiting[pure.argmax()] = True
    softness = 0 if waiting.all() else _SOFTNESS
    if softness and len(values) > 32:  # noise makes peaks of its own, but never many of one colour
        waiting &= pure >= min(20, pure.max())
        ranges = cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
        waiting[inverse[~between & (ranges.max(axis=2) <= _SOFTNESS // 2)]] = True  # or a plateau
    gaps, nearest = np.full(len(values), np.inf), np.zeros(len(values), int)
    while waiting.any():
        gap = np.abs(rgb - rgb[colour := np.argmax(pure * waiting)]).max(axis=1)
        nearest[gap < gaps], gaps = colour, np.minimum(gap, gaps)
        waiting &= gap > softness
    codes = np.where(rgb[nearest].max(axis=1) <= softness, 0, values[nearest] + _COLOUR)
    if codes.all():  # there is no black, so the paper is the commonest colour
        codes[codes == codes[counts.argmax()]] = 0
    if len(np.unique(codes)) >= VOID:
        raise DataError(f"{path} has more than 254 colours. Paint each object in one flat colour.")
    return codes[inverse].reshape(packed.shape).astype(np.int32)


def _number_of(code: int, colours: list[int]) -> int:
    """A colour's place in the list, from 1. A new one is added."""
    gaps = np.abs((np.array(colours, int)[:, None] >> _SHIFTS & 255) - (code >> _SHIFTS & 255))
    if (alike := np.flatnonzero(gaps.max(axis=1) <= _SAME)).size:
        return int(alike[0]) + 1
    colours.append(code)
    return len(colours)


def _pack(rgb: Array) -> Array:
    return (rgb.astype(np.int32) << _SHIFTS).sum(axis=-1)
