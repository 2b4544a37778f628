"""Forecasts, in every trajectory model and family."""

from copy import copy
from functools import cache, partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from common import ROOT, no_figure, rmse
from numpy.testing import assert_allclose
from scipy.special import ndtr

import mam_longitudinal as ml
from mam_longitudinal import DataWarning, SplineMixedModel, jobs, plots
from mam_longitudinal.cli import main
from mam_longitudinal.tables.checks import silenced

KEYS = ("id", "month", "y")
MODELS = {
    "spline": partial(SplineMixedModel, *KEYS, covariates="arm"),
    "clusters": partial(SplineMixedModel, *KEYS, covariates="arm", cluster="site", adjust="age"),
    "low rank": partial(ml.LowRankMixedModel, *KEYS, covariates="arm"),
    "modal": partial(ml.ModalTrajectoryModel, *KEYS, covariates=["arm", "age"]),
    "soft impute": partial(ml.SoftLongitudinalImpute, *KEYS, covariates="arm"),
    "on a grid": partial(ml.SoftLongitudinalImpute, *KEYS, covariates="arm", n_grid=13),
}
EVERY = pytest.mark.parametrize("name", MODELS)
FAMILIES = pytest.mark.parametrize("family", ["gaussian", "log", "power", "count", "binary"])


@cache
def cohort(family="gaussian"):
    """Straight lines for 18 months, of which the models see 12. One arm rises twice as fast."""
    rng, who = np.random.default_rng(0), np.repeat(np.arange(120), 10)
    table = pd.DataFrame(
        {"id": who, "month": np.tile(np.arange(0, 19, 2.0), 120), "arm": who % 2 == 1, "site": who % 7}
    )
    slope = 0.04 * (1 + table["arm"]) + rng.normal(0, 0.02, 120)[who]
    table["age"], table["f"] = rng.normal(50, 5, 120)[who], rng.normal(0, 0.4, 120)[who] + slope * table["month"]
    z = table["f"] + 0.1 * rng.normal(size=1200)
    recorded = {"gaussian": z, "log": np.exp(z), "power": (z + 3) ** 2, "count": rng.poisson(3 * np.exp(z))}
    return table.assign(y=recorded.get(family, rng.random(1200) < ndtr(z - 1)))


@cache
def fitted(name="spline", family="gaussian"):
    with silenced():
        return MODELS[name](family=family).fit(cohort(family).query("month <= 12"))


def one_subject(months, family="gaussian"):
    return cohort(family).iloc[[10] * len(months)].assign(month=months)


@EVERY
def test_a_forecast_follows_the_lines_and_its_band_holds(name):
    model, later = fitted(name), cohort().query("month == 18")
    with pytest.warns(DataWarning, match="outside the fitted range"):
        held = copy(model).set_params(extrapolate=False).predict(later)
    assert_allclose(held, model.predict(later.assign(month=12)))
    assert rmse(model.predict(later), later["f"]) < 0.45 * rmse(held, later["f"])
    assert later["y"].between(*model.predict_interval(later).to_numpy().T).mean() > 0.93
    rises = (model.predict(later) - held).reshape(-1, 2).mean(axis=0)
    assert_allclose(rises, [0.24, 0.48], atol=0.1)


@EVERY
def test_nothing_changes_inside_and_the_join_is_smooth(name):
    model, rows = fitted(name), one_subject([-3, -1e-4, 0, 5, 12, 12.0001, 15])
    assert_allclose(model.predict_interval(rows)[2:5], model.predict_interval(rows[2:5]), atol=1e-9)
    assert_allclose(model.predict_rate(rows)[[1, 5]], model.predict_rate(rows)[[2, 4]], atol=2e-3)
    assert_allclose(model.mean_curve([-1e-4, 12.0001]), model.mean_curve([0, 12]), atol=1e-4)
    assert model.predict(rows)[0] < model.predict(rows)[2]
    assert_allclose(model.predict(rows[-1:]), model.predict(rows)[-1])


