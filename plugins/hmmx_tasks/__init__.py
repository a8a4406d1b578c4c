"""Tasks: what is asked of a model, and how the answer is scored."""

from hmmx import hookimpl
from hmmx_tasks.classify import Classify
from hmmx_tasks.recognize import Recognize


@hookimpl
def hmmx_tasks() -> dict[str, type]:
    return {"classify": Classify, "recognize": Recognize}
