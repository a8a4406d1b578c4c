"""One job of a sweep, run in a process of its own so that a crash costs only that job."""

import atexit
import json
import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Literal

from filelock import FileLock

from hmmx.errors import HmmxError, MismatchError, TrackingError
from hmmx.experiment.evaluate import load_samples
from hmmx.experiment.plan import Plan
from hmmx.io.files import replacing
from hmmx.progress import print_notes

REPORT = "report.json"


@dataclass
class Report:
    """How a job ended. A sweep is the reports in its folder."""

    status: Literal["finished", "reused", "skipped", "failed"]
    reason: str = ""
    run_id: str | None = None
    ranked_by: str | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    overrides: list[str] = field(default_factory=list)

    def write(self, folder: Path) -> None:
        with replacing(folder / REPORT) as temporary:
            temporary.write_text(json.dumps(asdict(self), indent=1))

    @classmethod
    def read(cls, folder: Path) -> "Report":
        return cls(**json.loads((folder / REPORT).read_text()))


@dataclass(frozen=True)
class Job:
    config: dict[str, Any]
    choices: dict[str, str]
    folder: str
    sweep: str
    cores: int
    jobs: int

    def run(self) -> Report:
        from hmmx.experiment.record import open_settled
        from hmmx.experiment.tracking import new_record, run_recorded

        plan = Plan.from_config(self.config, self.choices)
        runs_dir, samples = plan.options.runs_dir, load_samples(plan)
        record = new_record(plan, samples)
        record.tags["sweep"] = self.sweep
        key = record.tags["job"]
        (runs_dir / "locks").mkdir(exist_ok=True)
        with FileLock(runs_dir / "locks" / key):  # a twin that is still running is waited for
            with suppress(TrackingError):
                same = f"tags.job = '{key}' and attributes.status = 'FINISHED'"
                for run in open_settled(runs_dir).search(same):
                    if not plan.options.force or run.data.tags.get("sweep") == self.sweep:
                        ranked_by = run.data.tags.get("ranked_by")
                        return Report("reused", "", run.info.run_id, ranked_by, run.data.metrics)
            result = run_recorded(plan, samples, record, self.cores, self.jobs)
        return Report("finished", "", result.run_id, result.ranked_by, dict(result.metrics))


class Worker:
    """The process that runs this process's jobs. It is kept, since starting takes seconds."""

    def __init__(self) -> None:
        self.process: subprocess.Popen[str] | None = None
        atexit.register(self.stop)

    def run(self, job: Job) -> Report:
        folder = Path(job.folder)
        (folder / REPORT).unlink(missing_ok=True)
        if self.process is None or self.process.poll() is not None:
            environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
            if job.jobs > 1:
                environment["HMMX_PROGRESS"] = "0"  # parallel bars would draw over one another
            command = [sys.executable, "-P", "-m", __name__]
            # In a session of its own it hears of Ctrl-C only once, when its input closes.
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, text=True, env=environment, start_new_session=True
            )
        print(json.dumps(asdict(job)), file=self.process.stdin, flush=True)
        while (code := self.process.poll()) is None and not (folder / REPORT).exists():
            time.sleep(0.02)
        if (folder / REPORT).exists():
            return Report.read(folder)
        how = f"was killed by {signal.Signals(-code).name}" if code and code < 0 else "died"
        return Report("failed", f"Its process {how} (exit status {code}).")

    def stop(self) -> None:
        if self.process is not None and self.process.stdin is not None:
            self.process.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(10)
            self.process.kill()


def _serve() -> None:
    """Run the jobs that come on standard input. When that closes, the sweep is over or dead."""
    lines: SimpleQueue[bytes] = SimpleQueue()
    busy = threading.Event()

    def listen() -> None:
        with open(0, "rb", buffering=0, closefd=False) as pipe:
            for line in pipe:
                lines.put(line)
        if busy.is_set():
            os.kill(os.getpid(), signal.SIGTERM)
        lines.put(b"")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print_notes()
    threading.Thread(target=listen, daemon=True).start()
    for line in iter(lines.get, b""):
        job = Job(**json.loads(line))
        busy.set()
        try:
            report = job.run()
        except MismatchError as error:
            report = Report("skipped", str(error))
        except HmmxError as error:
            report = Report("failed", str(error))
        except Exception as error:
            trace = Path(job.folder) / "traceback.txt"
            trace.write_text(traceback.format_exc(), "utf-8")
            report = Report("failed", f"{type(error).__name__}: {error} (see {trace})")
        busy.clear()
        report.write(Path(job.folder))


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        _serve()
