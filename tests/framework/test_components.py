import pytest

from hmmx import testing
from hmmx_chains.features import Raw
from hmmx_chains.transforms import Deltas, Identity, Pca
from hmmx_datasets.demo import Demo
from hmmx_decoders.exact import Posterior, Viterbi
from hmmx_pose.silhouette import Silhouette


@pytest.mark.parametrize("decoder", [Viterbi(), Posterior()])
def test_exact_decoders_equal_enumeration(decoder):
    testing.check_decoder(decoder, trials=200)


@pytest.mark.parametrize("feature", [Raw(), Identity(), Deltas(), Pca()])
def test_general_features(feature):
    testing.check_feature(feature)


def test_silhouette():
    testing.check_feature(Silhouette(), Demo(actors=2, frames=8).samples())
