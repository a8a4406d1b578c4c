"""One pass through a clip from a marked frame, in a window of a few frames."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import cv2
import numpy as np

from hmmx.arrays import Array, log
from hmmx.contracts import Decode
from hmmx.vision.flow import destinations, optical_flow
from hmmx_segmentation import maps
from hmmx_segmentation.appearance import observations
from hmmx_segmentation.buffers import prefetched
from hmmx_segmentation.cues import Motion, Palette, Place, Step
from hmmx_segmentation.lattice import Lattice
from hmmx_segmentation.luv_dct import Blocks
from hmmx_segmentation.maps import Region, crop, fetch
from hmmx_segmentation.volume import Slice, Volume

_EDGE_OF_MOTION = 10  # the colour contrast that one block per frame of unlike motion is worth
_SURE = 2.0  # log odds of the background beyond which a block is not decoded
_ROUGH = 0.1  # the weight of a rough mark


@dataclass
class Frame:
    blocks: Blocks
    places: Array  # of the nodes in the flattened frame; all other blocks are background
    slice: Slice
    belief: Array  # [classes, rows, columns] over the whole frame


class Follower:
    """Carries the classes of one marked frame through the frames that follow it."""

    def __init__(self, volume: Volume, decode: Decode, blocks: Blocks, marked: Array, rough: bool):
        """`marked` is each class's share of each block. If it is rough, it is decoded in 2-D."""
        self.volume, self.settings, self.decode = volume, volume.settings, decode
        region = training_region(marked, self.settings.track)
        colour, shares = maps.colours(blocks.values), crop(marked, region)
        self.absent = marked.max(axis=(1, 2)) == 0
        self.absent[0] = False
        unlinked = np.full(shares.shape[1:], -1)
        lattice = Lattice.of_frame(crop(colour, region), unlinked, np.zeros(unlinked.shape))
        evidence = log(shares)
        if rough:  # grown regions overshoot, so their background is the surer part
            evidence = _ROUGH * maps.log_share(shares)
            evidence[0] += 4 * _ROUGH
        self.last = self._frame(blocks, region, lattice, evidence, marked, prune=False)
        if not self.settings.contrast:
            volume.count_neighbours(self.last.slice)
        if rough:
            self._decode([self.last])
        self.place, self.motion = Place(self.last.belief), Motion(colour, self.last.belief)
        self.palette = Palette(crop(colour, region), crop(self.last.belief, region))

    def follow(self, frames: Iterator[Blocks]) -> Iterator[Frame]:
        """The marked frame and then these, a window at a time."""
        yield self.last
        moves = prefetched(self._with_flow(self.last.blocks, frames))
        while True:
            window: list[Frame] = []
            anchor = self.last
            for blocks, flow in islice(moves, self.settings.window):
                if window:
                    self._believe(self.last, self.volume.guess(self.last.slice))
                    self._remember()
                self.last = self._observe(blocks, flow)
                window.append(self.last)
            if not window:
                return
            # A tracker's cues already hold what the frame before the window has to say.
            self._decode(window, None if self.settings.track else anchor)
            self._remember()
            yield from window

    def _with_flow(
        self, before: Blocks, frames: Iterator[Blocks]
    ) -> Iterator[tuple[Blocks, Array]]:
        still = np.zeros((*before.values.shape[1:], 2), np.float32)
        for blocks in frames:
            yield blocks, block_flow(blocks, before) if self.settings.flow else still
            before = blocks

    def _observe(self, blocks: Blocks, flow: Array) -> Frame:
        settings, last = self.settings, self.last
        colour, (rows, columns) = maps.colours(blocks.values), blocks.values.shape[1:]
        origins = destinations(flow)
        carried = fetch(last.belief, origins)
        region = self.place.advance(carried, flow) if settings.track else np.s_[0:rows, 0:columns]
        before = fetch(maps.colours(last.blocks.values), origins[region])
        step = Step(region, flow, crop(colour, region), before, crop(carried, region))
        look, evidence = step.colour, np.zeros_like(step.carried)
        if settings.track:
            evidence += self.place.evidence(step) + self.palette.evidence(step)
        if settings.motion:
            guess = maps.softmax(2 * evidence + 0.25 * maps.log_share(step.carried))
            more, own = self.motion.evidence(step, carried, guess)
            look, evidence = np.concatenate([look, _EDGE_OF_MOTION * own]), evidence + more
        sources = _nodes_at(origins[region], last)
        if settings.dimensions == 2:
            sources[:] = -1
        lattice = Lattice.of_frame(look, sources, maps.difference(step.colour, before))
        return self._frame(blocks, region, lattice, evidence, carried, settings.track)

    def _frame(
        self,
        blocks: Blocks,
        region: Region,
        lattice: Lattice,
        evidence: Array,
        belief: Array,
        prune: bool,
    ) -> Frame:
        evidence[self.absent] = -np.inf
        places = np.arange(belief[0].size).reshape(belief.shape[1:])[region].ravel()
        nodes = _in_doubt(evidence) if prune else np.arange(len(places))
        x = observations(_take(blocks.values, places[nodes]))
        part = Slice(lattice.keep(nodes), x, _take(evidence, nodes), self.volume.emit(x))
        return Frame(blocks, places[nodes], part, belief)

    def _decode(self, window: list[Frame], anchor: Frame | None = None) -> None:
        """Set the frames' beliefs. The anchor is the frame before them, whose classes are fixed."""
        volume, slices = self.volume, [frame.slice for frame in window]
        if anchor:
            fixed = log(_take(anchor.belief, anchor.places))
            slices.insert(0, replace(anchor.slice, evidence=fixed))
        if self.settings.iterations:
            volume.train(slices)
        votes = volume.vote(slices, self.decode)[-len(window) :]
        for frame, weights in zip(window, votes, strict=True):
            self._believe(frame, weights)
        if self.settings.adapt:
            volume.appearance.adapt(slices[-1].x, votes[-1], volume.rng)

    def _believe(self, frame: Frame, weights: Array) -> None:
        belief = np.zeros((len(frame.belief), frame.belief[0].size), np.float32)
        belief[0] = 1
        belief[:, frame.places] = self.volume.appearance.by_class(weights)
        frame.belief = belief.reshape(frame.belief.shape)

    def _remember(self) -> None:
        self.place.update(self.last.belief)
        self.motion.update(maps.colours(self.last.blocks.values), self.last.belief)


