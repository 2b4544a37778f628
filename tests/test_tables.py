"""Odd tables, for the modal regressor."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from common import rmse
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV

from mam_longitudinal import DataWarning, ModalAdditiveRegressor, modal_scorer

GROUPS = [("a", "b"), ("c",)]


def table(seed=0, rows=300, noise=0.3):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-2, 2, (rows, 3)), columns=list("abc"))
    mode = (X["a"] * X["b"] + np.sin(2 * X["c"])).to_numpy()
    return X, mode + rng.normal(0, noise, rows), mode


def fit(X, y, sample_weight=None, **arguments):
    return ModalAdditiveRegressor(**arguments).fit(X, y, sample_weight)


@pytest.fixture(scope="module")
def clean():
    return fit(*table()[:2])


@pytest.mark.parametrize("seed", range(3))
def test_useless_columns_are_in_no_group(seed):
    X, y, mode = table(seed)
    X[["n1", "n2", "n3"]] = np.random.default_rng(seed + 9).normal(size=(len(X), 3))
    model = fit(X := X.assign(constant=5, copy=X["a"], label="same"), y)
    assert model.groups_ == GROUPS
    assert rmse(model.predict(X), mode) < 0.12


def test_nearly_collinear_columns():
    X, y, mode = table()
    X["twin"] = X["c"] + np.random.default_rng(1).normal(0, 1e-3, len(X))
    model = fit(X, y)
    assert model.groups_ in (GROUPS, [("a", "b"), ("twin",)])
    assert rmse(model.predict(X), mode) < 0.12


def test_an_unrelated_outcome_gets_its_mode():
    X, y = table(rows=2000)[0], np.random.default_rng(5).gamma(2, size=2000)  # mode 1, median 1.68, mean 2
    model = fit(X, y)
    assert model.groups_ == []
    assert_allclose(model.predict(X), 1, atol=0.3)
    assert model.contributions(X).shape == (2000, 0)
    assert "No effect was found for any column" in str(model.summary())


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_categories(dtype):
    X, y, mode = table()
    rng = np.random.default_rng(1)
    X["town"], X["flag"] = (
        pd.Series(rng.choice(list("pqr"), len(X), p=[0.6, 0.3, 0.1]), dtype=dtype),
        rng.random(len(X)) < 0.5,
    )
    effect = X["town"].astype(object).map({"p": 0, "q": 3, "r": -2}).to_numpy(float) + 2 * X["flag"].to_numpy()
    model = fit(X, y + effect)
    assert model.groups_ == [*GROUPS, ("town",), ("flag",)]
    assert rmse(model.predict(X), mode + effect) < 0.13
    with pytest.warns(DataWarning, match="'town' has levels not seen"):
        assert_allclose(model.contributions(X.assign(town="new"))["town"], 0, atol=1e-6)


def test_a_rare_level_with_a_large_effect_is_not_written_off():
    X, y, mode = table()
    rare = np.arange(len(X)) % 25 == 0
    assert rmse(fit(X.assign(rare=rare), y + 30 * rare).predict(X.assign(rare=rare)), mode + 30 * rare) < 0.2


def test_binary_columns_and_no_noise():
    X = np.random.default_rng(0).integers(2, size=(400, 3))
    y = (X[:, 0] ^ X[:, 1]).astype(float)
    model = fit(X, y)
    assert model.groups_ == [(0, 1)]
    assert_allclose(model.predict(X), y, atol=0.01)


@pytest.mark.parametrize(("rows", "columns"), [(20, 3), (25, 60)])
def test_few_rows(rows, columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    model = fit(X, 3 * X[:, 1] + rng.normal(0, 0.3, rows))
    assert model.groups_ == [(1,)]
    assert rmse(model.predict(X), 3 * X[:, 1]) < 0.4


@pytest.mark.parametrize("seed", range(8))
def test_a_small_clean_table_has_no_outliers(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"size": rng.uniform(20, 200, 60), "town": rng.choice(list("abc"), 60)})
    model = fit(X, 30 * X["size"] + 900 * (X["town"] == "b") + rng.normal(0, 99, 60))
    assert model.groups_ == [("size",), ("town",)]
    assert len(model.outliers_) <= 1


def test_no_noise():
    X, y, _ = table(noise=0)
    model = fit(X, y)
    assert model.groups_ == GROUPS
    assert model.bandwidth_ > 0
    assert_allclose(model.predict(X), y, atol=0.03)


def test_tied_outcomes():
    X, y, _ = table()
    assert_allclose(fit(X, np.where(np.arange(len(y)) % 3, 7.0, y)).predict(X), 7, atol=0.02)
    assert_allclose(fit(X, np.full(len(y), 0.1)).predict(X), 0.1)
    hinge = np.maximum(X["a"] - 0.5, 0)
    assert rmse(fit(X, hinge).predict(X), hinge) < 0.03


@pytest.mark.parametrize("seed", range(4))
def test_units_and_row_order_do_not_matter(clean, seed):
    X, y, _ = table()
    rng = np.random.default_rng(seed)
    factor, order = 10.0 ** rng.uniform(-9, 9, 4), rng.permutation(len(y))
    moved = (X + rng.uniform(-1e3, 1e3, 3)) * factor[:3]
    model = fit(moved.iloc[order], (y[order] + 1e3) * factor[3])
    assert model.groups_ == GROUPS
    assert_allclose(model.predict(moved) / factor[3] - 1e3, clean.predict(X), atol=1e-4)


@pytest.mark.parametrize("where", ["outcome", "predictor"])
def test_one_wild_value(clean, where):
    X, y, _ = table()
    if where == "outcome":
        y[0] = 1e12
    else:
        X.loc[0, "a"] = 1e12
    model = fit(X, y)
    assert model.groups_ == GROUPS
    assert rmse(model.predict(X[1:]), clean.predict(X[1:])) < 0.05
    assert where == "predictor" or list(model.outliers_.index) == [0]


def test_bad_cells_are_named(clean):
    X, y, _ = table()
    with pytest.raises(ValueError, match="'y' is missing \\(NaN\\) in 2 rows \\(rows 3, 8\\)"):
        fit(X, np.where(X.index.isin([3, 8]), np.nan, y))
    with pytest.raises(ValueError, match="'b' should be numeric but has text \\('n.d.'\\) in 1 row"):
        fit(X.assign(b=X["b"].astype(object).where(X.index != 3, "n.d.")), y)
    with pytest.raises(ValueError, match="'y' has an infinity"):
        fit(X, np.r_[np.inf, y[1:]])
    for changed in (X[["b", "a", "c"]], X[["a", "b"]]):
        with pytest.raises(ValueError, match="feature names should match"):
            clean.predict(changed)


def test_far_rows_count_as_the_edge(clean):
    X = table()[0]
    assert_allclose(clean.predict(X.assign(a=1e9, c=-1e300)), clean.predict(X.assign(a=X["a"].max(), c=X["c"].min())))


def test_limits():
    with pytest.raises(ValueError, match="12 columns would fit 4,213,597 structures"):
        fit(np.ones((9, 12)), np.ones(9), search="exhaustive")
    with pytest.raises(ValueError, match="1001 columns"):
        fit(np.ones((9, 1001)), np.ones(9))
    with pytest.raises(ValueError, match="'id' has 600 levels"):
        fit(pd.DataFrame({"id": np.arange(600).astype(str)}), np.ones(600), search="stepwise")


def test_whole_weights_are_repeated_rows():
    X, y, _ = table(rows=150)
    weight = np.random.default_rng(1).integers(4, size=150)
    weighted, rows = fit(X, y, weight), np.repeat(range(150), weight)
    assert_allclose(weighted.predict(X), fit(X.iloc[rows], y[rows]).predict(X))
    assert_allclose(weighted.predict(X), fit(X, y, weight * 1e-3).predict(X), atol=1e-5)


def test_copies_of_a_continuous_row_count_once():
    X, y, _ = table(rows=120)
    rows = np.r_[np.arange(120), np.full(11, 5)]
    pasted = fit(X.iloc[rows], y[rows])
    assert_allclose(pasted.predict_interval(X), fit(X, y).predict_interval(X))
    assert pasted.n_duplicates_ == 11
    assert "count once: 11 left out" in str(pasted.summary())


def test_structure_on_request():
    X, y, mode = table()
    assert max(map(len, fit(X, y, max_group_size=1).groups_)) == 1
    assert not any({"a", "b"} <= set(group) for group in fit(X, y, apart=[("a", "b")]).groups_)
    assert fit(X, y, together=[("b", "c")]).groups_ == [("a", "b", "c")]
    given = fit(X, y, groups=[("b", "a"), "c"])
    assert given.groups_ == GROUPS
    assert rmse(given.predict(X), mode) < 0.12
    for arguments, message in [
        ({"groups": [("a", "b"), ("b", "c")]}, "cannot overlap"),
        ({"together": [("a", "b")], "max_group_size": 1}, "forbids"),
        ({"together": [("a", "b")], "apart": [("a", "b")]}, "forbids"),
        ({"apart": ["a", "b"]}, "lists of two or more"),
        ({"groups": [("A",)]}, "Did you mean 'a'"),
        ({"activation": "relu"}, "search='stepwise'"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit(X, y, **arguments)


@pytest.mark.parametrize("search", ["evidence", "stepwise", "exhaustive"])
@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov", "logistic", "cauchy"])
def test_every_kernel_and_search_resists_outliers(search, kernel):
    X, y, mode = table()
    y[::10] += 15
    model = fit(X, y, search=search, kernel=kernel)
    assert model.groups_ == GROUPS
    assert rmse(model.predict(X), mode) < 0.25
    assert set(range(0, 300, 10)) <= set(model.outliers_.index)
    assert len(model.outliers_) < 36
    assert model.importance_["split_cost"].iloc[0] > 0


@pytest.mark.parametrize("search", ["evidence", "stepwise"])
def test_squared_loss_gives_the_mean(search):
    X, y, mode = table()
    y[::10] += 5
    assert np.mean(fit(X, y, loss="squared", search=search).predict(X) - mode) == pytest.approx(0.5, abs=0.1)


def test_prices():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": rng.lognormal(0, 0.7, 1500), "grade": rng.choice(["low", "mid", "top"], 1500)})
    price = 1000 * X["size"] ** 1.7 * X["grade"].map({"low": 0.6, "mid": 1, "top": 1.8})
    model = fit(X[:1000], (y := price * rng.lognormal(0, 0.1, 1500))[:1000])
    band, dear = model.predict_interval(X[1000:], 0.9), price[1000:] > price.quantile(0.8)
    assert np.median(abs(model.predict(X[1000:]) / price[1000:] - 1)[dear]) < 0.05
    assert y[1000:].between(band["lower"], band["upper"])[dear].mean() > 0.8


def test_more_rows_than_the_search_uses():
    X, y, mode = table(rows=14_000)
    X["faint"] = np.random.default_rng(1).normal(size=len(y))
    model = fit(X, y + 0.015 * X["faint"])
    assert model.groups_ == [*GROUPS, ("faint",)]
    assert rmse(model.predict(X), mode + 0.015 * X["faint"]) < 0.02


def test_polars_pickling_and_untouched_input(clean):
    X, y, _ = table()
    frame = pl.DataFrame({name: column.to_numpy() for name, column in X.items()})
    assert (pickle.loads(pickle.dumps(fit(frame, pl.Series(y)))).predict(frame) == clean.predict(X)).all()
    fit(X, y)
    assert X.equals(table()[0])
    assert (y == table()[1]).all()


def test_the_scorer_prefers_the_true_structure_despite_outliers():
    X, y, _ = table()
    y[::7] += 1e4
    search = GridSearchCV(ModalAdditiveRegressor(), {"max_group_size": [1, 2]}, scoring=modal_scorer, cv=2, refit=False)
    assert search.fit(X, y).best_params_ == {"max_group_size": 2}


def test_a_fit_that_has_not_converged_says_so():
    with pytest.warns(ConvergenceWarning):
        assert not fit(*table()[:2], max_iter=1).converged_


def test_a_common_far_value_is_not_fenced_off():
    dose = np.tile([1.0, 10, 100, 1000], 60)[:, None]
    model = fit(dose, np.log10(dose[:, 0]) + np.random.default_rng(0).normal(0, 0.2, 240))
    assert_allclose(model.predict(dose[:4]), [0, 1, 2, 3], atol=0.1)


def test_one_wild_value_in_a_binary_column():
    flag = np.tile([0.0, 1], 100)
    model = fit(np.r_[1e12, flag[1:]][:, None], 3 * flag + np.random.default_rng(0).normal(0, 0.2, 200))
    assert_allclose(model.predict([[0], [1]]), [0, 3], atol=0.1)


def test_large_whole_weights_invent_no_structure():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.integers(20, 70, 300), "sex": rng.choice(["f", "m"], 300)})
    assert fit(X, rng.normal(size=300), rng.integers(50, 150, 300)).groups_ == []


def test_a_rounded_outcome_in_two_groups_counts_every_row():
    sex = np.repeat(["f", "m"], 170)
    y = np.round(np.random.default_rng(0).normal(197 + 7 * (sex == "m"), 13))
    model = ModalAdditiveRegressor(loss="squared").fit(pd.DataFrame({"sex": sex}), y)
    assert_allclose(model.predict(pd.DataFrame({"sex": ["f", "m"]})), [y[:170].mean(), y[170:].mean()], atol=0.5)
