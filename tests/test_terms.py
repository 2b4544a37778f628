"""The regressor on tables as they come, its terms, and the outcome's distribution."""

import datetime
from functools import cache

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from common import COLUMNS, ROOT, cohort, rmse
from numpy.testing import assert_allclose

from mam_longitudinal import DataWarning, ModalAdditiveRegressor, ModalTrajectoryModel, load, plots


def uniform(rows, names, low=0):
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.uniform(low, 1, (rows, len(names))), columns=list(names)), rng


@cache
def messy(branches=False):
    X, rng = uniform(700, "abz")
    X["day"] = pd.Timestamp("2023-01-01", tz="Asia/Tokyo") + pd.to_timedelta(rng.integers(300, size=700), "D")
    X["size"] = pd.Categorical.from_codes(rng.integers(4, size=700), ["S", "M", "L", "XL"], ordered=True)
    X["kind"] = rng.choice(np.array(["$x^$", "_y", None]), 700)
    X["shop"] = (shop := rng.integers(3 if branches else 60, size=700)).astype(str)
    f = 3 * X["a"] * X["b"] + (X["day"].dt.day_of_week > 4) + X["size"].cat.codes / 3 + X["kind"].isna() + np.sin(shop)
    f += 6 * branches * (rng.random(700) < X["z"])
    X.loc[::10, "a"] = np.nan
    y = f + 0.2 * rng.normal(size=700) if branches else np.exp((f + 0.2 * rng.normal(size=700)) / 2)
    return ModalAdditiveRegressor(family="gaussian" if branches else "auto").fit(X, y), X, y


@pytest.mark.parametrize("branches", [False, True])
def test_a_messy_table_adds_up_saves_and_plots(branches, tmp_path):
    model, X, y = messy(branches)
    assert (model.n_branches_, model.family_) == ((2, "gaussian") if branches else (1, "log"))
    assert ("a", "b") in model.terms_
    assert "a weekly cycle" in (text := str(model.summary())) and "a 70" in text
    totals = [model.contributions(X, by) for by in ("group", "term", "column")]
    for table in totals:
        assert_allclose(table.mean(), 0, atol=1e-6)
        assert_allclose(
            table.sum(axis=1) + model.intercept_,
            (model.predict(X) if branches else np.log(model.predict(X))),
            atol=1e-6 if branches else 0.1,
        )
    for term in set(model.terms_) - {("z",)}:  # which only moves the shares
        assert (model.effect(term).eval("lower <= effect <= upper")).all()
    model.save(tmp_path / "model")
    for ask in (
        lambda m: m.predict_interval(X),
        lambda m: m.contributions(X, "term"),
        lambda m: m.modes(X),
        lambda m: m.effect("day"),
    ):
        pd.testing.assert_frame_equal(ask(load(tmp_path / "model")), ask(model))
    assert_allclose(model.predict(X.iloc[[3]]), model.predict(X)[3])
    drawn = [
        plots.plot_terms(model, X)[0],
        plots.plot_importance(model, "column"),
        plots.plot_waterfall(model, X.iloc[[0]]),
    ]
    drawn += [
        plots.plot_modes(model, X, y, "kind"),
        *(plots.plot_group(model, group, X, y)[0] for group in model.groups_),
    ]
    for ax in drawn:
        ax.figure.canvas.draw()
    plt.close("all")


def test_an_effect_at_rows_is_their_contribution():
    model, X, _ = messy()
    for term, name in zip(model.terms_, model.term_importance_.index, strict=True):
        assert_allclose(model.effect(term, at=X)["effect"], model.contributions(X, "term")[name], atol=1e-9)


def test_what_is_unknown_at_predict():
    model, X, _ = messy()
    assert rmse(model.predict(X.assign(z=None)), model.predict(X)) < 0.01
    with pytest.warns(DataWarning, match="'b' had no gaps"):
        assert abs(model.contributions(X.assign(b=np.nan), "term")["b"]).max() < 0.03
    with pytest.warns(DataWarning, match="'shop' has levels not seen"):
        new, known = (
            np.log(model.predict_interval(rows)).diff(axis=1)["upper"].mean() for rows in (X.assign(shop="new"), X)
        )
    assert new > 2 * known
    with pytest.raises(ValueError, match="'day' held a date"):
        model.predict(X.assign(day="2023-05-01"))


