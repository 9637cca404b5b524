"""Figures show the model that was returned, explain their colours, and fit their page."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from asymlasso import AdaptiveGroupLasso
from asymlasso.errors import InputError
from asymlasso.results.figures import NAMES, figures

LONG = "W" * 50 + r" $\oops$"


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def spreading():
    """`scale` moves the tails, and is dropped at the median."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(0, 1, (1000, 3)), columns=["noise", "scale", "shift"])
    y = 3 * X["shift"] + (0.2 + 2 * X["scale"]) * rng.normal(size=1000)
    return AdaptiveGroupLasso(tau=[0.1, 0.5, 0.9], q=1).fit(X, y)


def legend(figure):
    [box] = figure.legends
    return dict(zip([text.get_text() for text in box.get_texts()], box.legend_handles, strict=True))


def test_coefficients_are_those_of_the_fit(spreading):
    ax = spreading.plot_coefficients(Figure().subplots(), tau=0.9)
    bars, points = ax.collections[:2]
    np.testing.assert_allclose(points.get_offsets()[:, 0], spreading.coef_[2, 1:])
    np.testing.assert_allclose(np.array(bars.get_segments())[:, :, 0], spreading.conf_int()[2, 1:])
    assert spreading.plot_cv(tau=0.5).lines[0].get_xdata()[0] == spreading.lam_[1]
    with pytest.raises(InputError, match="should be one of"):
        spreading.plot_path()


def test_a_dropped_group_is_not_a_sure_zero(spreading):
    assert spreading.coef_[1, 1] == 0
    figure = spreading.plot_taus()
    bars, points = figure.axes[0].collections[:2]
    (_, lower), (_, upper) = bars.get_segments()[1]
    assert lower < 0 < upper
    assert points.get_offsets()[1, 1] != 0
    assert [to_hex(face) == "#ffffff" for face in points.get_facecolors()] == [False, True, False]
    assert any("not selected" in label for label in legend(figure))

    [ax] = spreading.plot_effects("scale").axes
    assert [line.get_linestyle() for line in ax.lines[1:]] == ["-", "--", "-"]
    assert len(ax.collections) == 3  # a band for each
    assert spreading.plot_effects("noise").axes[0].texts[0].get_text() == "not selected"


def test_a_group_keeps_its_colour_and_the_dots_are_the_returned_model(spreading):
    [(_, _, figure)] = figures(spreading._analysis, names=["path"])
    colours = {label: to_hex(line.get_color()) for label, line in legend(figure).items()}
    for ax, (_, rows) in zip(figure.axes, spreading.group_summary().groupby("tau"), strict=True):
        rows, [dots] = rows[rows["selected"]], ax.collections
        np.testing.assert_allclose(dots.get_offsets()[:, 1], rows["importance"])
        assert list(map(to_hex, dots.get_facecolors())) == [colours[g] for g in rows["group"]]
        assert {to_hex(line.get_color()) for line in ax.lines} <= set(colours.values())


def test_a_fused_chain_is_a_step_plot():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 6)), columns=[f"h{k}" for k in range(6)])
    model = AdaptiveGroupLasso(fused=True).fit(
        X, X @ [0, 2, 2, 2, -1, -1] + rng.normal(size=300) / 3
    )
    [ax] = model.plot_effects().axes
    np.testing.assert_allclose(ax.lines[1].get_ydata()[::2], np.r_[np.nan, model.coef_[1:]])


def test_each_panel_of_an_interaction_counts_its_own_rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"f": ["a"] * 100 + ["b"] * 100, "g": list("uuuv" * 25 + "uvvvv" * 20)})
    model = AdaptiveGroupLasso(formula="f * g", lam=0).fit(X, rng.normal(size=200))
    labels = [[t.get_text() for t in ax.get_yticklabels()] for ax in model.plot_effects("f:g").axes]
    assert labels == [["a (75)", "b (20)"], ["a (25)", "b (80)"]]


def test_an_empty_model_has_figures():
    rng = np.random.default_rng(0)
    model = AdaptiveGroupLasso(tau=[0.3, 0.7], lam=1e6).fit(
        rng.normal(size=(50, 2)), rng.normal(size=50)
    )
    drawn = {
        name: figure.axes[0].texts[0].get_text() for name, _, figure in figures(model._analysis)
    }
    assert drawn == dict.fromkeys(NAMES[:4], "No group is selected.")


def test_a_large_model_with_long_names_stays_on_the_page():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1500, 40)) * 1e4, columns=[f"{k}{LONG}" for k in range(40)])
    level, dose = rng.integers(40, size=1500), rng.normal(size=1500)
    y = X.sum(axis=1) / 1e4 + level / 3 + 9 * dose * (level % 2) + rng.normal(size=1500)
    X = X.assign(site=[f"{k}{LONG}" for k in level], dose=dose, odd=np.where(level % 2, LONG, "no"))
    model = AdaptiveGroupLasso(formula=". + dose:odd", tau=np.linspace(0.3, 0.7, 6)).fit(X, y)
    for name, _, figure in figures(model._analysis, dpi=50):
        box, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
        assert min(box.x0, box.y0, width - box.x1, height - box.y1) >= 0, name
        assert width == 7.5
        assert height < 14, name
        assert min(ax.get_position().width for ax in figure.axes) * width > 0.9, name
