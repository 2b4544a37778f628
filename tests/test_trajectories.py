"""What a trajectory model reports, against closed forms and simulated truth."""

import numpy as np
import pandas as pd
import pytest
from common import COLUMNS, cohort, every_mixed_model, every_model, fitted, rmse
from numpy.testing import assert_allclose
from scipy.integrate import simpson

from mam_longitudinal import (
    DataWarning,
    LowRankMixedModel,
    SoftLongitudinalImpute,
    SoftLongitudinalRegression,
    SplineMixedModel,
    VisitSplit,
    compare,
)


@every_model
def test_components_rebuild_the_curves_and_the_covariance(model):
    fit = fitted(model)
    shapes = fit.components()
    with pytest.warns(DataWarning, match="No visits are known"):
        mean = pd.Series(fit.predict(pd.DataFrame({"id": -1, "time": shapes.index})), shapes.index)
    products = shapes.to_numpy()[:, :, None] * shapes.to_numpy()[:, None]
    assert_allclose(simpson(products, dx=0.01, axis=0), np.eye(shapes.shape[1]), atol=0.01)
    assert (shapes.max() >= -0.97 * shapes.min()).all()
    assert_allclose(
        mean + shapes @ fit.scores().loc[7], fit.predict(pd.DataFrame({"id": 7, "time": mean.index})), atol=1e-4
    )
    surface = (shapes * fit.variance_explained_) @ shapes.T
    assert_allclose(surface * simpson(np.diag(fit.covariance()), dx=0.01), fit.covariance(), atol=1e-3)


@every_model
def test_rates_integrate_to_the_change(model):
    rows = pd.DataFrame({"id": 3, "time": np.linspace(0.1, 0.9, 201)})
    curve = fitted(model).predict(rows)
    assert simpson(fitted(model).predict_rate(rows), x=rows["time"]) == pytest.approx(curve[-1] - curve[0], abs=1e-3)


@every_model
def test_expected_values_are_predictions_without_the_visit(model):
    own = cohort().query("id == 2")
    table = fitted(model).residuals().loc[own.index]
    assert_allclose(table["fitted"], fitted(model).predict(own))
    assert_allclose(
        table["expected"], [fitted(model).predict(own.loc[[k]], own.drop(k))[0] for k in own.index], atol=0.01
    )


@every_model
def test_bands_cover_new_subjects(model):
    fit, new = model(**COLUMNS).fit(cohort(300, 1)), cohort(1500, 2).query("0.01 < time < 0.99")
    rows = new[new["id"].duplicated(keep=False)].groupby("id").sample(1, random_state=0)
    for kind, truth, allowed in [("measurement", "y", 0.035), ("curve", "curve", 0.06)]:
        band = fit.predict_interval(rows, 0.9, new.drop(rows.index), kind)
        assert rows[truth].between(band["lower"], band["upper"]).mean() == pytest.approx(0.9, abs=allowed)


@every_mixed_model
def test_simulated_curves_spread_as_the_band_says(model):
    rows = pd.DataFrame({"id": np.repeat(range(1, 41), 2), "time": 0.5})
    draws, band = (
        fitted(model).simulate(rows, 40, kind="curve"),
        fitted(model).predict_interval(rows, 0.6827, kind="curve"),
    )
    assert (draws[:, 0] == draws[:, 1]).all()
    assert rmse(draws.mean(axis=0), fitted(model).predict(rows)) < 0.1
    assert np.mean(draws.std(axis=0) / (band["upper"] - band["lower"]) * 2) == pytest.approx(1.05, abs=0.15)
    assert (fitted(model).simulate(rows, 2, random_state=1) == fitted(model).simulate(rows, 2, random_state=1)).all()


@every_model
def test_time_varying_covariates(model):
    visits = cohort(120)
    visits["dose"] = np.random.default_rng(1).uniform(0, 10, len(visits))
    visits["y"] += 0.3 * visits["time"] * visits["dose"]
    fit = model(**COLUMNS, covariates=["dose"]).fit(visits)
    assert_allclose(fit.effect("dose", [0.2, 0.5, 0.8]).iloc[:, 0], [0.06, 0.15, 0.24], atol=0.05)
    with pytest.raises(ValueError, match="no column 'dose'"):
        fit.predict(visits[["id", "time"]])
    refused = pytest.raises(ValueError, match="'dose' is missing in 1 row \\(row 2\\)")
    with pytest.warns(UserWarning, match="'dose' had no gaps") if hasattr(fit, "groups_") else refused:
        fit.predict(visits.assign(dose=visits["dose"].drop(2)))


