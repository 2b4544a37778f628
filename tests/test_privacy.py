"""A saved model holds nothing about an individual, unless it is asked to."""

import io
import zipfile
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
from common import COLUMNS, ROOT, cohort
from numpy.testing import assert_allclose

import mam_longitudinal as ml
from mam_longitudinal.structure.fitted import error_quantiles, smooth_quantiles
from mam_longitudinal.tables.checks import silenced

SMALL = {**COLUMNS, "n_basis": 4}
MODELS = {
    "spline": ml.SplineMixedModel(**SMALL, covariates="arm", cluster="family"),
    "low-rank": ml.LowRankMixedModel(**SMALL, rank=1),
    "modal": ml.ModalTrajectoryModel(**SMALL, covariates="arm", rank=1),
    "soft-impute": ml.SoftLongitudinalImpute(**SMALL),
    "regression": ml.SoftLongitudinalRegression(**SMALL, predictors=["z"]),
    "joint": ml.JointModel(ml.SplineMixedModel(**SMALL), "until", "ended"),
    "classes": ml.LatentClassModel(ml.SplineMixedModel(**SMALL), 2),
}


@cache
def patients():
    visits = cohort(44, rank=1)
    number = visits["id"]
    seconds = pd.to_timedelta((visits["time"] * 1e8).round(), "s")
    visits = visits.assign(
        id=[f"MRN{k:05d}" for k in number],
        family=[f"MRN{k // 2:05d}'s" for k in number],
        time=pd.Timestamp("2020-01-01") + seconds,
        y=visits["y"] + 5 * (number % 2) * visits["time"],
        z=visits["y"] + np.sin(visits.index),
        arm=np.where(number % 4 < 2, "drug", "placebo"),
        ended=number % 5 > 0,
    )
    return visits.assign(until=visits.groupby("id")["time"].transform("max") + pd.Timedelta(days=20))


def contents(path):
    """A file's text, and all the numbers of its arrays, with dates as seconds."""
    with zipfile.ZipFile(path) as archive:
        text = archive.read("model.json").decode()
        arrays = [np.load(io.BytesIO(archive.read(name))) for name in archive.namelist() if name.endswith(".npy")]
    arrays = [array.astype("M8[s]") if array.dtype.kind == "M" else array for array in arrays]
    return text, np.concatenate([array.astype(float).ravel() for array in arrays])


@pytest.mark.parametrize("name", MODELS)
def test_a_model_of_visits_keeps_its_subjects_only_if_asked(name, tmp_path):
    visits = patients()
    model = MODELS[name].fit(visits)
    model.save(tmp_path / "whole.mam", subjects=True)
    assert "MRN" in contents(tmp_path / "whole.mam")[0]
    assert_allclose(ml.load(tmp_path / "whole.mam").predict(visits), model.predict(visits))

    model.save(tmp_path / "model.mam")
    text, numbers = contents(tmp_path / "model.mam")
    inner = np.sort(visits["time"].to_numpy())[1:-1]
    assert "MRN" not in text
    assert set(visits["y"]) & set(numbers) <= {visits["y"].median()}  # the cohort's median centres the outcome
    assert not np.isin(inner.astype("M8[s]").astype(float), numbers).any()
    first, last = visits["time"].to_numpy().min(), visits["time"].to_numpy().max()
    assert not np.isin((inner - first) / (last - first), numbers).any()
    with pytest.raises(ValueError, match="history="):
        ml.load(tmp_path / "model.mam").predict(visits)


def test_the_regressor_keeps_its_rows_only_if_asked(tmp_path):
    rng = np.random.default_rng(0)
    patient = rng.integers(50, size=300)
    X = pd.DataFrame({"age": rng.uniform(20, 80, 300), "patient": [f"MRN{k}" for k in patient]})
    X.index = [f"MRN-row-{k}" for k in X.index]
    y = np.sin(X["age"] / 8) + rng.normal(size=50)[patient] + rng.normal(0, 0.2, 300) + 20 * (np.arange(300) < 4)
    model = ml.ModalAdditiveRegressor().fit(X, y)
    model.save(tmp_path / "whole.mam", subjects=True)
    pd.testing.assert_frame_equal(ml.load(tmp_path / "whole.mam").outliers_, model.outliers_)

    model.save(tmp_path / "model.mam")
    text, numbers = contents(tmp_path / "model.mam")
    assert "MRN" not in text
    assert not np.isin(np.r_[y, model.residuals_], numbers).any()
    loaded, stranger = ml.load(tmp_path / "model.mam"), X.assign(patient="new")
    with pytest.warns(ml.DataWarning, match="not seen in fitting"):
        assert_allclose(loaded.predict_interval(stranger), model.predict_interval(stranger))
    with pytest.raises(AttributeError, match="subjects=True"):
        loaded.outliers_  # noqa: B018
    assert f"{len(model.outliers_)} rows were treated as outliers" in str(loaded.summary())


