from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from mlrun.metrics.catalogue import METRICS
from mlrun.report import figures
from mlrun.report.figures import dots, lines
from mlrun.report.page import Options, parts
from mlrun.report.results import load_run
from mlrun.report.scores import score
from mlrun.report.stats import compare
from mlrun.report.tables.frames import write_tables
from mlrun.report.verdict import answer

DATASETS = ["bibtex", "corel16k001", "corel16k002", "$a_&%$", *(f"stackex-philosophy{i}" for i in range(6))]
METHODS = ["mcul", "mcul-o", "br", "ecc", "mlknn", "lsml", "lsml-u", "glocal", "glocal-u", "discover", "_own", "pml-cc"]
SWEPT = [f"mcul[lambda0={value}]" for value in (10, 0, 0.001, 0.01, 0.1, 0.125, 1)]
SHARES = [
    {
        "name": f"missing-10%,unobserved={share}",
        "missing_rate": 0.1,
        "sweep": {"parameter": "unobserved", "value": share},
    }
    for share in (0.1, 0.2, 0.3)
]


@pytest.fixture(autouse=True)
def _styled():
    with figures.styled(""):
        yield


@pytest.fixture(scope="module")
def large(write, tmp_path_factory):
    folder = tmp_path_factory.mktemp("large") / "run"
    columns = ["ranking_loss", "average_precision", "matched_ap"]
    write(folder, DATASETS, [*METHODS, "chance", "supervised"], (0.1, 0.15, 0.2), folds=2, columns=columns)
    write_tables(folder)
    return folder


@pytest.mark.parametrize("blocking", ["dataset", "paper"])
@pytest.mark.parametrize("metric", ["ranking_loss", "average_precision"])
def test_the_bars_agree_with_the_nemenyi_table(large, metric, blocking):
    figure = dots.critical_difference(compare(score(load_run(large), METRICS[metric]), blocking)).figure
    bars = [line.get_xdata() for line in figure.axes[0].lines if line.get_gid() == "bar"]
    pairs = pd.read_csv(large / "tables" / "nemenyi.csv").query("metric == @metric and blocks == @blocking")
    assert 0 < pairs["differ"].sum() < len(pairs) == 66
    for pair in pairs.itertuples():
        low, high = sorted([pair.rank_a, pair.rank_b])
        joined = any(start - 1e-4 <= low and high <= end + 1e-4 for start, end in bars)
        assert joined == (not pair.differ) == (pair.p >= 0.05)
    # The generator makes the first method better than the last, by a loss and by a gain.
    assert pairs.query("method_a == 'mcul' and method_b == 'pml-cc'").eval("rank_a < rank_b and differ").all()
    names = {" ".join(sorted(text.get_text().split())) for text in figure.findobj(Text)}
    assert {" ".join(sorted([f"{p.rank_a:.2f}", p.method_a])) for p in pairs.itertuples()} <= names


def assert_legible(plot, monkeypatch):
    """No lettering that is really drawn overlaps other lettering or leaves the figure."""
    figure, boxes, draw = plot.figure, {}, Text.draw

    def recording(text, renderer):
        if text.get_visible() and text.get_text():
            boxes[text] = text.get_window_extent(renderer).padded(-1)
        draw(text, renderer)

    with monkeypatch.context() as patch:
        patch.setattr(Text, "draw", recording)
        figure.set_dpi(220)
        FigureCanvasAgg(figure).draw()
    assert len(boxes) > 5
    for text, box in boxes.items():
        assert all(figure.bbox.contains(*corner) for corner in box.corners()), (plot.name, text)
    for a, b in combinations(boxes, 2):
        assert not boxes[a].overlaps(boxes[b]), (plot.name, a, b)


def test_no_labels_overlap_in_a_large_study(large, monkeypatch):
    run = load_run(large)
    shown, folded = parts(run, answer(run), Options()).values()
    plots = [plot for part in shown + folded for each in (part, *part.drawers) for plot in each.plots]
    one_of_each = {plot.name.partition("-")[0]: plot for plot in plots}
    assert set(one_of_each) == {"results", "means", "curves", "cd", "hidden", "convergence", "run"}
    for plot in one_of_each.values():
        assert_legible(plot, monkeypatch)


