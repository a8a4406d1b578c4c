"""A run's model as an MLflow pyfunc model, with no pickle in it."""

from pathlib import Path
from typing import Any

from hmmx.experiment.pipeline import Pipeline
from hmmx.experiment.predictor import MODEL_FILE, Predictor, load


def write_model(pipeline: Pipeline, artifacts: Path) -> None:
    from mlflow import models, pyfunc

    path = artifacts / MODEL_FILE
    Predictor(pipeline).save(path)
    description = models.Model()
    # It names no requirements: an index may hold a stranger's package called hmmx.
    pyfunc.add_to_model(description, loader_module=__name__, data=path.name)
    description.save(str(path.with_name("MLmodel")))


class _Model:
    def __init__(self, path: str) -> None:
        self.predictor = load(path)

    def predict(self, model_input: Any, params: Any = None) -> Any:
        if list(getattr(model_input, "columns", ())) == ["path"]:
            model_input = list(model_input["path"])
        return self.predictor.predict(model_input).infer_objects()


def _load_pyfunc(path: str) -> _Model:
    """MLflow calls this by name. Stored runs name this module, so it must stay where it is."""
    return _Model(path)