@FAMILIES
def test_every_family_stays_finite_and_its_band_widens(family):
    model, rows = fitted("spline", family), one_subject([12, 14, 18, 30, 100, 1e9], family)
    with pytest.warns(DataWarning, match="after 18, which is as far as forecasts could be back-tested"):
        predicted, band = model.predict(rows), model.predict_interval(rows, kind="curve")
        mean, around = model.mean_curve(rows["month"])["y"], model.mean_interval(rows["month"])
    for values in (predicted, mean):
        assert np.all(np.diff(values) > 0) and values.max() < 60 * values.min()
    assert np.all(np.diff((band["upper"] - band["lower"])[:4]) > 0) and np.isfinite(band).all(axis=None)
    assert mean.between(around["lower"], around["upper"]).all() and np.all(np.diff(around["upper"]) >= 0)
    later = cohort(family).query("month == 16")
    assert_allclose(model.predict(later).mean(), later["y"].mean(), rtol=0.15)


def test_the_population_is_forecast_as_a_stranger_is():
    model = SplineMixedModel(*KEYS, family="log", smoothing=1e-3).fit(cohort("log").query("month <= 12"))
    with pytest.warns(DataWarning, match="No visits are known"):
        stranger = model.predict(pd.DataFrame({"id": -1, "month": [-4, 13, 18]}))
    assert_allclose(model.mean_curve([-4, 13, 18])["y"], stranger, rtol=1e-4)
    assert_allclose(model.centiles([0.5], [-4, 13, 18])[0.5], stranger, rtol=0.01)


@EVERY
def test_a_history_beyond_the_range_counts_at_its_own_times(name):
    model, last = fitted(name), cohort().query("month == 18")
    before, after = (model.predict(last, cohort().query(f"month <= {month}")) for month in (12, 16))
    assert_allclose(before, model.predict(last), atol=1e-3)
    assert rmse(after, last["f"]) < 0.9 * rmse(before, last["f"])
    assert abs(model.residuals(cohort()).query("month > 12")["residual"].mean()) < 0.03


@pytest.mark.parametrize("name", ["spline", "clusters"])
@pytest.mark.slow
def test_draws_agree_with_the_band(name):
    model, rows = fitted(name), one_subject([18])
    draws, (lower, upper) = model.simulate(rows, 150, kind="curve"), model.predict_interval(rows, kind="curve").iloc[0]
    assert_allclose(draws.std(), (upper - lower) / 3.92, rtol=0.2)
    assert_allclose(draws.mean(), model.predict(rows), atol=draws.std() / 3)


def test_a_crossing_can_be_forecast_and_a_contrast_cannot():
    model = fitted()
    crossing = model.features(over=(0, 18), above=1.0)["crossing"]
    late = crossing[crossing.between(13, 16)]
    assert_allclose(model.predict(pd.DataFrame({"id": late.index, "month": late})), 1.0, atol=0.05)
    with pytest.warns(DataWarning) as caught:
        assert model.contrast("arm", at=18)["estimate"].isna().all()
    assert "There are no visits there" in str(caught[0].message)


def test_several_outcomes_and_a_regression_on_scores():
    table = cohort().assign(z=lambda rows: 5 - 2 * rows["f"] + np.cos(rows.index) / 10)
    past, later = table.query("month <= 12"), table.query("month == 18")
    both = ml.LowRankMixedModel("id", "month", ["y", "z"]).fit(past)
    assert (abs(both.predict(later) - later[["y", "z"]]).mean() < [0.2, 0.35]).all()
    assert both.backtest().index.names == ["outcome", "horizon"]
    with silenced(ml.TuningWarning):
        regression = ml.SoftLongitudinalRegression("id", "month", "z", "y").fit(past)
    assert abs(np.mean(regression.predict(later) - later["z"])) < 0.15


@pytest.mark.parametrize("subjects", [True, False])
def test_a_saved_model_forecasts_alike(subjects, tmp_path):
    fitted().save(tmp_path / "model.mam", subjects=subjects)
    rows, history = cohort().query("month == 16"), cohort().query("month <= 14")
    assert (
        ml.load(tmp_path / "model.mam")
        .predict_interval(rows, history=history)
        .equals(fitted().predict_interval(rows, history=history))
    )


