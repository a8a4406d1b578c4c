"""The manual's commands, run as they are printed."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from hmmx.experiment.api import plan
from hmmx.experiment.compose import parse
from hmmx.io.video import write_video
from hmmx_datasets.demo import Demo

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    return [text for language, text in found if language in languages]


def write_files(page):
    """Blocks that start with a path in a comment are files."""
    for text in blocks(page, "python", "toml", "yaml"):
        if match := re.match(r"(?:# @.*\n)?# (\S+/\S+\.\w+)\n", text):
            Path(match[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(match[1]).write_text(text)


def shell(script, **environment):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path} | environment
    done = subprocess.run(["sh", "-ec", script], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_readme_on_a_users_own_files(runs, table, command):
    Path("new.csv").write_bytes(table.rename("signals.csv").read_bytes())
    for sample in Demo(actors=2, frames=12).samples():
        write_video(sample.streams["video"], Path("clips", sample.truth.label, f"{sample.id}.webm"))
    lines = re.findall(r"^\$ hmmx (?!ui)(.*)", "".join(blocks("README.md", "console")), re.M)
    run_id = ""
    for line in lines:
        output = command(*shlex.split(line.replace("RUN_ID", run_id), comments=True))
        assert "exit:" not in output, output
        run_id = "".join(re.findall(r"^Run (\w+)", output, re.M)) or run_id
    assert "swing" in Path("predictions/predictions.csv").read_text()


def test_the_readme(runs):
    output = shell("".join(blocks("README.md", "sh")))
    assert all(word in output for word in ("accuracy", "latency_ms", "fps", "finished"))
    for program in blocks("README.md", "python"):
        exec(program, {})


def test_the_sweeps_page(runs):
    assert "4 finished" in shell("".join(blocks("docs/sweeps.md", "sh")))
    assert all(Path(f"first.{suffix}").exists() for suffix in ("csv", "md", "png"))


def test_the_plugin_tutorial(runs, tmp_path):
    write_files("docs/plugins.md")
    site = str(tmp_path / "site")
    # pip reads "0" as: do without build isolation, which would need an index.
    pip = {"PIP_TARGET": site, "PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0"}
    assert "4 finished" in shell("".join(blocks("docs/plugins.md", "sh")), PYTHONPATH=site, **pip)


def test_the_example_configs_compose():
    write_files("docs/runs.md")
    assert len(plan("experiment=gloves").pipeline.steps) == 3


def commands():
    for page in PAGES:
        text = page.read_text().replace("\\\n", " ")
        for line in re.findall(r"^(?:\$ |    )?hmmx (-m .*|[a-z_./]+=.*)$", text, re.M):
            yield pytest.param(shlex.split(line, comments=True), id=f"{page.stem}: {line[:50]}")


@pytest.mark.parametrize("words", list(commands()))
def test_every_printed_experiment_names_what_exists(words):
    from hmmx.experiment.compose import as_typed, create_hydra
    from hmmx.experiment.sweep import check_jobs

    lines = [as_typed(word) for word in words if "=" in word]
    if not re.search("myidea|laplace", " ".join(lines)):  # names that the reader adds
        loader = create_hydra(sweeping=True).config_loader
        assert check_jobs(loader, parse(lines, loader)) is None


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text()):
        assert (page.parent / target).exists(), target