@pytest.mark.parametrize("model", [SoftLongitudinalImpute, LowRankMixedModel])
def test_one_outcome_informs_another(model):
    visits = cohort(120, rank=2)
    visits["z"] = 50 - 100 * (visits["curve"] + np.random.default_rng(1).normal(0, 0.25, len(visits)))
    hidden = (visits["id"] <= 20).to_numpy()
    fit = model("id", "time", ["y", "z"]).fit(
        visits.assign(z=visits["z"].mask(hidden), y=visits["y"].drop(visits.index[-40::3]))
    )
    predicted, band = fit.predict(visits), fit.predict_interval(visits)
    assert predicted.shape == band["lower"].shape == (len(visits), 2)
    assert list(band["upper"].columns) == ["y", "z"]
    assert rmse(predicted[hidden, 1], 50 - 100 * visits["curve"][hidden]) < 35
    assert fit.covariance([0.5]).iloc[0, 1] < 0
    assert list(fit.residuals()["outcome"].loc[visits.index[-2]]) == ["y", "z"]


@pytest.mark.parametrize(
    "options",
    [
        {"basis": "fourier", "n_basis": 11},
        {"basis": "polynomial"},
        {"n_grid": 51},
        {"thresholding": "hard"},
        {"solver": "proximal"},
    ],
)
def test_soft_impute_options(options):
    visits = cohort(60, n_visits=12, rank=2)
    fit = SoftLongitudinalImpute(**COLUMNS, **options).fit(visits)
    assert rmse(fit.predict(visits), visits["curve"]) < (0.35 if "fourier" in options.values() else 0.18)


@every_mixed_model
@pytest.mark.parametrize(("basis", "count"), [("fourier", 4), ("fourier", 11), ("polynomial", 29)])
def test_as_many_functions_as_evenly_spaced_times(model, basis, count):
    """Those times do not determine a Fourier basis, whose ends are one point, and barely determine a polynomial."""
    rng = np.random.default_rng(0)
    visits = pd.DataFrame({"id": np.repeat(range(40), count), "time": np.tile(np.linspace(0, 1, count), 40)})
    curve = 3 * np.sin(2 * np.pi * visits["time"]) + rng.normal(size=40)[visits["id"]]
    visits["y"] = curve + rng.normal(0, 0.2, len(visits))
    fit = model(**COLUMNS, basis=basis, n_basis=count).fit(visits)
    assert rmse(fit.predict(visits), curve) < 0.15


def test_the_rank_is_found():
    assert LowRankMixedModel(**COLUMNS).fit(cohort(400, rank=2)).rank_ == 2


def test_regression_on_another_process():
    visits = cohort(150, rank=2).assign(z=lambda v: 3 * v["curve"] + np.random.default_rng(0).normal(0, 0.3, len(v)))
    old, new = visits[visits["id"] > 30], visits[visits["id"] <= 30].query("0.01 < time < 0.99")
    fit = SoftLongitudinalRegression("id", "time", "z", "y").fit(old)
    assert rmse(fit.predict(new, history=new.drop(columns="z")), 3 * new["curve"]) < 0.8
    assert fit.score(new) == pytest.approx(-(rmse(fit.predict(new, new), new["z"]) ** 2))


@pytest.mark.parametrize("hold_out", ["visit", "last", "subject"])
def test_splits(hold_out):
    visits = cohort().sample(frac=1, random_state=0)
    folds = list(VisitSplit("id", "time", hold_out, 3).split(visits))
    tested = np.concatenate([test for _, test in folds])
    assert len(set(tested)) == len(tested)
    for train, test in folds:
        assert sorted([*train, *test]) == list(range(len(visits)))
        held, kept = visits.iloc[test], visits.iloc[train]
        assert (held["id"].isin(kept["id"]) == (hold_out != "subject")).all()
        assert held["id"].is_unique == (hold_out != "subject")
    if hold_out == "last":
        assert sorted(visits["time"].iloc[tested]) == sorted(visits.groupby("id")["time"].max())


def test_compare():
    visits = cohort()
    table = compare([SplineMixedModel(**COLUMNS, n_basis=6)], visits, n_splits=2)
    mse = table["mse"].unstack()
    assert (mse["SplineMixedModel"] < mse[["mean curve", "last value"]].min(axis=1)).all()
    assert (table["n"].groupby("hold_out").nunique() == 1).all()
    assert mse.loc["last", "last value"] == pytest.approx(
        (visits.groupby("id")["y"].diff().groupby(visits["id"]).last() ** 2).mean()
    )


def test_a_summary_keeps_names_as_text():
    name = "<script>alert(1)</script>"
    page = (
        SplineMixedModel("id", "time", name).fit(cohort().rename(columns={"y": name}))._repr_mimebundle_()["text/html"]
    )
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert "SplineMixedModel" in SplineMixedModel(**COLUMNS)._repr_html_()


def test_compare_with_an_enrolment_row_and_twin_visits():
    visits = cohort(30)
    enrolment = visits.drop_duplicates("id").assign(y=np.nan, age=lambda v: v["id"] % 7)
    table = pd.concat([enrolment, visits, visits.groupby("id").tail(1)])
    mse = compare([SplineMixedModel(**COLUMNS, covariates="age", n_basis=4)], table, "last", 2)["mse"]
    assert mse["last", "last value"] == pytest.approx(
        (visits.groupby("id")["y"].diff().groupby(visits["id"]).last() ** 2).mean()
    )