def training_region(marked: Array, track: bool) -> Region:
    """A tracker learns the background near the objects, since that is where it searches."""
    return maps.surroundings((marked[1:].max(axis=0) > 0) & track, 20)


def block_flow(blocks: Blocks, before: Blocks) -> Array:
    """Each block's move back to the frame before, in blocks."""
    rows, columns = blocks.values.shape[1:]
    new, old = (cv2.extractChannel(frame.luv, 0) for frame in (blocks, before))
    flow = optical_flow(new, old, finest=2, refinements=0)
    return cv2.resize(flow, (columns, rows)) * (rows / len(flow))


def _in_doubt(evidence: Array) -> Array:
    """The blocks that could be an object's, with a rim of background around them."""
    lead = evidence[0] - evidence[1:].max(axis=0)
    open_to_doubt = lead <= max(_SURE, lead.min())
    return np.flatnonzero(cv2.dilate(open_to_doubt.view(np.uint8), np.ones((7, 7), np.uint8)))


def _take(layers: Array, places: Array) -> Array:
    return layers.reshape(len(layers), -1).take(places, axis=1)


def _nodes_at(positions: Array, frame: Frame) -> Array:
    """The frame's node that is nearest to each position, or -1."""
    nodes = np.full(frame.belief.shape[1:], -1, np.float32)
    nodes.ravel()[frame.places] = np.arange(len(frame.places))
    return cv2.remap(nodes, positions, None, cv2.INTER_NEAREST, borderValue=-1).astype(np.int64)
