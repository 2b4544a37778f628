"""What the models must find in the two bundled data sets."""

import numpy as np
import pytest
from common import rmse
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import train_test_split

from mam_longitudinal import ModalAdditiveRegressor, SplineMixedModel, datasets

VISITS = datasets.load_pbcseq()
pytestmark = pytest.mark.filterwarnings("ignore::mam_longitudinal.DataWarning")


def test_bilirubin_rises_and_the_drug_does_nothing():
    model = SplineMixedModel("id", "years", "log_bili", covariates=["treatment"]).fit(VISITS)
    assert model.mean_curve([10]).iloc[0, 0] > VISITS.query("9 < years < 11")["log_bili"].mean() + 0.5
    assert model.variance_explained_[:2].sum() > 0.9
    effect = model.effect_interval("treatment")
    assert (effect["lower"] < 0).all(axis=None) and (effect["upper"] > 0).all(axis=None)


def test_forecasts_beat_the_last_value():
    later = VISITS["id"] % 4 == 0
    model = SplineMixedModel("id", "years", "log_bili").fit(VISITS[~later])
    history, future = VISITS[later].query("years <= 2"), VISITS[later].query("2 < years <= 5")
    y, band = future["log_bili"], model.predict_interval(future, 0.9, history)
    last = future["id"].map(history.groupby("id")["log_bili"].last())
    assert rmse(model.predict(future, history), y) < rmse(last, y)
    assert abs(y.between(band["lower"], band["upper"]).mean() - 0.9) < 0.06


def test_mistyped_earthquakes():
    quakes = datasets.load_quakes()
    columns = ["long", "lat", "mag", "stations"]
    X, X_test, depth, truth = train_test_split(quakes[columns], quakes["depth"], random_state=0)
    mistyped = np.arange(len(depth)) % 10 == 0
    model = ModalAdditiveRegressor().fit(X, y := depth * np.where(mistyped, 10, 1))
    assert ("long", "lat") in model.groups_
    assert X.index.isin(model.outliers_.index)[mistyped].mean() > 0.95
    for loss in ("squared_error", "absolute_error"):
        trees = HistGradientBoostingRegressor(loss=loss).fit(X, y)
        assert np.mean(abs(model.predict(X_test) - truth)) < np.mean(abs(trees.predict(X_test) - truth))
    assert model.stability(X, y, n_resamples=4).loc["long", "lat"] == 1
