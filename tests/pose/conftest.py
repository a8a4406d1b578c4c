import pytest

from hmmx_pose.trials import PoseTrials

LABELS = ("walk", "jack", "bend", "wave1")


@pytest.fixture(scope="session")
def clips():
    """Training and test clips of four generated actions, with their silhouettes."""
    samples = PoseTrials(test_actors=2, masks=True).samples()
    kept = [sample for sample in samples if sample.truth.label in LABELS]
    return tuple([s for s in kept if s.part == part] for part in ("train", "test"))
