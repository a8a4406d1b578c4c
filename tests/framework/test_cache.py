from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from hmmx.io import archive
from hmmx.io.cache import Cache, cached
from hmmx.io.digest import code_digest
from hmmx.io.video import ImageFiles
from hmmx_pose.silhouette import Silhouette


@pytest.fixture
def extract(tmp_path):
    def get(feature, streams, limit=1e9):
        def compute():
            get.calls += 1
            return {"features": np.zeros(1000)}, 1.5

        with Cache(tmp_path / "cache", limit).in_use():
            return cached(feature, streams, compute)

    get.calls = 0
    return get


def test_the_key_is_the_content_and_the_settings(extract):
    for name, content, grid, calls in [
        ("a.png", "one", 8, 1),
        ("moved.png", "one", 8, 1),
        ("a.png", "two", 8, 2),
        ("a.png", "two", 9, 3),
    ]:
        Path(name).write_text(content)
        assert extract(Silhouette(grid), {"video": ImageFiles([Path(name)])})[1] == 1.5
        assert extract.calls == calls


def test_the_key_follows_a_module_of_constants(plugin):
    source = (
        "from dataclasses import dataclass\nfrom .sizes import GRID\n@dataclass\nclass Maker: ..."
    )
    folder = plugin("maker", source)
    (folder / "sizes.py").write_text("GRID = 8")
    from maker import Maker

    before = code_digest(Maker)
    (folder / "sizes.py").write_text("GRID = 16")
    code_digest.cache_clear()
    assert code_digest(Maker) != before


def test_parallel_jobs_extract_once(extract):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: extract(Silhouette(), {}), range(8)))
    assert extract.calls == 1


def test_a_damaged_entry_is_made_again(extract):
    extract(Silhouette(), {})
    (entry,) = Path("cache").glob("*.hmmx")
    entry.write_bytes(entry.read_bytes()[:-9])
    assert len(extract(Silhouette(), {})[0]["features"]) == 1000
    assert extract.calls == 2


def test_the_size_is_limited(extract):
    for grid in range(2, 9):
        extract(Silhouette(grid), {}, limit=20_000)
    assert len(list(Path("cache").glob("*.hmmx"))) == 2


def test_a_cached_feature_counts_at_the_time_it_first_took(experiment, monkeypatch):
    first = experiment("data.actors=2", "data.frames=12")
    monkeypatch.setattr(Silhouette, "__call__", None)
    for entry in Path("runs/cache").glob("*.hmmx"):
        archive.save((archive.load(entry)[0], 100.0), entry)
    again = experiment("data.actors=2", "data.frames=12")
    assert again.metrics["accuracy"] == first.metrics["accuracy"]
    assert again.metrics["latency_ms"] >= 100_000
