import os
import re
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

import hmmx
from hmmx.experiment.api import plan
from hmmx.experiment.evaluate import load_samples
from hmmx.experiment.tracking import new_record
from hmmx.io.digest import code_digest


def statuses(runs):
    return Counter(run.info.status for run in runs)


def test_a_sweep_skips_ranks_reuses_and_exports(runs, table, command, logged):
    sweep = ["-m", "experiment=sequences", f"data.path={table}", "feature=raw,silhouette"]
    sweep += ["decoder=viterbi,beam", "decoder.width=50", "seed=0,1"]
    output = command(*sweep)
    assert "4 finished, 4 skipped" in output
    assert "feature=silhouette needs mask or video" in output
    assert "exit" not in output
    assert [run.data.params.get("decoder.width") for run in logged()] == ["50", "50", None, None]

    assert "4 reused" in command(*sweep, "sweep=again")
    command("compare", "again", "--csv", "out.csv", "--markdown", "out.md", "--plot", "out.png")
    rows = pd.read_csv("out.csv")
    assert list(rows)[:3] == ["rank", "decoder", "accuracy"]
    assert (list(rows.seeds), list(rows.gap)) == ([2, 2], ["best", "within noise"])
    assert Path("out.md").read_text().startswith("| rank | decoder |")
    assert Path("out.png").exists()
    assert len(logged()) == 4


def test_a_mismatch_that_only_the_data_shows_leaves_no_run(runs, table, command, logged):
    pd.read_csv(table).iloc[:, :-1].to_csv(table, index=False)
    models = "model=hmm,pahmm", "transform=none"
    output = command("-m", "experiment=sequences", f"data.path={table}", *models)
    assert "1 finished, 1 skipped" in output
    assert "One column cannot make several channels" in output
    assert statuses(logged()) == {"FINISHED": 1}


def test_force_repeats_a_job(runs, moody, command, logged):
    hmmx.run(*moody)
    assert "1 finished" in command("-m", *moody, "force=true")
    assert len({run.data.tags["job"] for run in logged()}) == 1


def test_a_job_is_another_with_other_settings_data_or_code(moody, table):
    def key(*overrides):
        code_digest.cache_clear()
        chosen = plan(*moody, *overrides)
        return new_record(chosen, load_samples(chosen)).tags["job"]

    keys = [key(), key("seed=1"), key("model.mood=calm")]
    assert key("runs_dir=elsewhere") == keys[0]
    for file, line in ((table, "rise0,rise,g0,99,1,1"), (Path("site/moody/__init__.py"), "pass")):
        file.write_text(f"{file.read_text()}{line}\n")
        keys.append(key())
    assert len(set(keys)) == 5


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["decoder=viterbi,posterior", "decoder.width=5"], "No job of the sweep has decoder.width"),
        (["decoder=viterbi,postrior"], "Did you mean 'posterior'"),
        (["experiment=sequences", "decoder=viterbi,posterior"], "add data.path="),
    ],
)
def test_a_sweep_that_cannot_work_is_refused_at_once(command, overrides, message):
    assert message in command("-m", *overrides)
    assert not Path("runs").exists()


def test_a_failing_or_killed_job_costs_only_itself(runs, moody, cli, logged):
    moods = "model.mood=die,fine,raise,calm"
    output = cli("-m", *moody, moods, "hydra/launcher=joblib", status=1)
    assert "#0 failed: model.mood=die\n   Its process was killed by SIGKILL" in output
    assert "#2 failed: model.mood=raise\n   RuntimeError: out of sorts" in output
    assert statuses(logged()) == {"FINISHED": 2, "FAILED": 1, "KILLED": 1}


@pytest.mark.parametrize(
    ("number", "send", "launcher"),
    [
        (signal.SIGINT, os.killpg, "joblib"),
        (signal.SIGTERM, os.kill, "basic"),
        (signal.SIGKILL, os.killpg, "basic"),
    ],
)
def test_a_stopped_sweep_is_completed_by_the_same_command(
    runs, moody, spawn, wait_for, command, logged, number, send, launcher
):
    sweep = ["-m", *moody, "model.mood=fine,wait"]
    process = spawn("hmmx", *sweep, f"hydra/launcher={launcher}", stderr=subprocess.PIPE)
    wait_for(lambda: Path("waiting").exists() and statuses(logged())["FINISHED"])
    send(process.pid, number)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode != 0
    if number != signal.SIGKILL:
        assert statuses(logged()) == {"FINISHED": 1, "KILLED": 1}
    Path("go").touch()
    assert "1 reused, 1 finished" in command(*sweep)
    assert statuses(logged()) == {"FINISHED": 2, "KILLED": 1}


def test_a_sweep_outlives_one_of_joblibs_own_workers(runs, moody, spawn, wait_for, logged):
    process = spawn("hmmx", "-m", *moody, "model.mood=wait,fine", "hydra/launcher=joblib")
    wait_for(lambda: Path("waiting").exists() and Path("waiting").read_text())
    os.kill(int(Path("waiting").read_text()), signal.SIGKILL)
    wait_for(lambda: statuses(logged())["KILLED"] or len(logged()) > 2)
    Path("go").touch()
    assert process.wait(200) == 0
    assert statuses(logged())["FINISHED"] == 2
    assert not statuses(logged())["RUNNING"]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_a_parallel_sweep_on_an_empty_folder_shows_ranked_in_the_ui(
    cli, logged, spawn, free_port, table
):
    from playwright.sync_api import sync_playwright

    rows = pd.read_csv(table)
    rows.assign(y=rows.y + rows.y.sample(frac=1, random_state=0).to_numpy() * 2).to_csv(
        table, index=False
    )
    cli(
        *("-m", "experiment=sequences", f"data.path={table}", "model=hmm", "transform=none,deltas"),
        *("model.n_states=1,8", "decoder=viterbi,posterior", "hydra/launcher=joblib"),
    )
    assert statuses(logged()) == {"FINISHED": 8}
    expected = sorted((run.data.metrics["accuracy"] for run in logged()), reverse=True)
    assert expected[0] > expected[-1]

    ui = spawn("hmmx", "ui", "--port", free_port, stdout=subprocess.PIPE)
    link = re.search(r"http://127\.0\.0\.1\S+", ui.stdout.readline())[0]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
        page.goto(link)
        cells = page.locator('[role=gridcell][col-id="metrics.`accuracy`"]')
        cells.nth(7).wait_for(timeout=120_000)
        shown = sorted((cell.bounding_box()["y"], cell.inner_text()) for cell in cells.all())
        assert [float(text) for _, text in shown] == pytest.approx(expected, abs=0.01)
        for name in ("accuracy", "fps", "latency_frames", "latency_ms"):
            box = page.locator(f'[role=columnheader][col-id="metrics.`{name}`"]').bounding_box()
            assert box["x"] + box["width"] <= 1440, name
    ui.send_signal(signal.SIGINT)
    assert ui.wait(30) == 0
