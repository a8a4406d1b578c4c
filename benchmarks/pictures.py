"""Draw the README's pictures again from generated data: python -m benchmarks.pictures

The screenshot needs Chromium and the extra `dev`.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

import numpy as np

from hmmx import HMM
from hmmx.arrays import Array
from hmmx.experiment.api import plan
from hmmx.experiment.timing import Bench
from hmmx.figures import figure
from hmmx.vision.draw import draw_all

PICTURES = Path(__file__).parents[1] / "docs" / "pictures"
_SCENES = {
    "Actions from raw video": ("experiment=actions data=demo data.actors=3", "walk", 20),
    "Body tracking": ("experiment=pose_trials data.test_actors=1", "jack", 22),
    "Segmentation from one mask": ("experiment=segmentation data=moving_shapes", "shapes", 30),
}
_SWEEP = "experiment=coupled_events model=hmm,hsmm,chmm,chsmm decoder=viterbi,posterior"


def _scene(overrides: str, name: str, frame: int) -> Array:
    chosen = plan(*overrides.split())
    pipeline = chosen.pipeline
    fold = pipeline.task.folds(pipeline.data.samples(), chosen.split, np.random.default_rng(0))[0]
    sample = next(sample for sample in fold.test if sample.id.endswith(name)).without_truth()
    overlays = pipeline.task.apply(Bench(pipeline).fit(fold.train), [sample])[0].overlays
    image = next(islice(draw_all(sample.streams["video"], overlays), frame, None))
    return image[:, : image.shape[0] * 4 // 3, ::-1]


def overview() -> None:
    rng = np.random.default_rng(2)
    signal = rng.normal(np.repeat(rng.choice([0, 4, 8], 16), rng.integers(15, 50, 16)))
    with figure(PICTURES / "overview.png", 10, 4.1) as canvas:
        panels = canvas.subplot_mosaic([list(_SCENES), ["signal"] * 3], height_ratios=[3, 1.3])
        for title, scene in _SCENES.items():
            panels[title].imshow(_scene(*scene))
            panels[title].set_title(title)
            panels[title].set_axis_off()
        HMM(3, random_state=0).fit(signal).plot_states(signal, panels["signal"])


def screenshot() -> None:
    from playwright.sync_api import sync_playwright

    hmmx = [sys.executable, "-m", "hmmx"]
    with tempfile.TemporaryDirectory() as runs, sync_playwright() as playwright:
        environment = os.environ | {"HMMX_RUNS": runs}
        subprocess.run([*hmmx, "-m", *_SWEEP.split()], env=environment, check=True)
        command = [*hmmx, "ui", "--port=5055"]
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as ui:
            try:
                link = re.findall(r"http\S+", ui.stdout.readline() + ui.stdout.readline())[-1]
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page(viewport={"width": 1440, "height": 610})
                page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
                page.goto(link)
                page.locator('[role=gridcell][col-id="metrics.`fps`"]').nth(7).wait_for()
                page.wait_for_timeout(1500)
                page.screenshot(path=PICTURES / "sweep.png")
            finally:
                ui.terminate()


if __name__ == "__main__":
    overview()
    screenshot()
