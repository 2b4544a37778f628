"""The regressor on sharp features, held columns, piles of zeros, and rows unlike those that it has seen."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from common import rmse
from numpy.testing import assert_allclose

from mam_longitudinal import DataWarning, ModalAdditiveRegressor, load, plots


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((rows, 2)), columns=["a", "b"])
    return X.assign(kind=rng.choice(list("wxyz"), rows), k=rng.integers(60, size=rows)), rng


def covered(band, y):
    return np.mean((band["lower"].to_numpy() <= y) & (y <= band["upper"].to_numpy()))


SHARP = {
    "stairs": (lambda X: np.floor(4 * X["a"]) + np.sin(6 * X["b"]), [("a",), ("b",)]),
    "corner": (lambda X: 3.0 * (X["a"] > 0.6) * (X["b"] < 0.3), [("a", "b")]),
    "one level's step": (lambda X: 3.0 * (X["a"] > 0.6) * (X["kind"] == "x"), [("a", "kind")]),
    "spike": (lambda X: 8.0 * (X["k"] == 31) + X["a"], [("a",), ("k",)]),
}


@pytest.mark.parametrize("shape", SHARP)
def test_sharp_features_among_outliers(shape, tmp_path):
    (X, rng), fresh, (truth, groups) = table(1500), table(4000, 1)[0], SHARP[shape]
    y = truth(X) + 0.3 * rng.normal(size=1500) + (rng.random(1500) < 0.1) * rng.uniform(3, 9, 1500)
    ModalAdditiveRegressor().fit(X, y).save(tmp_path / "model.mam")
    model = load(tmp_path / "model.mam")
    assert model.groups_ == groups and np.mean(abs(model.predict(fresh) - truth(fresh)) > 0.15) < 0.01
    assert_allclose(model.intercept_ + model.contributions(fresh, by="term").sum(axis=1), model.predict(fresh))


@pytest.mark.slow
def test_outliers_alone_make_no_spike():
    for seed in range(15):
        X, rng = table(400, seed)
        y = X["a"] + 0.3 * rng.normal(size=400) + (rng.random(400) < 0.15) * rng.uniform(4, 5, 400)
        assert abs(ModalAdditiveRegressor().fit(X, y).predict(X) - X["a"]).max() < 1


@pytest.mark.parametrize("options", [{}, {"loss": "squared"}, {"family": "count"}])
def test_a_holiday_comes_back_on_its_day_in_a_leap_year(options):
    days = pd.DataFrame({"day": pd.date_range("2021-01-01", "2024-12-31")})
    y = np.random.default_rng(0).poisson(np.where(days["day"].dt.strftime("%m-%d") == "07-04", 300, 100))
    predicted = ModalAdditiveRegressor(**options).fit(days[:1095], y[:1095]).predict(days[1095:])
    assert days["day"][1095:][predicted > 200].tolist() == [pd.Timestamp("2024-07-04")]


@pytest.mark.parametrize(("seen", "cyclic"), [(420, None), (330, {"day": "year"})])
def test_a_yearly_cycle_is_offered_or_asked_for(seen, cyclic):
    days = pd.DataFrame({"day": pd.date_range("2022-01-01", periods=750)})
    y = 10 * np.sin(np.arange(750) / 58.13) + np.random.default_rng(0).normal(size=750)
    model = ModalAdditiveRegressor(cyclic=cyclic).fit(days[:seen], y[:seen])
    assert rmse(model.predict(days[seen:]), y[seen:]) < 1.5
    assert covered(model.predict_interval(days[seen:]), y[seen:]) > 0.9


def test_a_trend_goes_on_damped_in_both_directions_and_still_adds_up(tmp_path):
    days = pd.DataFrame({"day": pd.date_range("2022-01-01", periods=300)})
    y = np.arange(300) / 30 + 0.2 * np.random.default_rng(0).normal(size=300)
    ModalAdditiveRegressor().fit(days, y).save(tmp_path / "model.mam")
    model = load(tmp_path / "model.mam")
    at = pd.DataFrame({"day": days["day"][0] + pd.to_timedelta([-30, 330, 30_000], "D")})
    assert_allclose(model.predict(at), [-1, 11, 20], rtol=0.1, atol=0.2)
    assert_allclose(model.intercept_ + model.contributions(at, by="term").sum(axis=1), model.predict(at))
    assert_allclose(model.intercept_ + model.effect("day", at=at)["effect"], model.predict(at))
    assert covered(model.predict_interval(at), np.array([-1, 11, 1000])) == 1


@pytest.mark.parametrize("family", ["gaussian", "count"])
def test_the_band_of_a_new_level_holds(family):
    X, rng = table(3000)
    mean = np.exp(3 + rng.normal(0, 0.3, 60)[X["k"]])
    X, y, old = X.astype({"k": str}), rng.poisson(mean), X["k"] < 30
    model = ModalAdditiveRegressor(family=family).fit(X[old], y[old])
    with pytest.warns(DataWarning, match="not seen"):
        assert 0.88 < covered(model.predict_interval(X[~old]), y[~old]) < 0.995


@pytest.mark.parametrize("loss", ["modal", "squared"])
def test_one_extreme_row_does_not_bend_an_effect(loss):
    X, rng = table(800)
    X.loc[0, "a"] = 1.8
    y = np.where(X["a"] > 1, -1, 3 * X["a"] ** 2) + 0.2 * rng.normal(size=800)
    predicted = ModalAdditiveRegressor(loss=loss).fit(X, y).predict(X[:3].assign(a=[1, 1.4, 1.8]))
    assert_allclose(predicted, 3, atol=0.35)


@pytest.mark.parametrize("share", [0.009, 0.03])
def test_an_amount_that_is_nearly_always_zero_keeps_its_slope(share):
    X, rng = table(2000)
    X["gain"] = np.r_[np.linspace(10, 1000, count := int(2000 * share)), np.zeros(2000 - count)]
    model = ModalAdditiveRegressor().fit(X, X["gain"] / 50 + 0.3 * rng.normal(size=2000))
    assert_allclose(model.predict(X[:4].assign(gain=[0, 100, 500, 1000])), [0, 2, 10, 20], atol=1)


@pytest.mark.parametrize("family", ["gaussian", "log"])
def test_zero_is_the_mode_only_where_zeros_are_most(family):
    X, rng = table(800)
    zero = rng.random(800) < np.where(X["a"] < 0.4, 0.75, 0.2)
    y = np.where(zero, 0, 5 + 2 * X["b"] + 0.2 * rng.normal(size=800))
    predicted = ModalAdditiveRegressor(family=family).fit(X, y).predict(X[:2].assign(a=[0.2, 0.7], b=0.5))
    assert_allclose(predicted, [0, 6], atol=0.2)


@pytest.mark.parametrize("family", ["log", "power"])
def test_the_mean_of_amounts_that_are_mostly_zero(family):
    X, rng = table(2000)
    y = (rng.random(2000) < 0.8 * X["a"] ** 2) * rng.lognormal(3, 0.5, 2000)
    predicted = ModalAdditiveRegressor(loss="squared", family=family).fit(X, y).predict(X)
    assert_allclose(predicted.mean(), y.mean(), rtol=1e-3)
    assert rmse(predicted, 0.8 * X["a"] ** 2 * np.exp(3.125)) < 2.5


def test_a_true_constraint_costs_nothing():
    X, rng = table(800)
    truth = np.sin(6 * X["a"]) + np.array([0, 0.05, 1.5, 1.5, 1.6])[X["k"] // 12]
    X, y = X.assign(k=X["k"] // 12), truth + 0.3 * rng.normal(size=800)
    held, free = (rmse(ModalAdditiveRegressor(monotone=m).fit(X, y).predict(X), truth) for m in ({"k": 1}, None))
    assert held < 1.1 * free


@pytest.mark.parametrize(("loss", "spread"), [("modal", 1), ("squared", -1)])
def test_a_held_prediction_never_falls_whatever_the_spread_does(loss, spread):
    X, rng = table(1500)
    y = np.exp(0.3 * X["a"] + (0.7 + spread * (X["a"] - 0.5)) * rng.normal(size=1500))
    model = ModalAdditiveRegressor(family="log", loss=loss, monotone={"a": "increasing"}).fit(X, y)
    assert np.diff(model.predict(X.iloc[[0] * 200].assign(a=np.linspace(0, 1, 200)))).min() >= -1e-12


def test_two_held_columns_act_together_and_with_a_column_that_has_gaps(tmp_path):
    X, rng = table(1200)
    y = 4 * X["a"] * X["b"] + 3 * X["a"] * (X["k"] / 60) ** 2 + 0.2 * rng.normal(size=1200)
    X.loc[::7, "k"] = np.nan
    ModalAdditiveRegressor(monotone={"a": 1, "b": 1}).fit(X, y).save(tmp_path / "model.mam")
    model = load(tmp_path / "model.mam")
    assert {("a", "b"), ("a", "k")} <= set(model.terms_)
    for name in "ab":
        assert (model.predict(X.assign(**{name: X[name] + 0.01})) - model.predict(X)).min() >= -1e-12


@pytest.mark.parametrize("family", ["gaussian", "count"])
def test_each_of_many_levels_gets_its_own_slope(family, tmp_path):
    X, rng = table(3000)
    truth = 2 + 0.3 * rng.normal(size=60)[X["k"]] + 1.5 * rng.normal(size=60)[X["k"]] * (X["a"] - 0.5)
    y = rng.poisson(np.exp(truth)) if family == "count" else truth + 0.3 * rng.normal(size=3000)
    ModalAdditiveRegressor(family=family).fit(X := X.astype({"k": str}), y).save(tmp_path / "model.mam")
    model = load(tmp_path / "model.mam")
    terms = model.contributions(X, by="term")
    assert model.groups_ == [("a", "k")] and rmse(model.intercept_ + terms.sum(axis=1), truth) < 0.1
    assert_allclose(terms.mean(), 0, atol=0.01)
    assert_allclose(model.effect(("a", "k"), at=X)["effect"], terms["a × k"])
    assert "by k" in [panel.get_title("left") for panel in plots.plot_terms(model, X)]
    assert ("a", "k") not in ModalAdditiveRegressor(family=family, apart=[("a", "k")]).fit(X, y).terms_
    plt.close("all")


def test_thirty_levels_are_sorted_by_effect_and_do_not_collide():
    X, rng = table(900)
    own, X["k"] = np.random.default_rng(1).permutation(30), X["k"] // 2
    y = own[X["k"]] + X["a"] + 0.1 * rng.normal(size=900)
    X["k"] = "district " + X["k"].astype(str)
    panel = plots.plot_terms(ModalAdditiveRegressor().fit(X, y), X)[0]
    panel.figure.canvas.draw()
    ticks = panel.get_xticklabels()
    assert [tick.get_text() for tick in ticks] == [f"district {k}" for k in np.argsort(own)]
    boxes = [tick.get_window_extent() for tick in ticks]
    assert min(tick.get_fontsize() for tick in ticks) >= 8 and not any(b.count_overlaps(boxes) > 1 for b in boxes)
    plt.close("all")


def test_the_summary_folds_negligible_terms_and_a_series_is_refused():
    X, rng = table(2000)
    y = 50 * X["a"] + X["b"] + X["k"] / 60 + 0.1 * rng.normal(size=2000)
    model = ModalAdditiveRegressor().fit(X, y)
    assert model.groups_ == [("a",), ("b",), ("k",)]  # the strong column must not hide the others from the curves
    assert model.summary().parts[-1].index.tolist() == ["a", "2 smaller terms"]
    for call in (model.predict, lambda row: plots.plot_waterfall(model, row)):
        with pytest.raises(ValueError, match=r"X\.iloc\[\[k\]\]"):
            call(X.iloc[0])


def test_a_spike_in_the_last_days_is_not_the_forecast_and_an_old_step_is_no_slope():
    days, noise = (
        pd.DataFrame({"day": pd.date_range("2022-01-01", periods=390)}),
        np.random.default_rng(0).normal(size=300),
    )
    for change, level in [(20 * (np.arange(300) > 296), 0), (8 * (np.arange(300) > 200), 8)]:
        model = ModalAdditiveRegressor().fit(days[:300], noise + change)
        assert_allclose(model.predict(days[300:]), level, atol=0.5)


def test_a_band_widens_in_a_hole_between_dates():
    days, shares = pd.DataFrame({"day": pd.date_range("2022-01-01", periods=380)}), []
    hole = (np.arange(380) > 130) & (np.arange(380) < 250)
    for rng in map(np.random.default_rng, range(8)):
        y = np.cumsum(rng.normal(0, 0.4, 380)) + 0.5 * rng.normal(size=380)
        shares.append(
            covered(ModalAdditiveRegressor().fit(days[~hole], y[~hole]).predict_interval(days[hole]), y[hole])
        )
    assert np.mean(shares) > 0.85


def test_a_held_column_with_gaps_and_few_values_never_falls():
    X, rng = table(900)
    X["a"] = rng.choice([0, 1, 2, 8, 9, 10, np.nan], 900)
    y = 4 * (X["a"] > 5) + 6 * X["a"].isna() + 0.2 * rng.normal(size=900)
    model = ModalAdditiveRegressor(monotone={"a": 1}).fit(X, y)
    assert np.diff(model.predict(X.iloc[[0] * 101].assign(a=np.linspace(0, 10, 101)))).min() >= -1e-12


def test_a_first_gap_in_the_partner_of_a_random_slope_widens_the_band():
    X, rng = table(3000)
    y = 4 * rng.normal(size=60)[X["k"]] * (X["a"] - 0.5) + 0.3 * rng.normal(size=3000)
    model = ModalAdditiveRegressor().fit(X := X.astype({"k": str}), y)
    with pytest.warns(DataWarning, match="no gaps"):
        assert covered(model.predict_interval(X.assign(a=np.nan)), y) > 0.93


def test_a_column_that_changes_only_the_spread_of_skewed_noise_moves_the_mode():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.uniform(-1, 1, 2400)})
    y = np.exp(X["a"] / 2) * (rng.gamma(2, size=2400) - 1.8)  # a wide kernel's centre is near 1.8, and the mode is 1
    found = ModalAdditiveRegressor().fit(X, y).predict(pd.DataFrame({"a": [-0.9, 0.9]}))
    assert_allclose(found, -0.8 * np.exp([-0.45, 0.45]), atol=0.25)
