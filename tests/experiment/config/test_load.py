import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlrun import DataError
from mlrun.cli.experiment import bundled_configs
from mlrun.experiment.config.load import load_config

PLAIN = """\
name: café
datasets:
  - synthetic
protocol:
  unobserved: 0.1
  missing_rates: [0.07, 0.15]
methods:
  - mlknn
  - name: br
    grid: {alpha: [0.00001, 1]}
save_scores: true
"""
HEAD = "datasets: [synthetic]\nmethods: [br]\n"


@pytest.fixture
def load(tmp_path):
    def load(text, name="trial.yaml"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_config(tmp_path / name)

    return load


@pytest.mark.parametrize(
    "saved",
    [
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        f"\ufeff{PLAIN}".encode("utf-16-be"),
        PLAIN.encode("cp1252"),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace("\n", " \t\n\n"),
        PLAIN.replace("  ", "\u00a0\u00a0"),
        "---\n" + PLAIN.rstrip(),
        PLAIN.replace("0.00001", "1e-5"),
        PLAIN.replace("0.07", "7%").replace("0.15", "15 %").replace("0.1\n", "'10%'\n"),
        PLAIN.replace("mlknn", "ML-kNN").replace("name: br", "Name: BR").replace("synthetic", "Synthetic"),
        PLAIN.replace("missing_rates", "Missing-Rates").replace("alpha", "Alpha"),
        PLAIN.replace("true", "Yes"),
    ],
)
def test_ways_of_saving_and_spelling_give_one_config(load, saved):
    plain, other = load(PLAIN), load(saved)
    assert (other.name, other.scenarios, other.variants, other.save_scores, list(other.datasets)) == (
        "café",
        plain.scenarios,
        plain.variants,
        True,
        ["synthetic"],
    )
    assert [scenario.name for scenario in other.scenarios] == ["missing-7%", "missing-15%"]
    assert other.variants[1].method.grid == {"alpha": [1e-5, 1]}


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        (HEAD + "protocl: {}", 3, "unknown key 'protocl'; did you mean 'protocol'?"),
        (HEAD + "protocol:\n  folds: 3\n  missing_rate: 0.1", 5, "did you mean 'missing_rates'?"),
        (HEAD + "protocol:\n  seed: 1\n  seed: 2", 5, "the key 'seed' is repeated; it is also on line 4"),
        (HEAD + "Methods: [ecc]", 3, "the key 'methods' is repeated"),
        (HEAD + "protocol:\n  missing_rates:\n  - 0.1\n  - 10", 6, "for 10% write 0.1"),
        (HEAD + "protocol:\n  unobserved: 0,1", 4, "write 0.1, with a point"),
        (HEAD + "protocol: {unobserved: 0,1}", 3, "write decimals with a point"),
        (HEAD + "protocol: {missing_rates: [0,1]}", 3, "write decimals with a point"),
        (HEAD + "protocol: {missing_rates: [0.1, 10%]}", 3, "0.1 is listed twice"),
        (HEAD + "protocol:\n  folds: 1", 4, "folds: should be greater than or equal to 2"),
        (HEAD + "protocol:\n  folds: 2.5", 4, "folds: should be a valid integer"),
        (HEAD + "protocol:\n  seed:", 4, "seed has no value"),
        (HEAD + "protocol: {folds:3}", 3, "put a space after the colon"),
        (HEAD + "protocol:\n\tfolds: 3", 4, "indent with spaces"),
        (HEAD + "protocol: {split: kfld}", 3, "did you mean 'kfold'?"),
        (HEAD + "protocol: {hide: random}", 3, "needs `unobserved`"),
        (HEAD + "sweep: {protocol: {unobserved: [0.25], hide: [random]}}", 3, "needs `unobserved`"),
        (HEAD + "protocol: {false_kind: plausible}", 3, "false_kind needs `false_labels`"),
        (HEAD + "protocol: {duplicates: apart}", 3, "choose from together, independent"),
        ("datasets: [synthetic]\nmethods: [{name: br, threshold: best}]", 2, "own, fitted, or a number"),
        (HEAD + "protocol: {false_labels: [100%, 200%]}", 3, "expected a count such as 2, not 100%"),
        (HEAD + "protocol: {repeats: 300 %}", 3, "expected a count"),
        ("datasets: [synthetic]\nmethods: [{name: br, grid: {alpha: [10, 100]}}]\ntuning: none", 2, "ignore the grid"),
        (HEAD + "protocol: {train_shares: [10, 50]}", 3, "less than or equal to 1"),
        ("datasets: [{name: synthetic, protocol: {folds: 3}}]\nmethods: [br]", 1, "unknown key 'folds'"),
        (HEAD + "sweep: {br: {grid: {alpha: [1, 2]}}}", 3, "takes two parameters"),
        (HEAD + "tuning: {metric: f_u}", 3, "unknown tuning metric"),
        (HEAD + "name: ../elsewhere", 3, "plain folder name"),
        (HEAD + "name: “quoted”", 3, "typographic quotes"),
        (HEAD + "version: 2", 3, "version 1 only"),
        (HEAD + "extends: nothing.yaml", 3, "is not a file"),
        (HEAD + "extends: trial.yaml", 3, "leads back"),
        (HEAD + "name: !!python/name:os.getcwd ''", 3, "is not supported"),
        (HEAD + "sweep: &loop {br: *loop}", 3, "an alias holds itself"),
        (HEAD + "sweep:\n  bt: {alpha: [1]}", 4, "there is no method 'bt'"),
        (HEAD + "sweep:\n  br: {alfa: [1]}", 4, "did you mean 'alpha'?"),
        (HEAD + "sweep:\n  br: {alpha: [1, 1.0]}", 2, "two methods get the label 'br[alpha=1]'"),
        (HEAD + "sweep:\n  protocol: {folds: [3, 5]}", 4, "unknown key 'folds'"),
        ("datasets: [stackex-sc]\nmethods: [br]", 1, "did you mean 'stackex-cs'?"),
        ("datasets: [a/x.arff, b/x.csv.gz]\nmethods: [br]", 1, "two datasets are called 'x'"),
        ('datasets: [{path: "data\\mine.arff"}]\nmethods: [br]', 1, "single quotes"),
        ("datasets: [synthetic\nmethods: [br]\n", 1, "not valid YAML"),
        ("datasets: [synthetic]\nmethods:\n- br\n- mcl", 4, "did you mean 'mcul'?"),
        ("datasets: [synthetic]\nmethods: []", 2, "the list is empty"),
        ("datasets: [synthetic]\nmethods:\n- br\n- br", 4, "give one a `label`"),
        ("datasets: [synthetic]\nmethods: [{label: x}]", 2, "exactly one of"),
        ("datasets: [synthetic]\nmethods: [{name: br, label: =A1}]", 2, "cannot be a name"),
        ("datasets: [synthetic]\nmethods: [chance]", 2, "chance needs hidden labels"),
        ("datasets: [synthetic]\nmethods:\n- name: br\n  params: {alpha: -1}", 4, "alpha should be greater"),
        ("datasets: [synthetic]\nmethods:\n- name: mlknn\n  grid: {k: [3, many]}", 4, "not 'many'"),
        ("datasets: [synthetic]\nmethods: [{name: br, params: {alpha: 1}, grid: {Alpha: 2}}]", 2, "both"),
        ("datasets: [synthetic]\nmethods: [{name: mcul-o, params: {n_unobserved: 2}}]", 2, "fixes n_unobserved"),
        ("datasets: [synthetic]\nmethods: [{class: nowhere.Thing}]", 2, "cannot import nowhere"),
        ("datasets: [synthetic]\nmethods: [{class: mine.py:Thing}]", 2, "cannot read"),
        ("datasets: [synthetic]\nmethods: [{class: sklearn.svm.LinearSvc}]", 2, "did you mean 'LinearSVC'?"),
        ("datasets: [synthetic]\nmethods: [{class: sklearn.svm.SVC, grid: {C: [1, -1]}}]", 2, "'C' parameter"),
        ("datasets: [synthetic]\nmethods: [{class: sklearn.svm.SVC, params: {kernal: rbf}}]", 2, "'kernel'?"),
    ],
)
def test_a_mistake_is_named_with_its_line(load, text, line, message):
    with pytest.raises(DataError, match=rf"trial\.yaml, line {line}: .*{re.escape(message)}"):
        load(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is not a config"),
        ("methods: [br]", "datasets: this key is required"),
        (b"PK\x03\x04\x14\0\0\0 and the rest of a workbook", "binary"),
        ("#" * 1_000_001, "too large"),
        ("a: " + "[" * 5000, "nested more than"),
        ("a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(35)), "expands to"),
    ],
    ids=["empty", "incomplete", "binary", "large", "deep", "aliases"],
)
def test_what_is_no_config_is_refused(load, text, message):
    with pytest.raises(DataError, match=message):
        load(text)


