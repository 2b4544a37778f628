"""The regressor on yes-or-no outcomes and counts."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from common import rmse
from numpy.testing import assert_allclose
from scipy.special import expit, logit

from mam_longitudinal import DataWarning, ModalAdditiveRegressor, load, plots


def table(family, rows=1500, seed=0):
    """Predictors, an outcome and its true log odds or log rate."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.uniform(-2, 2, rows), "b": rng.random(rows) < 0.5, "noise": rng.normal(size=rows)})
    eta = np.sin(2 * X["a"]) + X["b"] - 1
    if family == "binary":
        return X, 1 * (rng.random(rows) < expit(eta)), eta
    return X, rng.poisson(np.exp(eta) * rng.gamma(2, 0.5, rows)), eta


@pytest.mark.parametrize(("family", "link"), [("binary", logit), ("count", np.log)])
def test_the_terms_add_up_on_the_link_and_the_model_saves_and_plots(family, link, tmp_path):
    X, y, eta = table(family)
    model = ModalAdditiveRegressor(family=family).fit(X, y)
    assert model.terms_ == [("a",), ("b",)] and model.converged_ and not len(model.outliers_)
    assert_allclose(model.intercept_ + model.contributions(X).sum(axis=1), link(model.predict(X)), atol=1e-9)
    assert rmse(link(model.predict(X)), eta) < 0.2
    assert_allclose(model.predict(X).sum(), y.sum(), rtol=0.005)
    probabilities = model.density(X[:20], np.arange(80))
    assert_allclose(probabilities.sum(axis=1), 1, atol=1e-3)
    assert_allclose(probabilities @ np.arange(80), model.predict(X[:20]), rtol=0.03)
    assert_allclose(model.modes(X[:20])["mode"], probabilities.idxmax(axis=1))
    model.save(tmp_path / "model.mam")
    assert load(tmp_path / "model.mam").predict_interval(X).equals(model.predict_interval(X))
    assert {panel.get_ylabel() for panel in plots.plot_terms(model, X)} == {model.effect("a").columns.name}
    assert plots.plot_group(model, "a", X, y)
    plt.close("all")


def test_the_band_of_an_overdispersed_count_holds():
    model, (X, y, _) = ModalAdditiveRegressor(family="count").fit(*table("count")[:2]), table("count", 5000, 1)
    assert_allclose(model.overdispersion_, 0.5, atol=0.15)
    assert 0.9 < np.mean(y <= model.predict_quantiles(X, [0.9])[0.9]) < 0.96


@pytest.mark.parametrize("family", ["binary", "count"])
@pytest.mark.slow
def test_effect_bands_hold_and_noise_columns_stay_out(family):
    held, false = [], []
    for seed in range(20):
        X, y, _ = table(family, 600, seed)
        model = ModalAdditiveRegressor(family=family).fit(X, y)
        band = model.effect("a")
        held.append((np.sin(2 * band["a"]) - np.sin(2 * X["a"]).mean()).between(band["lower"], band["upper"]).mean())
        false.append(not set(model.terms_) <= {("a",), ("b",)})
    assert np.mean(held) > 0.9 and sum(false) <= 2


def test_labels_are_read_as_no_and_yes():
    X, y, _ = table("binary", 500)
    words = ModalAdditiveRegressor(family="auto").fit(X, answers := np.where(y, "yes", "no"))
    numbers = ModalAdditiveRegressor(family="binary").fit(X, y)
    assert words.family_ == "binary" and "chance of 'yes'" in str(words.summary())
    assert_allclose(words.predict(X), numbers.predict(X))
    assert words.score(X, answers) == numbers.score(X, y)


def test_an_exposure_multiplies_the_count_and_is_no_predictor():
    X, _, eta = table("count")
    X["years"] = np.exp(X["a"])
    y = np.random.default_rng(0).poisson(X["years"] * np.exp(eta))
    model = ModalAdditiveRegressor(family="auto", exposure="years").fit(X, y)
    assert model.terms_ == [("a",), ("b",)] and "years" not in str(model.summary()).split("No effect")[1].split(".")[0]
    assert rmse(np.log(model.predict(X.assign(years=1))), eta) < 0.15
    assert_allclose(model.predict(X.assign(years=3 * X["years"])), 3 * model.predict(X))
    with pytest.raises(ValueError, match=r"'years' is missing, zero or negative"):
        model.predict(X.assign(years=0))


