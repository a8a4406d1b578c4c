"""What a user declares about the structure: channels, and words as moves and holds."""

import logging
import re
from collections.abc import Mapping, Sequence

from hmmx import ConfigError, MismatchError, Streams
from hmmx.errors import suggest

log = logging.getLogger(__name__)


def channels_of(streams: Streams, several: bool) -> dict[str, list[int] | None]:
    """The feature columns of each channel; None stands for all of them."""
    if not several:
        return {"all": None}
    if declared := streams.get("channels"):
        return {name: [int(column) for column in columns] for name, columns in declared.items()}
    n = streams["features"].shape[1]
    if n < 2:
        raise MismatchError("One column cannot make several channels. Use model=hmm or model=hsmm.")
    log.warning("The data names no channels (data.channels), so each half of the columns is one.")
    return {"first": list(range(n // 2)), "second": list(range(n // 2, n))}


def patterns_of(
    words: Mapping[str, str | Mapping[str, str]], labels: Sequence[str], channels: Sequence[str]
) -> dict[str, tuple[str, ...]]:
    """For each label and channel, a letter M or H per state, or nothing."""
    patterns: dict[str, tuple[str, ...]] = {}
    for word, declared in words.items():
        if word not in labels:
            raise ConfigError(f"model.words names '{word}', no label. {suggest(word, labels)}")
        texts = dict.fromkeys(channels, declared) if isinstance(declared, str) else declared
        for name in texts.keys() - channels:
            raise ConfigError(f"model.words names '{name}', no channel. {suggest(name, channels)}")
        patterns[word] = tuple(_letters(word, texts.get(name, "")) for name in channels)
    return patterns


def _letters(word: str, text: str) -> str:
    """The thesis writes "H-p0CH M-strToward H-CH"; what follows a hyphen is learned instead."""
    letters = re.sub(r"-\S*|\s", "", text).upper()
    if set(letters) - {"M", "H"}:
        raise ConfigError(f"model.words gives '{word}' as '{text}'. Write moves and holds: H M H.")
    return letters
