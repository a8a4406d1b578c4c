from pathlib import Path

import pytest

from hmmx import ConfigError, MismatchError
from hmmx.experiment.api import plan
from hmmx.experiment.plan import Plan

MINE = """\
# @package _global_
defaults:
  - override /model: hmm
  - override /model/emission: gmm
  - override /transform: deltas
model:
  n_states: 9
  emission: {n_components: 7}
transform: {width: 4}
"""


@pytest.fixture
def mine():
    Path("conf/experiment").mkdir(parents=True)
    Path("conf/experiment/mine.yaml").write_text(MINE)
    return lambda *overrides: plan("experiment=mine", *overrides).config()


def test_own_yaml_is_found(mine):
    config = mine("model.emission.n_components=5")
    assert (config["model"]["n_states"], config["transform"]["width"]) == (9, 4)
    assert config["model"]["emission"]["n_components"] == 5


def test_naming_the_experiments_own_choice_keeps_its_settings(mine):
    assert mine("model=hmm", "model/emission=gmm") == mine()


def test_settings_for_a_swapped_choice_drop_away(mine):
    assert mine("transform=pca")["transform"]["name"] == "pca"
    assert mine("transform=pca")["model"] == mine()["model"]
    assert mine("model=hsmm")["model"] == plan("model=hsmm").config()["model"]
    swapped = mine("model/emission=gaussian")["model"]
    assert (swapped["n_states"], swapped["emission"]["name"]) == (9, "gaussian")


def test_a_model_without_parts_can_replace_one_with_them(mine, moody):
    assert mine("model=moody")["model"] == {"name": "moody", "mood": "fine"}
    assert plan(*moody).choices["decoder"] == "none"
    with pytest.raises(ConfigError, match="moody has no emission"):
        mine("model=moody", "model/emission=gmm")


def test_own_yaml_may_not_take_a_name(mine):
    Path("conf/experiment/auslan.yaml").write_text(MINE)
    with pytest.raises(ConfigError, match="both hmmx and ./conf"):
        plan("experiment=auslan")


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("model=hmmm", "Did you mean 'hmm'"),
        ("experiment=weizman", "Did you mean 'weizmann'"),
        ("modle=hmm", "Did you mean 'model'"),
        ("model.nstates=3", "Did you mean 'n_states'"),
        ("model.emission.flor=3", "Did you mean 'floor'"),
        ("model.emission=gmm", "model/emission=gmm"),
        ("model.n_states=many", "model.n_states=many is not valid"),
        ("model.n_states=10000000", "less than or equal"),
        ("model.topology=round", "'ergodic'"),
        ("model.n_states=3,4", "multirun"),
        ("transform.steps.pca.n_component=3", "Did you mean 'n_components'"),
        ("model.name=hsmm", "model=hsmm"),
        ("seed=-1", "seed=-1 is not valid"),
        ("experiment=sequences", "add data.path="),
    ],
)
def test_mistakes_name_their_cure(override, message):
    with pytest.raises(ConfigError, match=message):
        plan(override)


def test_a_mismatch_says_what_would_fit():
    with pytest.raises(MismatchError, match="feature=raw needs signal.*would fit.*silhouette"):
        plan("feature=raw")


def test_what_would_fit_does_fit():
    clips = "experiment=actions", "data.path=."
    with pytest.raises(MismatchError, match="data.masks=...; or task=classify, recognize.$"):
        plan(*clips, "task=interest_points")
    assert plan(*clips, "task=interest_points", "data.masks=.").choices["task"] == "interest_points"


@pytest.mark.parametrize(
    "name", ["my data (1), é 动 [x].csv", "a=b #&~'.csv", "${x}.csv", "1,2", 'q"\\.csv', "007"]
)
def test_an_existing_path_is_taken_whole(name):
    Path(name).touch()
    chosen = plan("experiment=sequences", f"data.path={name}")
    assert chosen.pipeline.data.path == Path(name).absolute()


def test_keys_inside_a_setting_need_no_plus(table):
    overrides = "data.columns.label=phase", "data.channels.a=[x,y]", "data.group_pattern=^[a-z]+"
    data = plan("experiment=sequences", f"data.path={table}", *overrides).pipeline.data
    assert (data.columns, data.channels) == ({"label": "phase"}, {"a": ["x", "y"]})
    assert data.group_pattern == "^[a-z]+"


def test_the_resolved_config_builds_the_same_plan():
    first = plan("transform.steps.deltas.width=3")
    assert Plan.from_config(first.config(), first.choices).config() == first.config()


def test_a_missing_benchmark_says_where_to_get_it(command, runs):
    assert "nowhere/auslan/tctodd. Get it from" in command("experiment=auslan", "data_dir=nowhere")


def test_the_library_loads_neither_hydra_nor_mlflow(spawn):
    Path("probe.py").write_text(
        "import sys\nfrom hmmx import HMM\nsys.exit(len({'hydra', 'mlflow'} & set(sys.modules)))"
    )
    assert spawn("probe").wait() == 0


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("own.yaml", "# @package _global_\nmodle: {n_states: 2}", "Did you mean 'model'"),
        ("own.yaml", "# @package _global_\nmodel: hsmm", "override /model: NAME"),
        ("own.yaml", "# @package _global_\nmodel: {name: hsmm}", "override /model: NAME"),
        ("own.yaml", "model: {n_states: 2}", "very first line"),
        ("own.yml", "# @package _global_", "only .yaml files"),
    ],
)
def test_slips_in_a_users_experiment_are_named(name, text, message):
    Path("conf/experiment").mkdir(parents=True)
    Path("conf/experiment", name).write_text(text)
    with pytest.raises(ConfigError, match=message):
        plan("experiment=own")