def test_a_gap_that_means_something():
    X, rng = uniform(600, "ab")
    f = np.where(gone := rng.random(600) < 0.2, 3, np.sin(6 * X["a"])) + X["b"]
    X.loc[gone, "a"] = np.nan
    assert rmse(ModalAdditiveRegressor().fit(X, f + 0.2 * rng.normal(size=600)).predict(X) - f, 0) < 0.08


def test_a_dates_cycles_carry_on():
    day, rng = pd.Series(pd.date_range("2021-01-01", periods=1100)), np.random.default_rng(1)
    f = day.index / 1000 + np.sin(2 * np.pi * day.dt.day_of_year / 365) + (day.dt.day_of_week > 4)
    model = ModalAdditiveRegressor().fit(day[:1000].to_frame("day"), (f + 0.2 * rng.normal(size=1100))[:1000])
    assert rmse(model.predict(day[1000:].to_frame("day")), f[1000:]) < 0.2
    assert model.terms_ == model.groups_ == [("day",)]
    week = model.effect("day: weekday").set_index("day: weekday")["effect"]
    assert_allclose(week[["Sat", "Sun"]] - week["Wed"], 1, atol=0.1)
    parts = [model.effect(f"day: {part}", at=day[:9])["effect"] for part in ("trend", "day of year", "weekday")]
    assert_allclose(sum(parts), model.effect("day", at=day[:9])["effect"], atol=1e-6)


def test_cycles_join_up():
    X, rng = uniform(300, "h")
    y, ends = np.cos(2 * np.pi * X["h"] - 1) + 0.2 * rng.normal(size=300), pd.DataFrame({"h": [0.0, 24, 48]})
    hours = ModalAdditiveRegressor(cyclic={"h": 24}).fit(24 * X, y)
    clock = ModalAdditiveRegressor().fit(X.map(lambda h: datetime.time(int(24 * h), int(1440 * h % 60))), y)
    assert np.ptp(hours.predict(ends)) < 1e-6
    assert_allclose(
        [*hours.predict(ends), *clock.predict(pd.DataFrame({"h": [datetime.time(0)]}))], np.cos(1), atol=0.1
    )


def test_two_thousand_levels_and_an_identifier():
    X, rng = uniform(20_000, "a")
    X = X.assign(shop=(shop := rng.integers(2000, size=20_000)).astype(str), row=X.index.astype(str))
    f = rng.normal(size=2000)[shop] + np.sin(6 * X["a"])
    with pytest.warns(DataWarning, match="'row'.*identifier"):
        model = ModalAdditiveRegressor().fit(X, f + 0.5 * rng.normal(size=20_000))
    assert model.groups_ == [("a",), ("shop",)]
    assert rmse(model.predict(X), f) < 0.2


def test_a_chain_of_pairs_and_a_true_triple():
    X, rng = uniform(800, "abcdef", -1)
    y = (
        np.sin(2.5 * X["a"]) * X["b"]
        + np.sin(2.5 * X["b"]) * X["c"]
        + 3 * X["d"] * X["e"] * X["f"]
        + 0.2 * rng.normal(size=800)
    )
    model, limited = (ModalAdditiveRegressor(max_term_size=size).fit(X, y) for size in (None, 2))
    assert [term for term in model.terms_ if term[1:]] == [("a", "b"), ("b", "c"), ("d", "e", "f")]
    assert model.groups_ == [("a", "b", "c"), ("d", "e", "f")]
    assert max(map(len, limited.terms_)) == 2 < max(map(len, limited.groups_))


def test_forced_and_monotone_columns():
    X, rng = uniform(300, "abc")
    y = -2 * X["a"] + 0.4 * np.sin(14 * X["a"]) + 2 * X["a"] * X["b"] + 0.2 * rng.normal(size=300)
    model = ModalAdditiveRegressor(force="c", monotone={"a": "decreasing"}).fit(X, y)
    assert model.groups_ == [("a", "b"), ("c",)]
    for row in range(10):
        assert np.diff(model.predict(X.iloc[[row] * 3000].assign(a=np.linspace(0, 1, 3000)))).max() <= 1e-12
    assert model.effect("c").eval("upper - lower").max() > 0.08


