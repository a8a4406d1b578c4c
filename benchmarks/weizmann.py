"""Every method for actions in video, on the same clips and folds."""

from benchmarks.tables import Entry

_SAME = "data=weizmann_six split=groups split.n_folds=3"
_METHODS = {
    "weizmann": "silhouette, hmm",
    "weizmann_stip": "td_stip, duration_crf",
    "weizmann_hvt": "hvt_hmm",
    "weizmann_dban": "dban",
    "weizmann_shape_flow": "shape_flow, sfd_crf",
}

SWEEP = f"experiment={','.join(_METHODS)} {_SAME}"
NOTE = f"""Six actions from the videos alone, in three folds by person. `hvt_hmm` and `dban` also
see the training clips' joints, and `sfd_crf` learns from motion capture instead of the clips.

    hmmx -m {SWEEP}"""

LEADERBOARD = [
    Entry("weizmann, six actions", method, f"experiment={name} {_SAME}", "three folds by person")
    for name, method in _METHODS.items()
]
