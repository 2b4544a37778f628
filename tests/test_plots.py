"""Plots draw what the model says, on the user's axes, whatever the columns hold."""

from functools import cache

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from common import cohort, every_model, fitted
from numpy.testing import assert_allclose

from mam_longitudinal import (
    JointModel,
    LatentClassModel,
    LowRankMixedModel,
    ModalAdditiveRegressor,
    ModalTrajectoryModel,
    SplineMixedModel,
    plots,
)
from mam_longitudinal.datasets import make_classes, make_events

NAME = r"$\notacommand$ per _day"


@pytest.fixture(autouse=True)
def render():
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


@every_model
def test_a_subjects_panel_shows_its_curve(model):
    _, ax = plt.subplots()
    assert plots.plot_subjects(fitted(model), [4], ax=ax) == [ax]
    time, curve = ax.lines[1].get_data()
    assert_allclose(curve, fitted(model).predict(pd.DataFrame({"id": 4, "time": time})))
    assert_allclose(ax.lines[2].get_ydata(), cohort().query("id == 4")["y"])


@pytest.mark.parametrize("start", [pd.Timedelta(0), pd.Timestamp("2020-01-01", tz="UTC")])
@pytest.mark.parametrize(("model", "outcome"), [(LowRankMixedModel, [NAME, "z"]), (ModalTrajectoryModel, NAME)])
def test_trajectory_plots(model, outcome, start):
    visits = cohort(50, rank=1).assign(
        arm=lambda v: np.where(v["id"] % 2, "$a^$", "_b"), z=lambda v: v["y"] + np.sin(v.index)
    )
    visits[NAME] = visits["y"] + 4 * visits["time"] * (visits["id"] % 2)
    visits["time"] = start + pd.to_timedelta(visits["time"] * 500, unit="D")
    fit = model("id", "time", outcome, covariates="arm", n_basis=5).fit(visits)
    assert len(plots.plot_visits(fit).lines) == 51
    assert len(plots.plot_subjects(fit, [1, 2])) == 2
    assert "Component 1" in plots.plot_components(fit, 1)[0].get_title("left")
    assert "_b" in plots.plot_effect(fit, "arm").get_legend().get_texts()[0].get_text()
    assert len(plots.plot_tuning(fit)) == fit.tuning_["parameter"].nunique()
    assert plots.plot_pairs(fit, bins=1).collections[0].get_array().item() == 50
    assert len(plots.plot_residuals(fit).lines[0].get_xdata()) == len(visits)
    if model is ModalTrajectoryModel:
        assert plots.plot_group(fit, "arm")[0].get_xlabel() == "time"


def test_structure_plots():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-2, 2, (300, 3)), columns=["a", "b", NAME]).assign(
        k=rng.choice(["$u^$", "v"], 300), flag=rng.random(300) < 0.5
    )
    y = X["a"] * X["b"] * (X["k"] == "v") + X[NAME] + 2 * X["flag"] + rng.normal(0, 0.2, 300)
    model = ModalAdditiveRegressor().fit(X, y)
    x, curve = plots.plot_group(model, NAME, X, y)[0].lines[1].get_data()
    assert_allclose(curve, x - X[NAME].mean(), atol=0.1)
    assert len(plots.plot_group(model, ("a", "b"), X, y)) == 2
    assert np.ptp(plots.plot_group(model, "flag", X, y)[0].lines[1].get_ydata()) == pytest.approx(2, abs=0.1)
    assert len(plots.plot_path(model).patches) == len(model.path_)
    assert abs(plots.plot_density(model).lines[0].get_xdata()[0]) < 0.15
    assert plots.plot_stability(pd.DataFrame([[1.0]], [NAME], [NAME])).texts[0].get_text() == "100%"
    with pytest.raises(ValueError, match="No group holds"):
        plots.plot_group(model, ("a", "flag"), X, y)


def test_values_at_a_limit_are_triangles_and_a_label_is_named():
    visits = cohort(40).sample(frac=1, random_state=0)
    limit, own = visits["y"].quantile(0.3), visits.groupby("id")["y"]
    model = SplineMixedModel("id", "time", "y", lower_limit=limit).fit(visits.assign(y=visits["y"].clip(limit)))
    subject = ((own.min() < limit) & (own.max() > limit)).idxmax()
    drawn = {line.get_marker(): line for line in plots.plot_subjects(model, [subject])[0].lines}
    assert set(drawn["v"].get_xdata()) == set(visits.query("id == @subject and y <= @limit")["time"])
    assert drawn["o"].get_ydata().min() > limit
    binary = SplineMixedModel("id", "time", "y", family="binary", event_label="well")
    binary.fit(visits.assign(y=np.where(visits["y"] > limit, "well", "ill")))
    assert plots.plot_visits(binary).get_ylabel() == "y: chance of well"


@cache
def wrapper(kind):
    if kind == "joint":
        marker = SplineMixedModel("id", "years", "y", covariates="arm", n_basis=4)
        return JointModel(marker, "until", "event").fit(make_events(120))
    visits = make_classes(100, (0.6, 0.4)).assign(arm=lambda v: np.where(v["id"] % 2, "a", "b"))
    return LatentClassModel(SplineMixedModel("id", "years", "y", covariates="arm", n_basis=4), 2).fit(visits)


ASKED = {
    "plot_centiles": {"ids": [3], "by": "arm"},
    "plot_dropout": {"by": "arm"},
    "plot_tuning": {},
    "plot_subjects": {"ids": [3], "until": 11},
    "plot_residuals": {},
    "plot_calibration": {},
    "plot_means": {"covariate": "arm"},
    "plot_components": {},
    "plot_effect": {"covariate": "arm"},
    "plot_visits": {},
}
OF_ONE_POPULATION = ("plot_means", "plot_components", "plot_effect", "plot_visits")


@pytest.mark.filterwarnings("ignore::mam_longitudinal.DataWarning")
@pytest.mark.parametrize("kind", ["joint", "classes"])
@pytest.mark.parametrize("name", ASKED)
def test_a_wrapper_is_drawn_or_refused_in_one_line(kind, name):
    if kind == "classes" and name in OF_ONE_POPULATION:
        with pytest.raises(
            TypeError, match=r"^This plot needs \w+, which a LatentClassModel does not have\. For .*\.$"
        ):
            getattr(plots, name)(wrapper(kind), **ASKED[name])
    else:
        assert all(ax.lines for ax in np.ravel(getattr(plots, name)(wrapper(kind), **ASKED[name])))


@pytest.mark.parametrize("kind", ["joint", "classes"])
def test_a_wrappers_plots_show_its_own_answers(kind):
    model = wrapper(kind)
    (ax,) = plots.plot_subjects(model, [3])
    time, curve = next(line for line in ax.lines if line.get_label().startswith("curve")).get_data()
    assert_allclose(curve, model.predict(pd.DataFrame({"id": 3, "years": time})))
    assert_allclose(plots.plot_residuals(model).lines[0].get_ydata(), model.residuals()["z"])
    assert_allclose(plots.plot_centiles(model, 0.9)[0].lines[0].get_ydata(), model.centiles(0.9)[0.9])
    assert plots.plot_pairs(model, bins=1).collections[0].get_array().item() == model.n_subjects_