@pytest.mark.parametrize("loss", ["modal", "squared"])
def test_each_tail_follows_the_row(loss):
    X, rng = uniform(4000, "a")
    y, new = (
        9
        + np.where(
            (e := rng.normal(size=(2, 4000))) > 0, np.exp(2 * X["a"].to_numpy() - 1), np.exp(1 - 2 * X["a"].to_numpy())
        )
        * e
    )
    band = ModalAdditiveRegressor(loss=loss).fit(X, y).predict_quantiles(X, [0.05, 0.95])
    outside = pd.DataFrame({"below": new < band[0.05], "above": new > band[0.95]}).groupby(X["a"] // 0.334).mean()
    assert_allclose(outside, 0.05, atol=0.03)


def test_three_branches():
    X, rng = uniform(900, "a")
    y = X["a"] + 3 * rng.choice(3, 900, p=[0.25, 0.3, 0.45]) + 0.3 * rng.normal(size=900)
    modes = ModalAdditiveRegressor().fit(X, y).modes(pd.DataFrame({"a": [0.5]}))
    assert_allclose(modes, [[6.5, 0.45], [3.5, 0.3], [0.5, 0.25]], atol=0.08)


def test_no_level_is_dropped_from_a_groups_plot():
    X, rng = uniform(500, "ab")
    X["c"] = rng.choice(list("12345678"), 500)
    model = ModalAdditiveRegressor(groups=[("a", "b", "c")]).fit(
        X, y := X["a"] * X["c"].astype(int) + rng.normal(size=500)
    )
    assert len(plots.plot_group(model, "c", X, y)) == 8
    plt.close("all")


def test_two_covariates_each_change_the_course_and_one_has_gaps():
    visits, rng = cohort(200, rank=1), np.random.default_rng(0)
    visits[["a", "b"]] = rng.uniform(-2, 2, (201, 2))[visits["id"]]
    visits["y"] += 2 * visits["time"] * visits["a"] + np.sin(6 * visits["time"]) * visits["b"]
    visits.loc[visits["id"] % 10 == 0, "b"] = np.nan
    model = ModalTrajectoryModel(**COLUMNS, covariates=["a", "b"]).fit(visits)
    assert [term for term in model.terms_ if term[1:]] == [("time", "a"), ("time", "b")]
    assert "Changes the course: a, b." in str(model.summary()) and "20 in b" in str(model.summary())
    terms = model.contributions(visits, by="term")
    assert_allclose(terms.sum(axis=1), model.contributions(visits).sum(axis=1), atol=1e-9)
    assert rmse(terms["time × a"], 2 * (visits["time"] - 0.5) * (visits["a"] - visits["a"].mean())) < 0.12


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cyclic": {"kind": 7}}, "cyclic is for numbers"),
        ({"cyclic": ["a"]}, "cyclic maps"),
        ({"monotone": {"kind": "increasing"}}, "monotone is for numbers"),
        ({"monotone": {"a": "up"}}, "monotone maps"),
        ({"force": "aa"}, "Did you mean 'a'"),
        ({"family": "poisson"}, "family must be"),
        ({"family": "count"}, "is not a count"),
        ({"family": "binary"}, "has a value other than"),
        ({"family": "count", "search": "stepwise"}, "for a continuous outcome"),
        ({"exposure": "b"}, "exposure is for counts"),
        ({"family": "count", "exposure": "bb"}, "Did you mean 'b'"),
        ({"cyclic": {"day": 365}}, "holds dates.*'year'"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        ModalAdditiveRegressor(**options).fit(*messy()[1:])


def test_each_group_of_a_first_format_file_is_a_term():
    model = load(ROOT / "tests/saved/v1/regressor.mam")
    effect = model.effect(model.groups_[0])
    assert model.terms_ == model.groups_ and model.family == "gaussian"
    assert (effect["lower"] < effect["upper"]).all() and effect["effect"].std() > 0


@pytest.mark.parametrize("branches", [False, True])
def test_released_files_of_messy_tables(branches):
    """`messy(branches)` saved, with what it said about the first rows."""
    path, X = ROOT / f"tests/saved/v2_tables/{'branches' if branches else 'labels'}.mam", messy(branches)[1][:12]
    model = load(path)
    said = np.c_[model.predict(X), model.predict_interval(X), model.contributions(X, "term")]
    assert_allclose(said, np.loadtxt(path.with_suffix(".txt")), rtol=1e-6, atol=1e-7)
