"""Opening the MLflow store. MLflow is imported here and nowhere before, so that it stays quiet."""

import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import URL

from hmmx.errors import ConfigError
from hmmx.io.files import replacing

QUIET = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
os.environ.update(QUIET)

from mlflow import MlflowClient  # noqa: E402

logging.getLogger("mlflow").setLevel(logging.WARNING)

EXPERIMENT = "hmmx"


def _sqlite(path: Path) -> str:
    # Joining strings would let a ? or a %20 in a folder's name open some other database.
    return URL.create("sqlite", database=str(path)).render_as_string()


def tracking_uri(runs_dir: Path) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or _sqlite(runs_dir.absolute() / "mlflow.db")


def connect(runs_dir: Path) -> tuple[MlflowClient, str]:
    """A client for the store, created if need be, and the id of hmmx's experiment in it."""
    runs_dir = runs_dir.absolute()
    runs_dir.mkdir(parents=True, exist_ok=True)
    uri = tracking_uri(runs_dir)
    # Jobs that create a database at the same time corrupt it for good.
    with FileLock(runs_dir / ".lock"):
        if uri == _sqlite(runs_dir / "mlflow.db") and not (runs_dir / "mlflow.db").exists():
            create_database(runs_dir)
        client = MlflowClient(uri)
        experiment = client.get_experiment_by_name(EXPERIMENT)
        if experiment is None:
            served = uri.startswith(("http:", "https:"))
            location = None if served else (runs_dir / "artifacts").as_uri()
            return client, client.create_experiment(EXPERIMENT, location)
        if experiment.lifecycle_stage == "deleted":
            client.restore_experiment(experiment.experiment_id)
        return client, experiment.experiment_id


def create_database(runs_dir: Path) -> None:
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    with replacing(runs_dir / "mlflow.db") as temporary:
        SqlAlchemyStore(_sqlite(temporary), (runs_dir / "artifacts").as_uri()).engine.dispose()


def local_path(uri: str) -> str:
    """An artifact address as people would type it."""
    from mlflow.utils.file_utils import local_file_uri_to_path

    return str(local_file_uri_to_path(uri)) if uri.startswith("file:") else uri


def search(runs_dir: Path, condition: str = "") -> list[Any]:
    """The runs that meet an MLflow filter, the newest first."""
    if "MLFLOW_TRACKING_URI" not in os.environ and not (runs_dir / "mlflow.db").exists():
        raise ConfigError(f"There are no runs in {runs_dir}. Run hmmx, or set runs_dir=.")
    client, experiment = connect(runs_dir)
    page = client.search_runs([experiment], condition)
    runs = list(page)
    while page.token:
        page = client.search_runs([experiment], condition, page_token=page.token)
        runs += page
    return runs


@contextmanager
def fetch(runs_dir: Path, run_id: str, name: str) -> Iterator[Path]:
    """A temporary copy of a run's artifact. The first characters of the id are enough."""
    runs = search(runs_dir, f"attributes.run_id LIKE '{run_id}%'") if run_id.isalnum() else []
    if len(runs) != 1:
        found = "No run has" if not runs else f"{len(runs)} runs have"
        raise ConfigError(f"{found} the id '{run_id}' in {runs_dir}. hmmx compare lists ids.")
    info, client = runs[0].info, connect(runs_dir)[0]
    if name not in [file.path for file in client.list_artifacts(info.run_id)]:
        raise ConfigError(f"Run {info.run_id} is {info.status.lower()} and has no {name}.")
    with tempfile.TemporaryDirectory() as folder:
        yield Path(client.download_artifacts(info.run_id, name, folder))
