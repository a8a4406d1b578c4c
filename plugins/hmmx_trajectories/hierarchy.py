"""Agglomerative clustering on a table of distances."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge

from hmmx import ConfigError, DataError
from hmmx.arrays import Array
from hmmx.figures import figure, shortened

_MOST_CHOSEN = 50
_SIZEABLE, _DISTINCT = 10, 0.65  # halving an even spread gives a silhouette of 0.62
_LEAVES = 60


@dataclass
class Agglomeration:
    n_clusters: Annotated[int, Ge(1)] | None = None
    threshold: Annotated[float, Ge(0)] | None = None  # merging stops above this distance
    # auto: average under a threshold, which is then in the distance's own units; otherwise ward.
    linkage: Literal["auto", "ward", "average", "complete", "single"] = "auto"

    def __post_init__(self) -> None:
        if self.n_clusters is not None and self.threshold is not None:
            raise ConfigError("Give task.n_clusters or task.threshold; set the other to null.")

    def require_enough(self, count: int) -> None:
        if (self.n_clusters or 1) > count:
            raise DataError(f"task.n_clusters={self.n_clusters}, but there are {count} samples.")

    def agglomerate(self, distances: Array) -> tuple[Array, Array]:
        """Each sample's cluster, numbered from 0 by falling size, and scipy's linkage matrix."""
        from scipy.cluster.hierarchy import linkage
        from scipy.spatial.distance import squareform

        if len(distances) < 2:
            return np.zeros(len(distances), int), np.empty((0, 4))
        method = self.linkage
        if method == "auto":
            method = "ward" if self.threshold is None else "average"
        tree = linkage(squareform(distances, checks=False), method)
        if self.threshold is not None:
            count = 1 + int((tree[:, 2] > self.threshold).sum())
        else:
            count = self.n_clusters or _clearest_count(tree, distances)
        clusters = _cut(tree, count)
        if method == "ward" and self.threshold is None:
            clusters = _refined(clusters, distances**2)
        return np.argsort(np.argsort(-np.bincount(clusters), kind="stable"))[clusters], tree


def mean_distances(distances: Array, clusters: Array) -> Array:
    """[rows, clusters] average links, given the cluster of each column."""
    from scipy.sparse import csr_array

    shares = 1 / np.bincount(clusters)[clusters]
    return (csr_array((shares, (clusters, np.arange(len(clusters))))) @ distances.T).T


def _cut(tree: Array, count: int) -> Array:
    """Exactly this many clusters, even where merges tie."""
    size = len(tree) + 1
    roots = np.arange(2 * size - 1)
    for merge in range(size - count - 1, -1, -1):
        roots[tree[merge, :2].astype(int)] = roots[size + merge]
    return np.unique(roots[:size], return_inverse=True)[1]


def _clearest_count(tree: Array, distances: Array) -> int:
    """The number of clusters with the best mean silhouette, or more while any falls in two.

    The mean alone overlooks neighbouring groups when others lie far apart.
    """
    rows, best = np.arange(len(distances)), (0.0, 1)
    most = min(_MOST_CHOSEN, len(tree))
    finest = _cut(tree, most)
    sums = mean_distances(distances, finest) * np.bincount(finest)
    clusters, needed = np.zeros(len(rows), int), 1
    for count in range(2, most + 1):
        before, clusters = clusters, _cut(tree, count)
        merged = np.zeros((most, count))
        merged[finest, clusters] = 1
        totals, sizes = sums @ merged, np.bincount(clusters)
        own = totals[rows, clusters] / np.maximum(sizes[clusters] - 1, 1)
        totals[rows, clusters] = np.inf
        rival = (totals / sizes).min(axis=1)
        widths = (rival - own) / np.maximum(np.maximum(own, rival), 1e-300)
        if (mean := float(np.mean(widths * (sizes[clusters] > 1)))) > best[0]:
            best = mean, count
        halves = np.unique(clusters[sizes[clusters] < np.bincount(before)[before]])
        width = min(np.mean(widths[clusters == half]) for half in halves)
        if sizes[halves].min() >= _SIZEABLE and width > _DISTINCT:
            needed = count
    return max(best[1], needed)


def _refined(clusters: Array, squares: Array) -> Array:
    """Move samples to the nearest cluster's centre, which lowers Ward's own criterion.

    A merge is never undone, so the tree leaves samples on the wrong side of a border.
    """
    rows = np.arange(len(clusters))
    for _ in range(30):
        means = mean_distances(squares, clusters)
        scatter = np.bincount(clusters, means[rows, clusters]) / np.bincount(clusters)
        moved = (means - scatter / 2).argmin(axis=1)
        if (moved == clusters).all() or len(np.unique(moved)) < len(scatter):
            break
        clusters = moved
    return clusters


def draw_dendrogram(tree: Array, count: int, names: list[str], path: Path) -> None:
    """The top of the tree, with a line where it was cut into `count` clusters."""
    from scipy.cluster.hierarchy import dendrogram

    heights = np.r_[0, tree[:, 2], 1.05 * tree[:, 2].max(initial=0)]
    cut = heights[len(names) - count :][:2].mean()
    with figure(path, 9, 4.5) as canvas:
        axes = canvas.subplots()
        if heights[-1]:
            labels = [shortened(name, 20) for name in names]
            style = {"leaf_rotation": 90, "leaf_font_size": 7, "above_threshold_color": "grey"}
            dendrogram(tree, _LEAVES, "lastp", cut, labels=labels, ax=axes, **style)
        axes.axhline(cut, color="black", linestyle=":")
        axes.set(
            title=f"cut at the dotted line into {count} clusters", ylabel="distance at the merge"
        )
        axes.set_xlabel("a sample's id, or (N) for a branch of N samples")
