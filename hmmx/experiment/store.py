"""Opening the MLflow store. MLflow is first imported here, so that it starts without telemetry."""

import logging
import os
import re
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from filelock import FileLock
from sqlalchemy import URL
from sqlalchemy.exc import SQLAlchemyError

from hmmx.errors import ConfigError, TrackingError
from hmmx.io.files import replacing

os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", MLFLOW_MODEL_CATALOG_URI="")
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")  # the default waits for minutes
os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "30")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")

from mlflow import MlflowClient  # noqa: E402
from mlflow.exceptions import MlflowException  # noqa: E402
from mlflow.utils.file_utils import local_file_uri_to_path  # noqa: E402

logging.getLogger("mlflow").setLevel(logging.WARNING)
logging.getLogger("urllib3").setLevel(logging.ERROR)

EXPERIMENT = "hmmx"


def tracking_uri(runs_dir: Path) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or _sqlite(runs_dir.absolute() / "mlflow.db")


def is_served(runs_dir: Path) -> bool:
    return tracking_uri(runs_dir).startswith(("http:", "https:"))


def without_password(text: str) -> str:
    return re.sub(r"(://)[^/@\s]*@", r"\1", text)


@contextmanager
def tracking_errors(runs_dir: Path) -> Iterator[None]:
    try:
        yield
    except (MlflowException, SQLAlchemyError, OSError) as error:
        where = tracking_uri(runs_dir)
        if is_served(runs_dir) and re.search("connection|timeout|timed out", str(error), re.I):
            cause = "is unreachable. Start it, or unset MLFLOW_TRACKING_URI to log on this machine."
            raise TrackingError(without_password(f"The MLflow server {where} {cause}")) from error
        raise TrackingError(without_password(f"Cannot use the store {where}: {error}")) from error


@dataclass(frozen=True)
class Store:
    runs_dir: Path
    client: Any
    experiment: str

    @classmethod
    def open(cls, runs_dir: Path, create: bool = True) -> Self:
        runs_dir = runs_dir.absolute()
        uri, database = tracking_uri(runs_dir), runs_dir / "mlflow.db"
        embedded = uri == _sqlite(database)
        if embedded and not create and not database.exists():
            raise ConfigError(f"There are no runs in {runs_dir}. Run hmmx, or set runs_dir=.")
        runs_dir.mkdir(parents=True, exist_ok=True)
        location = (runs_dir / "artifacts").as_uri()
        # Jobs that create a database at the same time corrupt it for good.
        with FileLock(runs_dir / ".lock"), tracking_errors(runs_dir):
            if embedded and not database.exists():
                create_database(runs_dir)
            client = MlflowClient(uri)
            found = client.get_experiment_by_name(EXPERIMENT)
            if found is None:
                new = client.create_experiment(
                    EXPERIMENT, None if is_served(runs_dir) else location
                )
                return cls(runs_dir, client, new)
            if found.lifecycle_stage == "deleted":
                client.restore_experiment(found.experiment_id)
            if embedded and found.artifact_location != location:
                _relocate(database, found.artifact_location, location)
            return cls(runs_dir, client, found.experiment_id)

    def search(self, condition: str = "") -> list[Any]:
        """The runs that meet an MLflow filter, the newest first."""
        with tracking_errors(self.runs_dir):
            page = self.client.search_runs([self.experiment], condition)
            runs = list(page)
            while page.token:
                page = self.client.search_runs([self.experiment], condition, page_token=page.token)
                runs += page
        return runs

    def find(self, run_id: str) -> Any:
        """The run with this id, of which the first characters are enough."""
        runs = self.search(f"attributes.run_id LIKE '{run_id}%'") if run_id.isalnum() else []
        if len(runs) != 1:
            found = "No run has" if not runs else f"{len(runs)} runs have"
            raise ConfigError(f"{found} the id '{run_id}'. hmmx compare all lists the ids.")
        return runs[0]

    @contextmanager
    def fetch(self, run_id: str, name: str) -> Iterator[Path]:
        """A temporary copy of a run's artifact."""
        info = self.find(run_id).info
        with tempfile.TemporaryDirectory() as folder:
            with tracking_errors(self.runs_dir):
                files = self.client.list_artifacts(info.run_id, name.rpartition("/")[0] or None)
                if name not in [file.path for file in files]:
                    raise ConfigError(f"Run {run_id} is {info.status.lower()} and has no {name}.")
                path = self.client.download_artifacts(info.run_id, name, folder)
            yield Path(path)


def create_database(runs_dir: Path) -> None:
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    with replacing(runs_dir / "mlflow.db") as temporary:
        SqlAlchemyStore(_sqlite(temporary), (runs_dir / "artifacts").as_uri()).engine.dispose()


def local_path(uri: str) -> str:
    """An artifact address as people would type it."""
    return str(local_file_uri_to_path(uri)) if uri.startswith("file:") else uri


def _sqlite(path: Path) -> str:
    # Joining strings would let a ? or a %20 in a folder's name open some other database.
    return URL.create("sqlite", database=str(path)).render_as_string()


def _relocate(database: Path, old: str, new: str) -> None:
    """Follow a folder that was moved or copied. MLflow keeps absolute paths, and cannot."""
    places = {
        "experiments": "artifact_location",
        "runs": "artifact_uri",
        "logged_models": "artifact_location",
    }
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        for table, column in places.items():
            connection.execute(
                f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                f"WHERE substr({column} || '/', 1, length(:old) + 1) = :old || '/'",
                {"old": old, "new": new},
            )
