"""No effect is lost or invented, and with no family named the answer is a possible one."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from mam_longitudinal import DataWarning, ModalAdditiveRegressor, load, plots
from mam_longitudinal.structure.moves import Rules


def normal(rows, names, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(rows, len(names))), columns=list(names)), rng


@pytest.mark.parametrize("seed", range(6))
def test_a_nearly_separating_column_is_kept(seed):
    X, rng = normal(50, "a", seed)
    assert ModalAdditiveRegressor().fit(X, rng.random(50) < expit(15 * X["a"])).terms_ == [("a",)]


@pytest.mark.parametrize("rare", [True, False])
def test_the_rare_answer_of_a_long_table_is_searched(rare):
    X, rng = normal(80_000, "ab")
    y = (rng.random(80_000) < 0.001 * np.exp(0.6 * X["a"])) == rare
    model = ModalAdditiveRegressor().fit(X, y)
    assert model.terms_ == [("a",)]
    assert_allclose(abs(np.diff(model.effect("a", at=[-1, 1])["effect"])), 1.2, atol=0.45)


def test_grades_get_their_expected_value(tmp_path):
    X, rng = normal(600, "ab")
    y = np.digitize(X["a"] + rng.normal(size=600), [-2.4, -1.8, -1.2, -0.5]) + 1
    model = ModalAdditiveRegressor().fit(X, y)
    assert model.terms_ == [("a",)] and model.family_ == "ordinal" and not model.n_outliers_
    assert_allclose(model.predict(X).mean(), y.mean(), atol=0.03)
    assert model.predict(X).max() <= 5 and model.predict_interval(X).isin(range(1, 6)).all(axis=None)
    assert_allclose(model.density(X[:9], range(1, 6)).sum(axis=1), 1)
    model.save(tmp_path / "grades")
    assert_allclose(load(tmp_path / "grades").predict(X), model.predict(X))


@pytest.mark.parametrize("loss", ["modal", "squared"])
def test_marks_stay_between_their_floor_and_ceiling(loss):
    X, rng = normal(500, "ab")
    model = ModalAdditiveRegressor(loss=loss).fit(X, np.clip(50 + 25 * X.sum(axis=1) + rng.normal(0, 12, 500), 0, 100))
    values = np.c_[model.predict(X), model.predict_interval(X)]
    assert (values.min(), values.max()) == (0, 100)


def test_the_summary_says_when_the_mode_is_far_from_the_mean():
    X, rng = normal(800, "a")
    y = np.exp(0.5 * X["a"] + 1.3 * rng.normal(size=800))
    model = ModalAdditiveRegressor().fit(X, y)
    assert model.family_ == "log" and 'loss="squared"' in str(model.summary()).replace("\n", "")
    assert_allclose(ModalAdditiveRegressor(loss="squared").fit(X, y).predict(X).mean(), y.mean(), rtol=0.02)
    assert "squared" not in str(ModalAdditiveRegressor().fit(X, np.log(y)).summary())


def test_a_band_widens_beyond_the_range_where_the_row_has_a_slope():
    X, rng = normal(500, "a")
    X["on"] = rng.random(500) < 0.5
    model = ModalAdditiveRegressor().fit(X, 3 * X["a"] * X["on"] + 0.3 * rng.normal(size=500))
    band = model.predict_interval(pd.DataFrame({"a": [6.0, 6.0, 1e300], "on": [True, False, True]}))
    assert band["upper"][0] > 18 and abs(band.loc[1]).max() < 4 and np.isfinite(band.loc[2]).all()
    assert np.diff(model.effect("a", at=[2, 6]).eval("upper - lower")) > 5


@pytest.mark.parametrize("seed", [2, 3])
def test_a_drift_is_no_cycle(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"day": pd.date_range("2019-03-01", periods=600)})
    y = 0.4 * rng.normal(size=600).cumsum() + rng.normal(size=600)
    assert "cycle" not in str(ModalAdditiveRegressor().fit(X, y).summary())


def test_weak_effects_add_up_and_are_not_findings(tmp_path):
    X, rng = normal(400, [f"x{j}" for j in range(25)])
    y = 2 * X["x0"] + 0.12 * X.iloc[:, 1:18].sum(axis=1) + rng.normal(size=400)
    ModalAdditiveRegressor().fit(X, y).save(tmp_path / "weak")
    model = load(tmp_path / "weak")
    assert len(model.groups_) < 6 and "x24" in model.pooled_ and "No effect" not in str(model.summary())
    for by in ("group", "term", "column"):
        parts = model.contributions(X, by)
        assert parts.columns[-1] == ("x24" if by == "column" else "weak effects") and parts.iloc[:, -1].any()
        assert_allclose(model.intercept_ + parts.sum(axis=1), model.predict(X), atol=1e-8)


def test_a_copy_of_a_column_that_only_interacts_is_not_needed():
    X, rng = normal(500, "abc")
    X["copy"] = (3 * X["a"]).round(2)
    model = ModalAdditiveRegressor().fit(X, X["a"] * X["b"] + 9 * X["c"] + 0.3 * rng.normal(size=500))
    assert model.not_needed_.to_dict() in ({"copy": "a"}, {"a": "copy"})


def test_whole_weights_are_read_by_the_table_or_refused():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.integers(60, size=9000)})
    y = rng.random(9000) < np.where(X["dose"] > 52, 0.03, 0.0)
    cells = X.assign(y=y).value_counts().reset_index()
    tabulated = ModalAdditiveRegressor().fit(cells[["dose"]], cells["y"], cells["count"])
    assert_allclose(tabulated.predict(X), ModalAdditiveRegressor().fit(X, y).predict(X))
    with pytest.raises(ValueError, match="weight_kind='counts' or"):
        ModalAdditiveRegressor().fit(X, y, rng.integers(50, 200, 9000))


def test_new_rows_are_judged_as_the_fitted_ones_were(tmp_path):
    X, rng = normal(600, "ab")
    y = np.sin(2 * X["a"]) + np.exp(X["b"] / 3) * (0.2 * rng.normal(size=600) + 3 * (X.index % 12 == 0))
    model = ModalAdditiveRegressor().fit(X, y)
    model.save(tmp_path / "model")
    scored = load(tmp_path / "model").score_outliers(X, y)
    assert scored["outlier"][::12].all() and np.mean(scored["outlier"] == X.index.isin(model.outliers_.index)) > 0.99
    assert np.mean(abs(scored["weight"] - model.weights_)) < 0.03
    counts = ModalAdditiveRegressor(family="count").fit(X, rng.poisson(3, 600))
    assert counts.score_outliers(X[:2], [4, 40])["outlier"].tolist() == [False, True]


@pytest.mark.parametrize("code", [999, 99, -9])
def test_stray_codes_in_a_count_are_set_aside(code):
    X, rng = normal(600, "a")
    mean = np.exp(0.3 + 0.6 * X["a"])
    y = np.where(X.index % 50, rng.poisson(mean), code)
    model = ModalAdditiveRegressor().fit(X, y)
    assert model.family_ == "count" and sorted(model.outliers_.index) == list(X.index[::50])
    assert_allclose(model.predict(X).mean(), mean.mean(), rtol=0.08)
    scored = model.score_outliers(X[:3], [1, code, -1])
    assert scored["outlier"].tolist() == [False, True, True] and scored["weight"].tolist() == [1, 0, 0]


def test_large_counts_are_kept_if_explained_or_if_the_family_is_named():
    X, rng = normal(600, "a")
    X["festival"] = X.index % 40 == 0
    y = rng.poisson(np.where(X["festival"], 300, 1))
    assert not ModalAdditiveRegressor().fit(X, y).n_outliers_
    assert not ModalAdditiveRegressor().fit(X, rng.negative_binomial(0.2, 0.1, 600)).n_outliers_
    with pytest.warns(DataWarning, match="will influence the mean"):
        assert ModalAdditiveRegressor(family="count").fit(X[["a"]], y).predict(X[["a"]]).mean() > 8


@pytest.mark.parametrize("typical", [3, 3.6])
def test_rounding_an_amount_does_not_change_its_law(typical):
    X, rng = normal(700, "ab")
    y = (rng.random(700) < expit(0.8 + X["b"])) * np.exp(typical + 0.8 * X["a"] + 1.2 * rng.normal(size=700))
    cents, dollars = (ModalAdditiveRegressor().fit(X, y.round(digits)) for digits in (2, 0))
    assert cents.family_ == dollars.family_ == "log"


def test_gross_errors_do_not_bring_advice_to_fit_their_mean():
    X, rng = normal(500, "a")
    y = (50 + 5 * X["a"] + rng.normal(size=500)) * np.where(X.index % 25, 1, 10)
    assert "squared" not in str(ModalAdditiveRegressor().fit(X, y).summary())


def test_a_percentage_stays_below_a_hundred():
    X, rng = normal(500, "ab")
    model = ModalAdditiveRegressor().fit(X, 100 * expit(1.5 + X.sum(axis=1) + 0.5 * rng.normal(size=500)))
    assert model.predict_interval(X)["upper"].max() == 100


def test_a_drift_with_little_noise_is_no_changing_cycle():
    rng = np.random.default_rng(12)
    X = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=730)})
    y = 0.3 * rng.normal(size=730).cumsum() + 0.2 * rng.normal(size=730)
    assert "cycle" not in str(ModalAdditiveRegressor().fit(X, y).summary())


@pytest.mark.parametrize("seed", range(4))
def test_a_column_that_separates_sixteen_rows_is_found(seed):
    X, _ = normal(16, "abc", seed)
    assert ModalAdditiveRegressor().fit(X, X["a"] > X["a"].median()).terms_ == [("a",)]


def test_a_column_that_only_interacts_has_no_main_effect():
    X, rng = normal(800, "ab")
    X["plan"] = rng.choice([-2, 0, 2], 800)
    y = X["a"] * X["plan"] + X["b"] + 0.3 * rng.normal(size=800)
    X = X.astype({"plan": str}).assign(b=X["b"].where(X.index % 20 > 0))
    model = ModalAdditiveRegressor().fit(X, y)
    band = model.effect("a", at=X[["a"]])
    assert np.mean(band["lower"] * band["upper"] > 0) < 0.1
    joint, own = plots.plot_terms(model, X)
    (gap,) = (line for line in own.lines if line.get_marker() == "D")
    assert joint.get_title("left") == "with both main effects"
    assert np.interp(X["b"].max(), own.get_xlim(), [0, 1]) < gap.get_xdata()[0] - 0.05
    plt.close("all")


def test_a_dates_parts_count_towards_the_size_of_a_term():
    rules = Rules((0, 1, 2), largest_term=2, column=(0, 1, 0))
    assert rules.allow([(0, 2), (1, 2)]) and not rules.allow([(0, 1, 2)])
