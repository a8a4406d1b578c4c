"""A plain HMM for each class, on video, signs and speech."""

from benchmarks.measure import Entry

_PEOPLE = "leave one person out"

LEADERBOARD = [
    Entry(
        "weizmann, given silhouettes",
        "silhouette, hmm",
        "experiment=weizmann",
        _PEOPLE,
        target=0.96,
        baseline=".946 (hmmlearn)",
    ),
    Entry(
        "weizmann, video alone",
        "silhouette, hmm",
        "experiment=weizmann data.masks=false",
        _PEOPLE,
        target=0.85,
    ),
    Entry(
        "auslan",
        "hmm",
        "experiment=auslan",
        "days 1–6 train, 7–9 test",
        target=0.85,
        baseline=".818 (hmmlearn)",
        published=".96–.98 on another split (MLSTM-FCN)",
    ),
    Entry(
        "vowels",
        "hmm",
        "experiment=sequences data.path=${data_dir}/tables/vowels.csv",
        "its own split",
        target=0.96,
        published=".98–1.00",
    ),
]
