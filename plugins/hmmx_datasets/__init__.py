"""Users' own files, the named benchmarks, and ways to split them."""

from hmmx import hookimpl
from hmmx_datasets import splits
from hmmx_datasets.auslan import Auslan
from hmmx_datasets.boston import Boston
from hmmx_datasets.demo import Demo
from hmmx_datasets.gesture_phase import GesturePhase
from hmmx_datasets.kth import Kth
from hmmx_datasets.table import Table
from hmmx_datasets.utkinect import UtKinect
from hmmx_datasets.videos import Videos
from hmmx_datasets.weizmann import Weizmann, WeizmannContinuous


@hookimpl
def hmmx_datasets() -> dict[str, type]:
    return {
        "auslan": Auslan,
        "boston": Boston,
        "demo": Demo,
        "gesture_phase": GesturePhase,
        "kth": Kth,
        "table": Table,
        "utkinect": UtKinect,
        "videos": Videos,
        "weizmann": Weizmann,
        "weizmann_continuous": WeizmannContinuous,
    }


@hookimpl
def hmmx_splits() -> dict[str, type]:
    return {
        "auto": splits.Auto,
        "given": splits.Given,
        "groups": splits.Groups,
        "leave_one_out": splits.LeaveOneOut,
        "stratified": splits.Stratified,
        "test_only": splits.NoTraining,
    }
