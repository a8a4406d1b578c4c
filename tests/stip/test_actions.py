import cv2
import pytest

from hmmx import MismatchError
from hmmx.experiment.api import plan
from hmmx.experiment.predictor import Predictor
from hmmx.io.video import open_video

LABELS = ("raise_left", "raise_right", "lower_right", "still")


@pytest.fixture(scope="module")
def clips(tmp_path_factory, gesture):
    """LABEL/clip, in mixed sizes and frame rates."""
    folder = tmp_path_factory.mktemp("clips")
    for label in LABELS:
        (folder / label).mkdir()
        for person, (width, fps) in enumerate([(80, 25), (160, 15), (120, 50)]):
            path, size = folder / label / f"p{person}.avi", (width, width * 4 // 5)
            writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), fps, size)
            for frame in gesture(label, seed=person, n_frames=round(0.7 * fps)):
                writer.write(cv2.resize(frame, size))
            writer.release()
    return folder


def on(clips):
    return "experiment=actions", f"data.path={clips}", "feature.size=64", "split=stratified"


def test_a_folder_of_clips_gives_a_model_for_files_and_live_frames(experiment, clips, tmp_path):
    result = experiment(*on(clips), "videos=1")
    assert result.metrics["accuracy"] > 0.9
    assert len(list((tmp_path / "artifacts/overlays").glob("*.webm"))) == 1
    predictor, clip = Predictor(result.model), clips / "lower_right/p0.avi"
    assert predictor.predict(clip).predicted.tolist() == ["lower_right"]
    live = list(predictor.follow({"video": frame} for frame in open_video(clip)))
    assert [segment.label for segment in live] == ["lower_right"] * len(open_video(clip))


@pytest.mark.parametrize(
    "overrides",
    [
        "model=hmm model.n_states=2",
        "model=hmm model.n_states=2 model/emission=categorical transform.symbols=true",
        "model.weights=log_odds model.n_phases=1 model/duration=sigmoid",
    ],
)
def test_other_models_follow_the_codebook(experiment, clips, overrides):
    settings = "videos=0", "split.n_folds=3", "transform.n_words=12", *overrides.split()
    assert experiment(*on(clips), *settings).metrics["accuracy"] > 0.4


@pytest.mark.data("weizmann")
def test_points_lie_on_weizmann_actors(experiment):
    data = "data=weizmann", "data.actions=[run,side]", "split=groups", "split.n_folds=3"
    metrics = experiment("experiment=actions", *data, "task=interest_points", "videos=0").metrics
    assert metrics["accuracy"] > 0.85
    assert metrics["on_actor"] > 0.6
    assert metrics["actor_points"] > 10


def test_counting_points_without_silhouettes_is_refused_at_once():
    with pytest.raises(MismatchError, match="mask"):
        plan("experiment=weizmann_stip", "task=interest_points")