def test_each_name_is_level_with_its_dot_and_its_line(study):
    run = load_run(study)
    scores = score(run.only(run.cases[:1], run.methods), METRICS["coverage"])
    (axes,) = dots.per_dataset(scores).figure.axes
    names = {label.get_position()[1]: label.get_text() for label in axes.get_yticklabels()}
    drawn = {names[y]: x for x, y in axes.lines[0].get_xydata()}
    assert drawn == dict(zip(scores.competitors, scores.means[0], strict=True))
    comparison = compare(score(run, METRICS["coverage"]), "dataset")
    (axes,) = dots.critical_difference(comparison).figure.axes
    ranks = {line.get_ydata()[-1] * np.sign(line.get_xdata()[-1] - 2): line.get_xdata()[0] for line in axes.lines[1:5]}
    for name, rank in zip(comparison.methods, comparison.average_ranks, strict=True):
        ((x, y),) = (text.get_position() for text in axes.texts if name in text.get_text().split())
        assert ranks[y * np.sign(x - 2)] == rank


def test_no_two_series_differ_by_colour_alone():
    assert len({(look["marker"], look["linestyle"]) for look in figures.looks(METHODS).values()}) == len(METHODS)


def test_means_against_the_rate_use_only_datasets_with_every_point(write, tmp_path):
    def keep(cell):
        return (cell["dataset"], cell["condition"], cell["method"]) != ("c", "missing-20%", "br")

    folder = write(tmp_path / "run", ["a", "b", "c"], ["mcul", "br"], keep=keep)
    (plot,) = lines.against_damage(score(load_run(folder), METRICS["coverage"]))
    rows = pd.read_csv(folder / "folds.csv").query("dataset != 'c' and method == 'mcul'")
    expected = rows.groupby("missing_rate")["coverage"].mean().reset_index()
    np.testing.assert_allclose(plot.figure.axes[0].lines[0].get_xydata(), expected)


def test_a_curve_joins_only_conditions_that_agree_on_the_other_damage(write, tmp_path, monkeypatch):
    conditions = [
        {"name": "clean"},
        *({"name": f"masked-{rate:.0%}", "masked_rate": rate} for rate in (0.5, 0.2)),
        {"name": "single-positive", "single_positive": 1},
        {"name": "drop", "damage": "drop"},
        {"name": "plausible-2", "false_labels": 2, "false_kind": "plausible"},
        *({"name": f"missing-{n}0%+false-1", "missing_rate": n / 10, "false_labels": 1} for n in (1, 3)),
    ]
    folder = write(tmp_path / "run", ["a", "b"], ["mcul", "br"], conditions=conditions, folds=2)
    plots = {plot.name: plot for plot in lines.for_each_dataset(score(load_run(folder), METRICS["coverage"]))}
    assert {name: list(plot.figure.axes[1].lines[0].get_xdata()) for name, plot in plots.items()} == {
        "curves-coverage-missing_rate false_labels=1": [0.1, 0.3],
        "curves-coverage-masked_rate ": [0, 0.2, 0.5],
        "curves-coverage-false_labels plausible": [0, 2],
    }
    means = (
        pd.read_csv(folder / "folds.csv").query("dataset == 'b' and method == 'br'").groupby("condition")["coverage"]
    )
    drawn = plots["curves-coverage-masked_rate "].figure.axes[1].lines[1].get_ydata()
    np.testing.assert_allclose(drawn, means.mean()[["clean", "masked-20%", "masked-50%"]])
    assert_legible(plots["curves-coverage-missing_rate false_labels=1"], monkeypatch)