def test_a_table_of_cells_counts_every_copy():
    """Rare events in forty cells: nearly every distinct row is a cell's only one."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.integers(40, size=8000)})
    y = rng.random(8000) < np.where(X["dose"] > 33, 0.03, 0.0)
    whole = ModalAdditiveRegressor(family="binary").fit(X, y)
    cells = X.assign(y=y).value_counts().reset_index()
    weighted = ModalAdditiveRegressor(family="binary", weight_kind="counts").fit(
        cells[["dose"]], cells["y"], cells["count"]
    )
    assert_allclose(weighted.predict(X), whole.predict(X))
    assert whole.predict(X)[X["dose"] > 35].min() > 20 * whole.predict(X)[X["dose"] < 25].mean()


def test_a_separated_outcome_stays_finite():
    X = table("binary", 400)[0]
    model = ModalAdditiveRegressor(family="binary").fit(X, y := X["a"] > 0.3)
    assert model.predict(X).min() > 0 and model.predict(X).max() < 1 and np.array_equal(model.predict(X) > 0.5, y)


@pytest.mark.parametrize("family", ["binary", "count"])
def test_many_labels_and_a_monotone_column(family):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.random(4000), "shop": rng.integers(60, size=4000)})
    eta = 2 * X["a"] + rng.normal(size=60)[X["shop"]] - 1
    y, link = (rng.random(4000) < expit(eta), logit) if family == "binary" else (rng.poisson(np.exp(eta)), np.log)
    model = ModalAdditiveRegressor(family=family, monotone={"a": 1}).fit(X := X.astype({"shop": str}), y)
    assert model.terms_ == [("a",), ("shop",)] and rmse(link(model.predict(X)), eta) < 0.35
    assert np.diff(model.predict(X.assign(shop="0").sort_values("a"))).min() >= 0


def test_a_rate_passes_the_highest_seen_only_if_the_fit_is_sure():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((900, 3)) < 0.5, columns=list("abc")).query("not (a and b and c)")
    sure = ModalAdditiveRegressor(family="count").fit(X, rng.poisson(20 * 3.0 ** X.sum(axis=1)))
    assert_allclose(sure.predict(X[:1] | True), 540, rtol=0.03)
    X = pd.DataFrame(rng.dirichlet(np.ones(4), 300)[:, :3], columns=list("abc"))
    y, row = rng.poisson(np.exp(4 * X.sum(axis=1) + rng.normal(size=300))), X[:1].assign(a=0.6, b=0.6, c=0.6)
    unsure = ModalAdditiveRegressor(family="count").fit(X, y)
    assert np.exp(unsure.intercept_ + unsure.contributions(row).sum(axis=1)[0]) > 1.5 * y.max()
    assert_allclose(unsure.predict(row), unsure._fit.highest_rate)
    assert_allclose(unsure._fit.highest_rate, y.max(), rtol=0.05)


@pytest.mark.parametrize("sd", [2, 3])
def test_a_long_tail_of_counts_makes_no_false_terms(sd):
    rng = np.random.default_rng(sd)
    X = rng.normal(size=(1000, 12))
    model = ModalAdditiveRegressor(family="count").fit(X, rng.poisson(np.exp(X[:, 0] + sd * rng.normal(size=1000))))
    assert model.terms_ == [(0,)]
    assert_allclose(model.overdispersion_, sd**2, rtol=0.2)


def test_one_mistyped_count_is_pointed_out_and_bends_nothing():
    X, _, eta = table("count", 600)
    y = np.r_[999, np.random.default_rng(0).poisson(np.exp(eta + 2))[1:]]
    with pytest.warns(DataWarning, match="rows 0 is an outlier"):
        model = ModalAdditiveRegressor(family="count").fit(X, y)
    assert model.terms_ == [("a",), ("b",)] and np.ptp(np.log(model.predict(X)) - eta) < 0.7


def test_survey_weights_are_not_counts():
    X, y, _ = table("binary", 800)
    model = ModalAdditiveRegressor(family="binary").fit(X, y, np.random.default_rng(0).integers(500, 3000, 800))
    assert model.weight_kind_ == "relative"
    assert model.terms_ == [("a",), ("b",)]


def test_the_unit_of_exposure_does_not_matter():
    X, y, _ = table("count", 400)
    one, tiny = (ModalAdditiveRegressor(family="count", exposure="e").fit(X.assign(e=e), y) for e in (1, 1e-9))
    assert_allclose(one.predict(X.assign(e=1)), tiny.predict(X.assign(e=1e-9)), rtol=1e-4)


@pytest.mark.parametrize("levels", [20, 100])
def test_a_new_level_gets_the_mean_count_and_an_effect_with_a_band(levels):
    rng = np.random.default_rng(0)
    shop, own = rng.integers(levels, size=3000), np.linspace(-1.3, 1.3, levels)
    model = ModalAdditiveRegressor(family="count").fit(
        pd.DataFrame({"shop": shop.astype(str)}), rng.poisson(3 * np.exp(own[shop]))
    )
    with pytest.warns(DataWarning, match="not seen"):
        assert_allclose(model.predict(pd.DataFrame({"shop": ["new"]})), 3 * np.exp(own).mean(), rtol=0.1)
        assert_allclose(model.effect("shop", at=["new"])["upper"], 1.96 * own.std(), rtol=0.15)


@pytest.mark.parametrize("family", ["binary", "count"])
def test_the_default_family_is_the_right_one(family):
    X, y, _ = table(family, 200)
    named = ModalAdditiveRegressor(family=family).fit(X, y)
    assert_allclose(ModalAdditiveRegressor().fit(X, y).predict(X), named.predict(X))
    with pytest.raises(ValueError, match="set family='gaussian'"):
        ModalAdditiveRegressor(search="stepwise").fit(X, y)
