"""A saved model holds nothing about an individual, unless it is asked to."""

import io
import zipfile
from functools import cache

import numpy as np
import pandas as pd
import pytest
from common import COLUMNS, cohort
from numpy.testing import assert_allclose

import mam_longitudinal as ml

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


@pytest.mark.parametrize("zone", ["dateutil/Europe/Paris", "Europe/Paris", "UTC", "+05:30"])
def test_a_time_zone_is_saved_so_that_it_opens(zone, tmp_path):
    visits = patients().assign(time=patients()["time"].dt.tz_localize("UTC").dt.tz_convert(zone))
    model = ml.SplineMixedModel(**SMALL).fit(visits)
    model.save(tmp_path / "model.mam")
    assert_allclose(ml.load(tmp_path / "model.mam").predict(visits, visits), model.predict(visits))