def line(rows=120):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=rows)})
    return X, X["a"].to_numpy() + 0.3 * rng.normal(size=rows)


def saved_again(model, path):
    model.save(path / "model.mam")
    return ml.load(path / "model.mam")


@pytest.mark.parametrize("weight", [None, 9.5])
def test_no_quantile_gives_back_an_outlier(weight, tmp_path):
    X, y = line()
    y[[3, 9, 20]] = 77.123, -41.5, 55.25
    weights = weight and np.where(np.arange(120) == 3, weight, 1)
    model = ml.ModalAdditiveRegressor().fit(X, y, weights)
    shares = np.linspace(1e-4, 1 - 1e-4, 500)
    found = saved_again(model, tmp_path).predict_quantiles(X.iloc[[3]], shares)
    assert_allclose(found, model.predict_quantiles(X.iloc[[3]], shares))
    assert abs(found.to_numpy()).max() < 5


@pytest.mark.parametrize(
    ("law", "rows"), [*product(["normal", "standard_exponential"], [40, 120]), ("standard_cauchy", 120)]
)
def test_smoothed_errors_keep_their_coverage(law, rows):
    draw = getattr(np.random.default_rng(0), law)
    new = np.sort(draw(size=100_000))
    bands = [error_quantiles(smooth_quantiles(draw(size=rows), np.ones(rows)), [0.025, 0.975]) for _ in range(400)]
    assert_allclose(np.diff(np.searchsorted(new, bands)).mean() / len(new), 0.95, atol=0.02)


@pytest.mark.parametrize("family", ["log", "count"])
def test_no_limit_is_the_largest_outcome(family, tmp_path):
    X, y = line()
    y = np.round(10 * np.exp(y / 2))
    y[3] = 7713
    with silenced():
        fit = saved_again(ml.ModalAdditiveRegressor(family=family).fit(X, y), tmp_path)._fit
    assert np.sort(y)[-5] < min(fit.largest_outcome, fit.highest_rate) < 200


def test_no_knot_or_hole_is_a_rows_own_value(tmp_path):
    X, y = line(90)
    days = np.random.default_rng(1).uniform(0, 100, 90) + 200 * (np.arange(90) < 45)
    X["day"] = pd.to_datetime(days, unit="D")
    model = ml.ModalAdditiveRegressor(monotone={"a": "increasing"}).fit(X, y + days / 100)
    model.save(tmp_path / "model.mam")
    numbers = contents(tmp_path / "model.mam")[1]
    x = model._read(X)[0]
    for values in (model._fit.surface.inputs(x)[:, 0], x[:, 1]):
        assert not np.isin(np.sort(values)[2:-2], numbers).any()


@pytest.mark.parametrize(("levels", "each", "named"), [(25, 6, False), (60, 8, False), (25, 24, True), (8, 6, True)])
def test_many_small_levels_are_not_named(levels, each, named, tmp_path):
    X, y = line(levels * each)
    level = np.arange(len(X)) % levels
    X["patient_ref"] = [f"MRN{k}" for k in level]
    ml.ModalAdditiveRegressor().fit(X, y + np.sin(level)).save(tmp_path / "model.mam")
    assert ("MRN" in contents(tmp_path / "model.mam")[0]) == named


@pytest.mark.parametrize("name", ["v1/regressor", "v3/regressor", "v2_tables/branches"])
def test_an_older_regressor_saved_again_keeps_its_levels_and_not_its_errors(name, tmp_path):
    model = ml.load(ROOT / f"tests/saved/{name}.mam")
    again = saved_again(model, tmp_path)
    assert again._fit.columns == model._fit.columns
    assert model.outcome_name_ == ""
    for old, new in zip(model._fit.branches.surfaces, again._fit.branches.surfaces, strict=True):
        assert not np.isin(old.errors, new.errors).any()
        assert_allclose(np.quantile(new.errors, [0.2, 0.8]), np.quantile(old.errors, [0.2, 0.8]), atol=0.1)


@pytest.mark.parametrize("zone", ["dateutil/Europe/Paris", "Europe/Paris", "UTC", "+05:30"])
def test_a_time_zone_is_saved_so_that_it_opens(zone, tmp_path):
    visits = patients().assign(time=patients()["time"].dt.tz_localize("UTC").dt.tz_convert(zone))
    model = ml.SplineMixedModel(**SMALL).fit(visits)
    model.save(tmp_path / "model.mam")
    assert_allclose(ml.load(tmp_path / "model.mam").predict(visits, visits), model.predict(visits))
