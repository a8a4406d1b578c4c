"""A run is written to disk first and sent to MLflow from there.

So neither a killed process nor a lost server loses anything: a record that stays in
`runs_dir/unsent` with nobody holding its lock is settled by the next command.
"""

import json
import re
import shutil
import socket
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from hmmx.experiment.store import Store, tracking_errors, tracking_uri
from hmmx.io.digest import digest
from hmmx.io.files import replacing


def _now() -> int:
    return int(time.time() * 1000)


@dataclass
class Record:
    name: str
    params: dict[str, str]
    tags: dict[str, str]
    metrics: dict[str, float] = field(default_factory=dict)
    status: str = "RUNNING"
    started: int = field(default_factory=_now)
    ended: int | None = None
    host: str = field(default_factory=socket.gethostname)
    destination: str = ""  # a hash of the store's address, which may hold a password
    token: str = field(default_factory=lambda: uuid.uuid4().hex)

    def folder(self, runs_dir: Path) -> Path:
        return runs_dir / "unsent" / self.token

    @contextmanager
    def held(self, runs_dir: Path) -> Iterator[Path]:
        """Claim the record for this process. Gives the folder for its artifacts."""
        self.destination = _destination(runs_dir)
        artifacts = self.folder(runs_dir) / "artifacts"
        artifacts.mkdir(parents=True)
        with FileLock(self.folder(runs_dir) / "lock"):
            self.write(runs_dir)
            yield artifacts

    def end(self, runs_dir: Path, status: str) -> None:
        self.status, self.ended = status, _now()
        self.write(runs_dir)

    def write(self, runs_dir: Path) -> None:
        with replacing(self.folder(runs_dir) / "record.json") as temporary:
            temporary.write_text(json.dumps(asdict(self), indent=1))

    def send(self, store: Store) -> Any:
        """Bring MLflow up to date, and return the run's info. An ended record is then deleted."""
        from mlflow.entities import Metric, Param, RunTag

        client, folder = store.client, self.folder(store.runs_dir)
        with tracking_errors(store.runs_dir):
            found = store.search(f"tags.`hmmx.record` = '{self.token}'")
            mark = {"hmmx.record": self.token}
            run = found[0] if found else client.create_run(store.experiment, self.started, mark)
            run_id, ended = run.info.run_id, self.status != "RUNNING"
            # `jobs` is known only at the end, and MLflow never lets a parameter change.
            params = {k: v for k, v in self.params.items() if ended or k != "jobs"}
            tags = self.tags | {"mlflow.runName": self.name}
            client.log_batch(
                run_id,
                [Metric(_key(k), v, self.ended or _now(), 0) for k, v in self.metrics.items()],
                [Param(_key(k), v[:6000]) for k, v in params.items()],
                [RunTag(_key(k), v[:5000]) for k, v in tags.items()],
            )
            if ended:
                client.log_artifacts(run_id, str(folder / "artifacts"))
                client.set_terminated(run_id, self.status, self.ended)
                (folder / "record.json").unlink()
                shutil.rmtree(folder, ignore_errors=True)
        return run.info


def settle(store: Store, ending: str | None = None) -> None:
    """Send the records that their processes left behind. Those still running were killed.

    The jobs of the sweep that is `ending` get a moment to die.
    """
    for path, record in _records(store.runs_dir):
        # A lock cannot be trusted to show across machines.
        elsewhere = record.status == "RUNNING" and record.host != socket.gethostname()
        if elsewhere or record.destination != _destination(store.runs_dir):
            continue
        patience = 10 if ending and record.tags.get("sweep") == ending else 0
        with suppress(Timeout, FileNotFoundError), FileLock(path.with_name("lock"), patience):
            record = Record(**json.loads(path.read_text()))  # it may have ended meanwhile
            if record.status == "RUNNING":
                record.tags["error"] = "The process was killed."
                record.end(store.runs_dir, "KILLED")
            record.send(store)


def open_settled(runs_dir: Path, create: bool = True) -> Store:
    store = Store.open(runs_dir, create)
    settle(store)
    return store


def running_here(runs_dir: Path) -> int:
    """How many runs share this machine now."""
    host = socket.gethostname()
    return sum(r.status == "RUNNING" and r.host == host for _, r in _records(runs_dir))


def _records(runs_dir: Path) -> Iterator[tuple[Path, Record]]:
    for path in list(runs_dir.glob("unsent/*/record.json")):
        with suppress(FileNotFoundError):
            yield path, Record(**json.loads(path.read_text()))


def _destination(runs_dir: Path) -> str:
    """The embedded store has one name wherever its folder moves."""
    uri = tracking_uri(runs_dir)
    return "embedded" if uri.startswith("sqlite:") and uri.endswith("/mlflow.db") else digest(uri)


def _key(name: str) -> str:
    """A name without the characters that MLflow rejects."""
    return re.sub(r"[^\w.\- ]", "_", name)[:250]