def test_names_stay_text_and_parameters_get_types(load):
    config = load(
        "datasets: [synthetic]\nprotocol: {hide: [no, 007, 1e5]}\nmethods:\n"
        "- {class: sklearn.linear_model.Ridge, label: no, params: {fit_intercept: no, tol: 1e-5, max_iter: None}}"
    )
    assert config.scenarios[0].condition.hide == ("no", "007", "1e5")
    assert config.variants[0].method.label == "no"
    assert config.variants[0].method.params == {"fit_intercept": False, "tol": 1e-5, "max_iter": None}


def test_anchors_and_merges(load):
    config = load("datasets: [synthetic]\nmethods:\n- &br {name: br, params: {alpha: 2}}\n- {<<: *br, label: b}")
    assert [(each.method.label, each.method.params) for each in config.variants] == [
        ("br", {"alpha": 2}),
        ("b", {"alpha": 2}),
    ]


def test_extends_merges_sections_replaces_lists_and_keeps_paths(load, tmp_path):
    load(
        "name: parent\ndatasets: [{path: data\\x.arff, labels: x.xml}]\nmethods: [br, ecc]\n"
        "protocol: {folds: 4, seed: 7, missing_rates: [0.1]}\ntuning: {folds: 3}",
        "common/base.yaml",
    )
    config = load("extends: common/base.yaml\nmethods: mlknn\nprotocol: {seed: 8, false_labels: 2}\ntuning: grid")
    assert (config.name, config.protocol.folds, config.tuning.folds, config.tuning.search) == ("trial", 4, 3, "grid")
    assert [(scenario.name, scenario.seed) for scenario in config.scenarios] == [("false-2", 8)]
    assert [variant.method.label for variant in config.variants] == ["mlknn"]
    assert config.datasets["x"].path == tmp_path / "common/data/x.arff"
    assert config.resolved["datasets"] == [{"name": "x", "path": "common/data/x.arff", "labels": "common/x.xml"}]
    assert str(tmp_path) not in json.dumps(config.resolved)


