import pytest

from hmmx import ConfigError
from hmmx.experiment.api import plan
from hmmx.registry import registry

FEATURE = '''
    from dataclasses import dataclass
    import hmmx

    @dataclass
    class Mine(hmmx.Feature):
        """Of my own."""

        gain: float = 2.0

        def __call__(self, streams):
            return {}

    @hmmx.hookimpl
    def hmmx_features():
        return {"NAME": Mine}
'''


def test_built_in_plugins_all_load():
    assert registry().broken == {}


def test_a_plugin_needs_no_yaml(plugin, command):
    plugin("guest", FEATURE.replace("NAME", "mine"))
    assert plan("feature=mine", "feature.gain=3").pipeline.steps[0].gain == 3.0
    assert ["mine", "Of", "my", "own.", "guest"] in map(str.split, command("list").splitlines())


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import no_such_module", "no_such_module"),
        ("raise SystemExit(3)", "SystemExit"),
        (FEATURE.replace("hmmx_features", "hmmx_feature"), "unknown hook"),
        (FEATURE.replace("(hmmx.Feature)", ""), "must extend hmmx.Feature"),
        (FEATURE.replace("__call__", "call"), "lacks __call__"),
    ],
)
def test_a_broken_plugin_is_named_and_the_rest_work(plugin, caplog, source, cause):
    plugin("shaky", source)
    assert plan().choices["model"] == "hmm"
    assert "shaky" in caplog.text
    with pytest.raises(ConfigError, match=f"shaky did not load.*{cause}"):
        plan("feature=NAME")


def test_a_clash_names_both_owners_and_spares_other_names(plugin):
    plugin("guest", FEATURE.replace("NAME", "raw"))
    with pytest.raises(ConfigError, match="guest and hmmx_chains|hmmx_chains and guest"):
        plan("experiment=auslan")
    assert plan().choices["feature"] == "silhouette"


def test_a_plugin_brings_experiments(plugin):
    source = "import hmmx\n@hmmx.hookimpl\ndef hmmx_configs(): return 'guest'"
    folder = plugin("guest", source) / "experiment"
    folder.mkdir()
    (folder / "theirs.yaml").write_text("# @package _global_\nmodel: {n_states: 7}\n")
    assert plan("experiment=theirs").pipeline.model.n_states == 7