@pytest.mark.parametrize(
    ("shape", "axis", "along"),
    [
        ({"methods": [*SWEPT, "chance"], "rates": [0.1]}, "lambda0 (log scale)", "method"),
        ({"methods": ["mcul", "br"], "conditions": SHARES}, "unobserved", "condition"),
    ],
)
def test_a_sweep_is_a_line_in_the_order_of_its_values(write, tmp_path, monkeypatch, shape, axis, along):
    folder = write(tmp_path / "run", ["a"], **shape)
    (plot,) = lines.sweeps([score(load_run(folder), METRICS[name]) for name in ("one_error", "f_u")])
    rows = pd.read_csv(folder / "folds.csv").query("estimator == 'mcul'")
    expected = rows.groupby(rows[along].str.extract(r"=([\d.]+)")[0].astype(float))["one_error"].mean()
    np.testing.assert_allclose(plot.figure.axes[0].lines[0].get_ydata(), expected)
    assert plot.figure.findobj(lambda each: isinstance(each, Text) and each.get_text() == axis)
    assert_legible(plot, monkeypatch)


def test_a_swept_chance_has_its_curve_and_no_level(write, tmp_path):
    methods = ["mcul[k=1]", "mcul[k=2]", "chance[k=1]", "chance[k=2]"]
    run = load_run(write(tmp_path / "run", ["a"], methods, [0.1]))
    (plot,) = lines.sweeps([score(run, METRICS["one_error"])])
    assert len(plot.figure.axes[0].lines) == 2


def test_swept_points_stay_out_of_the_other_figures(write, tmp_path):
    conditions = [{"name": "missing-10%", "missing_rate": 0.1}, *SHARES]
    run = load_run(write(tmp_path / "run", ["a"], ["mcul", *SWEPT], conditions=conditions)).without_sweeps()
    assert run.cells[["condition", "method"]].drop_duplicates().to_numpy().tolist() == [["missing-10%", "mcul"]]


def test_the_bonferroni_dunn_bar_reaches_a_critical_difference_from_the_control(own_levels, monkeypatch):
    comparison = compare(score(load_run(own_levels), METRICS["ranking_loss"]), "paper")
    plot, rank = dots.bonferroni_dunn(comparison, "pml-cc"), comparison.average_ranks[2]
    (bar,) = (line for line in plot.figure.axes[0].lines if line.get_gid() == "bar")
    assert list(bar.get_xdata()) == pytest.approx([max(rank - 1.967, 1), rank + 1.967], abs=1e-3)
    assert_legible(plot, monkeypatch)


def test_a_sweep_over_two_parameters_is_a_heat_map(write, tmp_path, monkeypatch):
    pairs = [f"mcul[a={a},b={b}]" for a in (10, 2) for b in (0.1, 1, 10)]
    run = load_run(write(tmp_path / "run", ["d"], ["mcul", *pairs], [0.1]))
    (plot,) = lines.sweeps([score(run, METRICS["coverage"])])
    means = run.cells.groupby("method")["coverage"].mean()[pairs].to_numpy().reshape(2, 3)
    np.testing.assert_allclose(plot.figure.axes[0].collections[0].get_array(), means[::-1])
    assert_legible(plot, monkeypatch)


def test_each_dataset_has_a_curve_over_its_own_levels(own_levels, monkeypatch):
    scores = score(load_run(own_levels), METRICS["ranking_loss"])
    (plot,) = lines.for_each_dataset(scores)
    assert [list(axes.lines[0].get_xdata()) for axes in plot.figure.axes[::3]] == [[3, 4, 5], [7, 9, 11]]
    assert lines.against_damage(scores) == []  # no mean over levels that the datasets do not share
    assert_legible(plot, monkeypatch)


def test_a_learning_curve_ends_at_all_the_rows(write, tmp_path):
    shares = [{"name": "clean"}, *({"name": f"train-{n}%", "train_share": n / 100} for n in (10, 50))]
    run = load_run(write(tmp_path / "run", ["a"], ["mcul", "br"], conditions=shares, columns=["coverage"]))
    (part,) = (part for part in parts(run, answer(run), Options())["shown"] if part.title == "Learning curves")
    means = run.cells.query("method == 'br'").groupby("condition")["coverage"].mean()
    expected = [[0.1, means["train-10%"]], [0.5, means["train-50%"]], [1, means["clean"]]]
    np.testing.assert_allclose(part.plots[0].figure.axes[0].lines[1].get_xydata(), expected)