def test_a_sweep_varies_one_value_at_a_time(load):
    config = load(
        "datasets: [synthetic, {name: yeast, params: {mcul: {lambda0: 5, max_iter: 3}}}]\n"
        "methods: [{name: mcul, grid: {lambda0: [1, 2], lambda1: [1, 2]}}]\n"
        "protocol: {unobserved: 0.1, missing_rates: 10%}\n"
        "sweep: {MCUL: {lambda0: [10.0], lambda2: [1e-3]}, protocol: {unobserved: [0.2], scaling: minmax}}"
    )
    assert [scenario.name for scenario in config.scenarios] == [
        "missing-10%",
        "missing-10%,unobserved=0.2",
        "missing-10%,scaling=minmax",
    ]
    base, first, second = config.variants
    assert [each.method.label for each in config.variants] == ["mcul", "mcul[lambda0=10]", "mcul[lambda2=0.001]"]
    assert (first.method.params, first.method.grid) == ({"lambda0": 10}, {"lambda1": [1, 2]})
    assert second.sweep == {"method": "mcul", "parameter": "lambda2", "value": 0.001}
    assert base.on("yeast").params == {"lambda0": 5, "max_iter": 3}
    assert first.on("yeast").params == {"lambda0": 10, "max_iter": 3}


_KEYS = "name datasets methods protocol tuning sweep extends path params grid class scores br alpha hide folds labels"
_SCALARS = st.sampled_from([*_KEYS.split(), "synthetic", "", "~", "1", "0.1", "10%", "-3", "1e999", "a.b", "where"])
_TREES = st.recursive(_SCALARS, lambda tree: st.lists(tree, max_size=3) | st.dictionaries(_SCALARS, tree, max_size=3))


@given(st.dictionaries(st.sampled_from([*_KEYS.split()[:7], "version", "save_scores"]), _TREES, min_size=1, max_size=2))
def test_any_shape_of_config_loads_or_is_refused(tmp_path_factory, changes):
    path = tmp_path_factory.getbasetemp() / "shape.yaml"
    path.write_text(json.dumps({"datasets": ["synthetic"], "methods": ["br"]} | changes).replace('"', ""))
    try:
        assert load_config(path).variants
    except DataError as error:
        assert "shape.yaml" in str(error)


@pytest.mark.parametrize("path", [path for path in bundled_configs() if path.stem != "base"], ids=lambda p: p.stem)
def test_bundled_configs_are_valid_and_spare_the_published_runs(path):
    assert load_config(path).name not in ("paper", "partial")


def test_a_slash_as_a_separator_is_not_recorded_as_a_path(load):
    config = load("datasets: [{path: a.csv, tag_separator: /}]\nmethods: [br]")
    assert config.resolved["datasets"][0]["tag_separator"] == "/"


def test_a_sweeps_grid_gives_every_pair():
    sweep = {"mlknn": {"grid": {"k": range(3, 5), "s": (0.5, 1.0)}}}
    _, *swept = load_config({"datasets": "synthetic", "methods": "mlknn", "sweep": sweep}).variants
    assert [each.method.label for each in swept] == [f"mlknn[k={k},s={s}]" for k in (3, 4) for s in (0.5, 1)]
    assert swept[2].method.params == {"k": 4, "s": 0.5}
    assert swept[2].sweep == {"method": "mlknn", "parameter": ["k", "s"], "value": [4, 0.5]}
