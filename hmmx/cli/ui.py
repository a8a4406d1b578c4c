"""Serve MLflow's UI on this machine alone, and print a link to the ranked table."""

import json
import os
import socket
import subprocess
import sys
import time
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

import psutil

from hmmx.cli.output import add_runs_dir
from hmmx.errors import ConfigError, TrackingError
from hmmx.experiment.ranking import (
    differing,
    filter_of,
    find_sweep,
    finished_runs,
    rank,
    reports_of,
)
from hmmx.experiment.record import open_settled
from hmmx.experiment.store import Store, is_served, tracking_uri, without_password

_HOST = "127.0.0.1"


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=5000, metavar="N")
    add_runs_dir(parser)


def main(args: Namespace) -> None:
    if not 0 < args.port < 65536:
        raise ConfigError(f"--port {args.port} is no port. Choose one from 1024 to 65535.")
    store = open_settled(args.runs_dir)
    if is_served(args.runs_dir):
        _print_links(store, without_password(tracking_uri(args.runs_dir)).rstrip("/"))
        return
    if _listening(args.port):
        raise ConfigError(f"Port {args.port} is in use. Choose another with --port.")
    log = args.runs_dir / "ui.log"
    server = _start(args.runs_dir, args.port, log)
    try:
        while not _listening(args.port):
            if server.poll() is not None:
                raise TrackingError(f"MLflow's server did not start. Its output is in {log}.")
            time.sleep(0.2)
        _print_links(store, f"http://{_HOST}:{args.port}")
        print("Press Ctrl-C to stop.", flush=True)
        server.wait()
    except KeyboardInterrupt:
        pass
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in [*psutil.Process(server.pid).children(recursive=True), server]:
                process.terminate()


def _start(runs_dir: Path, port: int, log: Path) -> subprocess.Popen[bytes]:
    # One worker and no job runner: the defaults take 16 processes and 2.5 GB.
    command = [sys.executable, "-m", "mlflow", "server", "--workers=1", f"--host={_HOST}"]
    command += [f"--port={port}", f"--artifacts-destination={runs_dir / 'artifacts'}"]
    command += ["--app-name=hmmx"]
    environment = os.environ | {
        "MLFLOW_BACKEND_STORE_URI": tracking_uri(runs_dir),
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    with log.open("wb") as output:
        return subprocess.Popen(command, env=environment, stdout=output, stderr=output)


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0


def _print_links(store: Store, address: str) -> None:
    latest = find_sweep(store.runs_dir, None)
    page = f"{address}/#/experiments/{store.experiment}/runs?workflowType=machine_learning"
    if latest:
        print(f"Latest sweep: {page}&viewStateShareKey={_share_view(store, 'sweep', latest)}")
    print(f"All runs: {page}&viewStateShareKey={_share_view(store, 'hmmx', None)}", flush=True)


def _share_view(store: Store, key: str, sweep: Path | None) -> str:
    """Store a view of the runs, in an undocumented format. MLflow's own view hides the metrics."""
    runs = finished_runs(store, sweep)
    metric = runs[0].data.tags.get("ranked_by", "accuracy") if runs else "accuracy"
    metrics = dict.fromkeys([metric, "accuracy", "fps", "latency_frames", "latency_ms"])
    settings = differing(rank(runs))[:6] or ["data", "model", "decoder"]
    view = {
        "selectedColumns": [
            *(f"metrics.`{name}`" for name in metrics),
            *(f"params.`{name}`" for name in settings),
        ],
        "orderByKey": f"metrics.`{metric}`",
        "orderByAsc": False,
    }
    if sweep:
        # Ids also find runs that it reused from others; the tag also finds those still to come.
        reports = reports_of(sweep).values()
        view["searchFilter"] = filter_of(reports)
        too_long = len(json.dumps(view)) > 4900  # for a tag to hold
        if too_long or all(report.status != "reused" for report in reports):
            view["searchFilter"] = f"tags.sweep = '{sweep.name}'"
    tag = f"mlflow.sharedViewState.{key}"
    store.client.set_experiment_tag(store.experiment, tag, json.dumps(view))
    return key
