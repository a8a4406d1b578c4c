"""Every feature × model × decoder × task that the registry accepts runs; the rest cannot."""

from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from hmmx import Dataset, MismatchError, Outcome, testing
from hmmx.experiment import api
from hmmx.experiment.artifacts import prediction_table
from hmmx.experiment.catalogue import KINDS, options
from hmmx.experiment.pipeline import Pipeline
from hmmx.experiment.plan import Plan
from hmmx.experiment.settings import build
from hmmx.experiment.timing import Bench
from hmmx.io.video import Frames
from hmmx.registry import Entry, registry
from hmmx_pose.trials import PoseTrials

# Less work than the defaults, by the same code.
QUICK = {"n_states": 2, "max_iter": 2, "n_words": 8, "n_trees": 2, "passes": 1}
# Under names that sfd_crf has templates for.
LABELS = {"bend": "pick_up", "wave1": "point", "jack": "sit_on_chair"}


def names(group):
    return [entry.name for entry in registry().entries(group)]


def node(group, name):
    fields = registry().get(group, name).cls.__dataclass_fields__
    return {"name": name} | {key: value for key, value in QUICK.items() if key in fields}


@cache
def samples():
    """Two actors, three actions, and every kind of stream and truth."""
    found = []
    for sample in PoseTrials(test_actors=1, frames=20, masks=True).samples():
        if sample.truth.label not in LABELS:
            continue
        joints, masks = sample.truth.joints, sample.streams["mask"].astype(np.uint8)
        streams = {
            "video": Frames(list(sample.streams["video"])),
            "mask": masks > 0,
            "marks": {0: masks[0]},
            "track": joints["right_wrist"],
            "time": np.arange(len(masks), dtype=float),
            "signal": np.hstack([joints["right_wrist"], joints["left_ankle"]]),
            "columns": ("wrist_x", "wrist_y", "ankle_x", "ankle_y"),
            "channels": {"arm": [0, 1], "leg": [2, 3]},
        }
        truth = replace(
            sample.truth, label=LABELS[sample.truth.label], masks=dict(enumerate(masks))
        )
        found.append(replace(sample, streams=streams, truth=truth))
    return found


@dataclass
class Everything(Dataset):
    gives = ("video", "mask", "marks", "track", "time", "signal")

    def samples(self):
        return samples()


@pytest.fixture
def everything(monkeypatch):
    entry = Entry("data", "everything", Everything, "tests")
    monkeypatch.setitem(registry()._entries["data"], "everything", [entry])


@cache
def base():
    return api.plan("split=given").config() | {"data": {"name": "everything"}}


def planned(feature, model, decoder, task):
    """With a codebook, if that is what it takes."""
    choices = {"feature": feature, "model": model, "decoder": decoder, "task": task}
    config = base() | {group: node(group, name) for group, name in choices.items()}
    for transform in ("none", "codebook"):
        config["transform"] = node("transform", transform)
        try:
            return Plan.from_config(
                config, choices | {"data": "everything", "transform": transform}
            )
        except MismatchError as error:
            refusal = error
    return refusal


@cache
def memory(*steps):
    """Features that learn nothing are extracted once for all the tests."""
    return {}


def run(pipeline, split):
    remembered = memory(*(type(step) for step in pipeline.steps))
    bench = Bench(pipeline, _remembered=remembered)
    fold = pipeline.task.folds(samples(), split, np.random.default_rng(0))[0]
    blind = replace(fold, test=[sample.without_truth() for sample in fold.test])
    (predictions,) = pipeline.task.run(bench, [blind])
    outcomes = [Outcome(*pair) for pair in zip(fold.test, predictions, strict=True)]
    assert 0 <= pipeline.task.score(outcomes).get("accuracy", 0) <= 1
    assert bench.metrics(outcomes)["fps"] > 0
    assert {"id", "predicted", "score"} <= set(prediction_table(pipeline.task, outcomes))
    return replace(bench, pipeline=bench.fitted[0]), blind.test


@pytest.mark.parametrize("model", names("model"))
def test_accepted_combinations_run_and_survive_saving(everything, model):
    for feature, task in product(names("feature"), names("task")):
        plans = [planned(feature, model, decoder, task) for decoder in names("decoder")]
        plans = [plan for plan in plans if isinstance(plan, Plan)]
        if not plans:
            continue
        try:
            # Fitting does not depend on the decoder, so one fit serves them all.
            bench, tests = run(plans[0].pipeline, plans[0].split)
            fitted, loaded = bench.pipeline, testing.reloaded(bench.pipeline)
            for plan in plans if fitted.decoder else plans[:1]:
                answers = []
                for pipeline in (fitted, loaded):
                    pipeline.decoder = plan.pipeline.decoder
                    answers += pipeline.task.apply(replace(bench, pipeline=pipeline), tests[:1])
                testing.assert_same_prediction(*answers, f"decoder={plan.choices['decoder']}")
        except MismatchError as error:
            # How many columns there are shows only once the features do.
            assert "One column cannot make several channels" in str(error)
            assert plans[0].pipeline.steps[0](samples()[0].streams)["features"].shape[1] == 1
        except Exception as error:
            error.add_note(f"feature={feature} task={task}")
            raise


@pytest.mark.parametrize("model", names("model"))
def test_refused_combinations_really_cannot_run(everything, model):
    """Each reason is tried once, on a pipeline that nothing has checked."""
    reasons = {}
    for choice in product(names("feature"), [model], names("decoder"), names("task")):
        if isinstance(refusal := planned(*choice), MismatchError):
            assert "What would fit" in str(refusal)
            reasons.setdefault(str(refusal).partition(",")[0].partition(".")[0], choice)
    for reason, (feature, _, decoder, task) in reasons.items():
        steps = [build("feature", node("feature", feature))]
        parts = (
            build(g, node(g, n))
            for g, n in [("model", model), ("decoder", decoder), ("task", task)]
        )
        try:
            run(Pipeline(Everything(), steps, *parts), build("split", {"name": "given"}))
        except (LookupError, AttributeError, StopIteration, RuntimeError, TypeError, ValueError):
            continue
        pytest.fail(f"It ran with feature={feature}, although: {reason}")


@pytest.mark.parametrize(
    "override",
    [
        f"{kind}={option.name}"
        for kind in KINDS
        for option in options(kind)
        if Path(str(files("hmmx_conf")), kind, f"{option.name}.yaml").exists()
    ],
)
def test_every_config_composes(override):
    try:
        chosen = api.plan(override)
    except MismatchError:
        assert not override.startswith("experiment=")  # a preset may not suit the demo
    except ValueError as error:
        assert "needs a value: add data.path" in str(error)
        chosen = api.plan(override, "data.path=.")
        assert chosen.pipeline.data.path == Path.cwd()
    else:
        assert Plan.from_config(chosen.config(), chosen.choices).config() == chosen.config()


@pytest.mark.parametrize("name", names("model/duration"))
def test_durations(name):
    testing.check_duration(build("model/duration", {"name": name}))


@pytest.mark.parametrize("name", ["auto", "stratified", "groups", "leave_one_out"])
def test_splits(name):
    testing.check_split(build("split", {"name": name}))


@pytest.mark.parametrize("name", ["demo", "curves", "moving_shapes", "pose_trials"])
def test_generated_datasets(name):
    testing.check_dataset(build("data", {"name": name}))


def test_a_whole_experiment(table):
    assert testing.check_experiment("experiment=sequences", f"data.path={table}")["accuracy"] == 1
