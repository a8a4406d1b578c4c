"""Video, read lazily. A frame is a [H, W, 3] uint8 array in OpenCV's BGR order."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from hmmx.arrays import Array
from hmmx.errors import DataError
from hmmx.io.files import list_folder, require

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv")
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")
MAX_PIXELS = 7680 * 4320
DEFAULT_FPS = 25.0


class Video(ABC):
    """Frames that can be iterated many times. Subclasses are dataclasses, whose fields (and the
    contents of the files they name) identify the video to the cache and the fingerprint."""

    @abstractmethod
    def __iter__(self) -> Iterator[Array]: ...

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    def fps(self) -> float:
        return DEFAULT_FPS

    @cached_property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        height, width = next(iter(self)).shape[:2]
        return width, height


@dataclass
class VideoFile(Video):
    path: Path

    def __post_init__(self) -> None:
        self._count: int | None = None
        with self._capture() as capture:
            width = capture.get(cv2.CAP_PROP_FRAME_WIDTH)
            _check_size(self.path, int(width), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)))
            self._fps = frame_rate(capture)
            self._stated = capture.get(cv2.CAP_PROP_FRAME_COUNT)

    @property
    def fps(self) -> float:
        return self._fps

    def __iter__(self) -> Iterator[Array]:
        return (capture.retrieve()[1] for capture in self._grabs())

    def __len__(self) -> int:
        return self._count or sum(1 for _ in self._grabs())

    def _grabs(self) -> Iterator[cv2.VideoCapture]:
        count = 0
        with self._capture() as capture:
            while capture.grab():
                count += 1
                yield capture
        # OpenCV passes over damage in silence. But a sound file may also hold fewer frames than
        # it states: when it is trimmed, has a varying rate, or its audio runs on.
        if count != self._count and not (count == self._stated or _is_sound(self.path, count)):
            raise DataError(
                f"{self.path} is damaged: only {count} of its frames can be read. "
                "Copy or export it again."
            )
        self._count = count

    @contextmanager
    def _capture(self) -> Iterator[cv2.VideoCapture]:
        capture = cv2.VideoCapture(str(self.path.absolute()), cv2.CAP_FFMPEG)
        try:
            if not capture.isOpened():
                raise DataError(f"{self.path} is damaged or not a video. Copy or export it again.")
            yield capture
        finally:
            capture.release()


@dataclass
class ImageFiles(Video):
    paths: Sequence[Path]

    def __iter__(self) -> Iterator[Array]:
        shape = None
        for path in self.paths:
            frame = read_image(path)
            if frame.shape != (shape := shape or frame.shape):
                raise DataError(f"{path} is not the size of the frames before it.")
            yield frame

    def __len__(self) -> int:
        return len(self.paths)


@dataclass
class Frames(Video):
    """Frames in memory."""

    frames: Sequence[Array] | Array

    def __iter__(self) -> Iterator[Array]:
        return iter(self.frames)

    def __len__(self) -> int:
        return len(self.frames)


@dataclass
class Excerpt(Video):
    """The frames from `start` up to but excluding `stop`."""

    video: Video
    start: int
    stop: int

    @property
    def fps(self) -> float:
        return self.video.fps

    def __iter__(self) -> Iterator[Array]:
        return islice(self.video, self.start, self.stop)

    def __len__(self) -> int:
        return max(0, min(self.stop, len(self.video)) - self.start)


@dataclass
class Joined(Video):
    """Videos of one size, end to end."""

    videos: Sequence[Video]

    @property
    def fps(self) -> float:
        return self.videos[0].fps

    def __iter__(self) -> Iterator[Array]:
        return (frame for video in self.videos for frame in video)

    def __len__(self) -> int:
        return sum(map(len, self.videos))


def frame_rate(capture: cv2.VideoCapture) -> float:
    rate = capture.get(cv2.CAP_PROP_FPS)
    return rate if 0 < rate < 1000 else DEFAULT_FPS


def is_video(path: Path) -> bool:
    """Whether this is a video file or a folder of frames."""
    if path.is_dir():
        return bool(list_folder(path, IMAGE_SUFFIXES)) and not list_folder(path, VIDEO_SUFFIXES)
    return path.suffix.lower() in VIDEO_SUFFIXES


def open_video(path: Path) -> Video:
    """A video file, a folder of frames, or one image."""
    if require(path).is_dir():
        if not (paths := list_folder(path, IMAGE_SUFFIXES)):
            raise DataError(f"{path} holds no frames ({', '.join(IMAGE_SUFFIXES)}).")
        return ImageFiles(paths)
    return ImageFiles([path]) if path.suffix.lower() in IMAGE_SUFFIXES else VideoFile(path)


def read_image(path: Path) -> Array:
    # Decoding from memory fails on a truncated JPEG, which imread would fill with grey.
    content = np.fromfile(path, np.uint8)
    image = cv2.imdecode(content, cv2.IMREAD_COLOR) if content.size else None
    if image is None:
        raise DataError(f"{path} is damaged or not an image.")
    _check_size(path, image.shape[1], image.shape[0])
    return image


def shrink(frame: Array, pixels: int) -> Array:
    """The frame with at most this many pixels, in the same proportions."""
    height, width = frame.shape[:2]
    scale = (pixels / (width * height)) ** 0.5
    if scale >= 1:
        return frame
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return cv2.resize(frame, size, interpolation=cv2.INTER_AREA)


def write_video(frames: Iterable[Array], path: Path, fps: float = DEFAULT_FPS) -> None:
    """Write VP8 WebM, which every browser plays."""
    import av

    path.parent.mkdir(parents=True, exist_ok=True)
    options = {"deadline": "realtime", "cpu-used": "8", "crf": "10", "b": "4M"}
    with av.open(str(path.absolute()), "w") as file:
        video = file.add_stream("libvpx", Fraction(fps).limit_denominator(1001), options)
        for t, frame in enumerate(frames):
            if not t:
                video.height, video.width = frame.shape[:2]
            file.mux(video.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), "bgr24")))
        file.mux(video.encode())


def _is_sound(path: Path, count: int) -> bool:
    """Whether FFmpeg decodes this many frames without an error. PyAV, unlike OpenCV, tells."""
    import av

    level = av.logging.get_level()
    av.logging.set_level(av.logging.ERROR)
    av.logging.set_skip_repeated(False)
    try:
        with av.logging.Capture(local=False) as errors, av.open(str(path.absolute())) as container:
            video = container.streams.video[0]
            frames, end = 0, 0
            for packet in container.demux(video):
                frames += len(packet.decode())
                end = max(end, (packet.dts or 0) + 1)
            # An AVI file that lost frames raises no error, but its clock counts frames.
            cut = container.format.name == "avi" and end < video.frames
            return 0 < frames == count and not errors and not cut
    except av.FFmpegError:
        return False
    finally:
        av.logging.set_level(level)


def _check_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise DataError(f"{path} is {width}×{height}; the limit is 7680×4320. Scale it down.")
