"""Public sets of tracks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated
from xml.etree import ElementTree

import numpy as np
from annotated_types import Ge

from hmmx import DataError, Sample, Truth
from hmmx.arrays import Array
from hmmx.io.files import require_benchmark
from hmmx.io.tracks import track_streams
from hmmx_trajectories.curves import turned_and_scaled
from hmmx_trajectories.tracks import TrackSet

_UNISTROKES = "the $1 recognizer's page (Wobbrock, Wilson and Li, UIST 2007; the XML logs)"
_VMT = "github.com/mcximing/ACCV18_Anomaly (CASIA_tjc.mat and vmt_gt.txt)"


@dataclass
class Unistrokes(TrackSet):
    """16 pen shapes by ten writers; s02 to s06 train, s07 to s11 test."""

    path: Path = Path("${data_dir}/unistrokes")
    turned: bool = True  # give every stroke a random turn and scale
    seed: Annotated[int, Ge(0)] = 0

    def samples(self) -> Sequence[Sample]:
        root = require_benchmark(self.path / "xml_logs", "Unistrokes", _UNISTROKES)
        rng, samples = np.random.default_rng(self.seed), []
        for file in sorted(root.glob("s*/*/[!.]*.xml")):
            writer = file.parts[-3]
            if writer == "s01":  # the pilot
                continue
            points = _stroke(file)
            streams = track_streams(turned_and_scaled(points, rng) if self.turned else points)
            name = file.relative_to(root).with_suffix("").as_posix()
            truth = Truth(label=file.stem.rstrip("0123456789"))
            part = "train" if writer <= "s06" else "test"
            samples.append(Sample(name, streams, truth, writer, part))
        return samples


@dataclass
class Vmt(TrackSet):
    """1,500 vehicle tracks on 15 routes through a junction, 24 of them anomalous."""

    path: Path = Path("${data_dir}/vmt")

    def samples(self) -> Sequence[Sample]:
        from scipy.io import loadmat
        from scipy.io.matlab import MatReadError

        tracks, anomalies = (
            require_benchmark(self.path / name, "VMT", _VMT)
            for name in ("CASIA_tjc.mat", "vmt_gt.txt")
        )
        try:
            content, anomalous = loadmat(tracks), set(np.loadtxt(anomalies, int).tolist())
            pairs = zip(content["tjc"].ravel(), content["labels"].ravel(), strict=True)
        except (MatReadError, OSError, KeyError, ValueError) as error:
            raise DataError(f"{self.path} is damaged ({error}). Get it again: {_VMT}.") from error
        return [
            Sample(str(i), track_streams(track), Truth(str(route), anomalous=i in anomalous))
            for i, (track, route) in enumerate(pairs)
        ]


def _stroke(file: Path) -> Array:
    """The pen's samples, taken as even steps."""
    try:
        points = ElementTree.parse(file).getroot()
        return np.array([(float(p.attrib["X"]), float(p.attrib["Y"])) for p in points])
    except (ElementTree.ParseError, KeyError, ValueError) as error:
        raise DataError(f"{file} is damaged ({error}). Get it again: {_UNISTROKES}.") from error