@pytest.mark.parametrize("path", ["v1/spline", "v2/low_rank", "v2/regression", "v2/modal_trajectory"])
def test_an_older_file_keeps_its_held_ends(path):
    model, rows = ml.load(ROOT / f"tests/saved/{path}.mam"), pd.DataFrame({"id": "007", "time": [2, 3], "arm": "b"})
    with pytest.warns(DataWarning, match="outside the fitted range"):
        assert np.array_equal(*model.predict(rows))
    with silenced():
        assert not np.array_equal(*model.set_params(extrapolate=True).predict(rows))


@pytest.mark.parametrize("months", [[0, 12], [0, 6, 12]])
def test_few_times(months):
    model, later = SplineMixedModel(*KEYS).fit(cohort().query("month in @months")), cohort().query("month == 16")
    with silenced():
        assert later["y"].between(*model.predict_interval(later).to_numpy().T).mean() > 0.9
    if len(months) == 2:
        with pytest.raises(ValueError, match="too few times"):
            model.backtest()


def test_the_backtest_is_a_refit():
    table, early = fitted().backtest(), MODELS["spline"]().fit(cohort().query("month <= 6"))
    last, origin = cohort().query("month == 12"), cohort().query("month == 6")
    with silenced():
        errors = [abs(early.predict(last) - last["y"]).mean(), abs(last["y"].to_numpy() - origin["y"]).mean()]
    assert table.index.tolist() == [2, 4, 6] and table["n"].tolist() == [360, 240, 120]
    assert_allclose(table.loc[6, ["mae", "last_value_mae"]], errors)
    assert (table["mae"] < table["last_value_mae"]).all() and table["coverage"].min() > 0.9


def test_holding_out_the_future():
    table, split = cohort(), ml.VisitSplit("id", "month", "future", n_splits=3)
    folds = list(split.split(table))
    assert len(folds) == split.get_n_splits(table) == 3
    assert all(table["month"][train].max() < table["month"][test].min() for train, test in folds)
    assert len(tested := np.concatenate([test for _, test in folds])) == len(set(tested))
    errors = ml.compare([SplineMixedModel(*KEYS)], table, "future", 3).loc["future", "mae"]
    assert errors["SplineMixedModel"] < 0.8 * errors["last value"] < errors["mean curve"]


def test_labels_survive_refits():
    table = cohort("binary").assign(y=lambda rows: np.where(rows["y"], "ill", "well"))
    model = SplineMixedModel(*KEYS, family="binary", event_label="ill")
    coded = ml.compare([SplineMixedModel(*KEYS, family="binary")], cohort("binary"), "future", 1)
    assert ml.compare([model], table, "future", 1).equals(coded)


def test_the_command_line_and_the_fan_with_dates(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(jobs, "figure_bytes", no_figure)
    table = cohort().query("month <= 12 and id < 30")
    table = table.assign(month=pd.Timestamp("2024-01-01") + pd.to_timedelta(30 * table["month"], "D"))
    table.to_csv("in.csv", index=False)
    flags = ["--subject", "id", "--time", "month", "--outcome", "y", "--forecast", "2025-03-01,2025-05-01"]
    assert main(["curves", "in.csv", *flags, "--covariates", "arm", "--subjects"]) == 0
    model, rows = (
        ml.load("results/model.mam"),
        pd.read_csv("results/forecast.csv", dtype={"id": str}, parse_dates=["month"]),
    )
    assert len(rows) == 60 and pd.read_csv("results/backtest.csv")["horizon"].tolist() == [60, 120, 180]
    assert_allclose(rows["predicted"], model.predict(rows))
    until = rows["month"].max()
    for panel, end in [
        (plots.plot_subjects(model, "0", until=until)[0], rows["predicted"][1]),
        (plots.plot_visits(model, until=until), model.mean_curve(until)["y"].item()),
    ]:
        (line,) = (line for line in panel.lines if line.get_label().startswith("forecast"))
        assert_allclose(line.get_ydata()[-1], end, rtol=1e-6)
    plt.close("all")
