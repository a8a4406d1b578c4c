"""The errors that a user can cure. The command line prints them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class HmmxError(ValueError):
    """A mistake in the settings or the input. The message names the cause and the cure."""


class ConfigError(HmmxError):
    """A name or a setting is wrong."""


class MismatchError(ConfigError):
    """Components that cannot work together. A sweep skips such a job."""


class DataError(HmmxError):
    """A file or an array cannot be used."""


class TrackingError(HmmxError):
    """The MLflow store or server cannot be used."""


class NoPathError(HmmxError):
    """The model gives the sequence probability zero."""


def suggest(name: str, known: Iterable[str]) -> str:
    """The sentence that follows an unknown name: the nearest known one, or all of them."""
    by_fold = {option.casefold(): option for option in sorted(known)}
    if nearest := get_close_matches(name.casefold(), by_fold, n=1):
        return f"Did you mean '{by_fold[nearest[0]]}'?"
    return f"Choose from: {', '.join(by_fold.values())}." if by_fold else "There are none."
