"""A plain HMM for each class, on silhouettes."""

from benchmarks.tables import Entry

_PEOPLE = "leave one person out"

LEADERBOARD = [
    Entry(
        "weizmann, given silhouettes",
        "silhouette, hmm",
        "experiment=weizmann",
        _PEOPLE,
        target=0.96,
        baseline="0.946 (hmmlearn)",
    ),
    Entry(
        "weizmann, video alone",
        "silhouette, hmm",
        "experiment=weizmann data.masks=false",
        _PEOPLE,
        target=0.85,
    ),
]
