"""Odd tables of visits, for every trajectory model."""

import pickle
import tracemalloc
from copy import copy

import numpy as np
import pandas as pd
import polars as pl
import pytest
from common import COLUMNS, cohort, every_mixed_model, every_model, fitted, rmse
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV

from mam_longitudinal import (
    DataWarning,
    SoftLongitudinalImpute,
    SplineMixedModel,
    TuningWarning,
    VisitSplit,
    visits_from_wide,
)
from mam_longitudinal.longitudinal.basis import make_basis

RELABEL = {
    "strings": lambda ids: "p" + (1000 - ids).astype(str),
    "categories": lambda ids: pd.Categorical(ids.astype(str), [str(i) for i in range(99, -1, -1)]),
    "large integers": lambda ids: 2**62 - ids,
}


@every_model
@pytest.mark.parametrize("kind", RELABEL)
def test_ids_row_order_and_index_do_not_matter(model, kind):
    visits = cohort().sample(frac=1, random_state=len(kind))
    odd = visits.assign(id=RELABEL[kind](visits["id"])).set_axis([7] * len(visits))
    fit = model(**COLUMNS).fit(odd)
    assert_allclose(fit.predict(odd), fitted(model).predict(visits), atol=1e-8)
    assert list(fit.scores().index) == list(odd["id"].unique())
    assert list(fit.residuals()["id"]) == list(odd["id"])
    assert fit.predict_interval(odd).index.equals(odd.index)


@every_model
@pytest.mark.parametrize(
    ("clock", "factor", "shift"), [((365.25, 0), 1e9, 0), ((3e7, 1.7e9), 1e-9, 0), ((1, -5), 1, 1e9)]
)
def test_units_do_not_matter(model, clock, factor, shift):
    visits = cohort()
    odd = visits.assign(time=visits["time"] * clock[0] + clock[1], y=visits["y"] * factor + shift)
    fit = model(**COLUMNS).fit(odd)
    assert_allclose((fit.predict(odd) - shift) / factor, fitted(model).predict(visits), atol=1e-3)
    assert_allclose((fit.predict_interval(odd) - shift) / factor, fitted(model).predict_interval(visits), atol=1e-3)
    assert_allclose(fit.predict_rate(odd) * clock[0] / factor, fitted(model).predict_rate(visits), atol=2e-2)


@every_model
@pytest.mark.parametrize(
    "start", [pd.Timedelta(0), pd.Timestamp("2020-01-01"), pd.Timestamp("2020-01-01", tz="Asia/Tokyo")]
)
def test_dates_and_durations(model, start):
    visits = cohort()
    dated = visits.assign(time=start + pd.to_timedelta(visits["time"] * 1000, unit="D"))
    fit = model(**COLUMNS).fit(dated)
    assert_allclose(fit.predict(dated), fitted(model).predict(visits), atol=1e-3)
    assert abs(fit.mean_curve().index[0] - dated["time"].min()) < pd.Timedelta("1ms")
    assert fit.residuals()["time"].equals(dated["time"])
    with pytest.raises(ValueError, match="'time' is a number"):
        fit.predict(visits)


@every_model
def test_a_single_visit_is_kept_and_shrunk(model):
    visits = pd.concat([cohort(), pd.DataFrame({"id": [0], "time": [0.5], "y": [2.5]})])
    fit = model(**COLUMNS, n_basis=12).fit(visits)
    assert fit.n_subjects_ == 61
    assert fit.mean_curve([0.5]).iloc[0, 0] < fit.predict(visits.tail(1))[0] < 2.5


@every_model
def test_no_subject_seen_twice(model):
    with pytest.raises(ValueError, match="two visits.*cannot be learnt"):
        model(**COLUMNS).fit(cohort().drop_duplicates("id"))


@pytest.mark.parametrize("n_grid", [None, 11])
def test_two_visits_in_one_cell_both_count(n_grid):
    fit = SoftLongitudinalImpute(**COLUMNS, n_grid=n_grid).fit(cohort())

    def curve(*values):
        history = pd.DataFrame({"id": 0, "time": 0.5, "y": values})
        return fit.predict(history.head(1), history=history)[0]

    assert curve(1.0, 2.0) == pytest.approx(curve(1.4, 1.6))
    assert curve(0.9, 1.1) < curve(1.0, 2.0) < curve(1.9, 2.1)
    assert curve(2.0) < curve(1.9, 2.1)


@every_mixed_model
def test_a_repeated_time_narrows_the_band(model):
    history = pd.DataFrame({"id": 0, "time": 0.5, "y": [1.4, 1.6]})
    once, twice = (
        fitted(model).predict_interval(history[:1], history=history[:k], kind="curve").iloc[0] for k in (1, 2)
    )
    assert np.ptp(twice.to_numpy()) < 0.9 * np.ptp(once.to_numpy())
    assert twice.mean() > once.mean()


@every_model
@pytest.mark.parametrize("distinct", [2, 3, 5])
def test_few_distinct_times(model, distinct):
    rng = np.random.default_rng(distinct)
    visits = pd.DataFrame({"id": np.repeat(range(50), distinct), "time": np.tile(np.arange(distinct) ** 2, 50)})
    truth = rng.normal(size=50)[visits["id"]] + visits["time"] / 4
    fit = model(**COLUMNS).fit(visits.assign(y=truth + rng.normal(0, 0.2, len(visits))))
    assert fit.n_basis_ <= distinct
    assert rmse(fit.predict(visits), truth) < 0.22


@every_model
def test_a_gap_is_bridged(model):
    visits = cohort(150, rank=1, n_visits=8)
    visits["y"] -= np.sin(2 * np.pi * visits["time"])
    fit = model(**COLUMNS).fit(visits[abs(visits["time"] - 0.5) > 0.25])
    gap = visits[(abs(visits["time"] - 0.5) < 0.25) & visits["id"].isin(fit.scores().index)]
    assert_allclose(fit.mean_curve([0.4, 0.5, 0.6])["y"], [0.8, 1, 1.2], atol=0.25)
    assert rmse(fit.predict(gap), gap["y"]) < 0.6


@every_model
@pytest.mark.parametrize(("gap", "dtype"), [(np.nan, float), (None, object), (pd.NA, "Float64")])
def test_missing_outcomes_are_counted(model, gap, dtype):
    visits = cohort()
    extra = visits.head(3).assign(y=pd.array([gap] * 3, dtype=dtype), time=9.0)
    with pytest.warns(DataWarning, match="Left out 3 of"):
        fit = model(**COLUMNS).fit(pd.concat([extra, visits.astype({"y": dtype})]))
    assert fit.n_missing_ == 3
    assert "having no outcome: 3" in str(fit.summary())
    assert_allclose(fit.predict(visits), fitted(model).predict(visits), atol=1e-8)


@every_model
@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("id", None, "'id' is missing in 2 rows \\(rows 4, 9\\)"),
        ("time", np.nan, "'time' is missing in 2 rows \\(rows 4, 9\\)"),
        ("time", np.inf, "'time' has an infinity in 2 rows \\(rows 4, 9\\)"),
        ("y", -np.inf, "'y' has an infinity in 2 rows \\(rows 4, 9\\)"),
        ("y", "<0.1", "'y' should be numeric but has text \\('<0.1'.*rows 4, 9"),
    ],
)
def test_bad_cells_are_named(model, column, value, message):
    visits = cohort().astype({column: object})
    visits.loc[[4, 9], column] = value
    with pytest.raises(ValueError, match=message):
        model(**COLUMNS).fit(visits)


@every_model
def test_bad_tables_and_arguments_are_named(model):
    with pytest.raises(ValueError, match="no column 'Tme'. Did you mean 'time'"):
        model("id", "Tme", "y").fit(cohort())
    with pytest.raises(ValueError, match="empty"):
        model(**COLUMNS).fit(cohort().head(0))
    with pytest.raises(ValueError, match="one distinct time"):
        model(**COLUMNS).fit(cohort().assign(time=1))
    with pytest.raises(ValueError, match="n_basis must be a whole number from 1 to 60"):
        model(**COLUMNS, n_basis=10**9).fit(cohort())
    with pytest.raises(NotFittedError):
        model(**COLUMNS).predict(cohort())


def test_an_enormous_grid_is_refused():
    with pytest.raises(ValueError, match="n_grid must be a whole number from 2 to 10000"):
        SoftLongitudinalImpute(**COLUMNS, n_grid=10**12).fit(cohort())


@pytest.mark.slow
@every_model
@pytest.mark.parametrize(
    ("rank", "noise", "allowed"), [(0, 0.25, 0.1), (0, 0, 0.02), (1, 0, 0.03), (1, 0.25, 0.16), (3, 0, 0.06)]
)
@pytest.mark.filterwarnings("ignore::mam_longitudinal.TuningWarning")
def test_degenerate_cohorts(model, rank, noise, allowed):
    visits = cohort(rank=rank, noise=noise)
    fit = model(**COLUMNS).fit(visits)
    assert rmse(fit.predict(visits), visits["curve"]) < allowed
    assert np.isfinite(fit.predict_interval(visits)).all(axis=None)
    assert fit.scores().shape == (60, len(fit.variance_explained_))
    assert "60 subjects" in str(fit.summary())


@every_model
def test_a_constant_outcome(model):
    visits = cohort().assign(y=0.1)
    fit = model(**COLUMNS).fit(visits)
    assert_allclose(fit.predict(visits), 0.1)
    assert_allclose(fit.predict_interval(visits), 0.1, atol=1e-2)
    assert "60 subjects" in str(fit.summary())


@every_model
@pytest.mark.parametrize("subjects", [1, 2, 3])
@pytest.mark.filterwarnings("ignore::mam_longitudinal.TuningWarning")
def test_very_few_subjects(model, subjects):
    visits = cohort(subjects, n_visits=15)
    assert rmse(model(**COLUMNS).fit(visits).predict(visits), visits["curve"]) < 0.4


@every_model
def test_a_row_alone_equals_its_value_in_a_batch(model):
    visits, fit = cohort(), fitted(model)
    assert_allclose(fit.predict(visits[17:18]), fit.predict(visits)[17])
    assert_allclose(fit.predict_interval(visits[17:18]), fit.predict_interval(visits)[17:18])
    assert fit.predict(visits[:0]).shape == (0,)


@every_model
def test_history(model):
    visits, fit = cohort(), fitted(model)
    own, rows = visits[visits["id"] == 5], pd.DataFrame({"id": 5, "time": np.linspace(0.02, 0.98, 49)})
    before = fit.predict(rows)
    assert_allclose(fit.predict(rows.assign(id="new"), history=own.assign(id="new")), before, atol=1e-9)
    assert_allclose(fit.scores(own.assign(id="new")), fit.scores().loc[[5]], atol=1e-9)
    assert (fit.predict(rows, history=own.assign(y=own["y"] + 1)) > before + 0.3).all()
    assert_allclose(fit.predict(rows), before)
    band = fit.predict_interval(rows, history=pd.DataFrame({"id": 5, "time": [0.28, 0.3, 0.32], "y": 1.5}))
    assert abs(rows["time"][(band["upper"] - band["lower"]).idxmin()] - 0.3) < 0.05


@every_model
def test_an_unknown_id_gets_the_mean_curve(model):
    """With the smoothing given, the population's curve is not smoothed less than the model's."""
    fit = fitted(model) if model is SoftLongitudinalImpute else model(**COLUMNS, smoothing=1e-3).fit(cohort())
    rows = pd.DataFrame({"id": ["typo", 5], "time": 0.4})
    with pytest.warns(DataWarning, match="No visits are known for id 'typo'"):
        value, band = fit.predict(rows), fit.predict_interval(rows)
    assert value[0] == pytest.approx(fit.mean_curve([0.4]).iloc[0, 0])
    assert np.ptp(band.iloc[0].to_numpy()) > 1.5 * np.ptp(band.iloc[1].to_numpy())


@every_model
def test_times_outside_the_range_are_held_on_request(model):
    times = cohort()["time"]
    with pytest.warns(DataWarning, match=f"2 of the times.*{times.min():.4f}"[:-1]):
        far = copy(fitted(model)).set_params(extrapolate=False).predict(pd.DataFrame({"id": 1, "time": [-50, 1e6]}))
    assert_allclose(far, fitted(model).predict(pd.DataFrame({"id": 1, "time": [times.min(), times.max()]})))


def test_a_wide_table():
    wide = pd.DataFrame({"who": ["a", "b"], "sex": ["f", "m"], "0": [1.0, 2.0], "6": [np.nan, 3.0]})
    expected = pd.DataFrame({"who": ["a", "b", "b"], "time": [0, 0, 6], "y": [1.0, 2.0, 3.0], "sex": ["f", "m", "m"]})
    pd.testing.assert_frame_equal(visits_from_wide(wide, "who", covariates="sex"), expected)
    renamed = wide.rename(columns={"0": "start", "6": "end"}).set_index("who")
    pd.testing.assert_frame_equal(visits_from_wide(renamed, times={"start": 0, "end": 6}, covariates="sex"), expected)
    with pytest.raises(ValueError, match="'sex'.*covariates"):
        visits_from_wide(wide, "who")


@pytest.mark.slow
@every_model
@pytest.mark.parametrize("counts", [[3000] * 20, [10_000] + [3] * 300])
def test_long_series_need_memory_in_proportion(model, counts):
    rng, who = np.random.default_rng(0), np.repeat(range(len(counts)), counts)
    visits = pd.DataFrame({"id": who, "time": rng.random(len(who))})
    truth = rng.normal(size=len(counts))[who] + visits["time"]
    tracemalloc.start()
    fit = model(**COLUMNS, n_basis=5).fit(visits.assign(y=truth + rng.normal(0, 0.3, len(who))))
    error, peak = rmse(fit.predict(visits), truth), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert error < 0.08
    assert peak < 2500 * len(who)


@every_model
def test_baseline_covariates(model):
    visits = cohort(40).assign(sex=lambda v: np.where(v["id"] % 2, "m", "f"))
    visits["y"] += 4 * (visits["sex"] == "m")
    once = visits.assign(sex=visits["sex"].where(~visits["id"].duplicated(keep="last")))
    fit = model(**COLUMNS, covariates="sex").fit(once)
    assert_allclose(fit.predict(visits[["id", "time"]]), clone(fit).fit(visits).predict(visits))
    assert fit.effect("sex", [0.5])["m - f"].item() == pytest.approx(4, abs=1)
    with pytest.raises(ValueError, match="'sex' is missing for every row of id 7"):
        strict = clone(fit).set_params(force="sex") if hasattr(fit, "force") else clone(fit)  # a search takes gaps
        strict.fit(once.assign(sex=once["sex"].where(once["id"] != 7)))
    with pytest.warns(DataWarning, match="levels not seen in fitting \\('x'\\)"):
        other, female, male = fit.predict(pd.DataFrame({"id": 1, "time": 0.5, "sex": ["x", "f", "m"]}))
    assert female < other < male


@every_model
def test_scikit_learn_protocol(model):
    visits, fit = cohort(), fitted(model)
    copy = clone(fit).fit(visits)
    pd.testing.assert_frame_equal(visits, cohort())
    assert copy.get_params() == fit.get_params()
    assert (pickle.loads(pickle.dumps(copy)).predict(visits) == fit.predict(visits)).all()
    assert fit.score(visits) == pytest.approx(-(rmse(fit.predict(visits), visits["y"]) ** 2))


@every_model
@pytest.mark.filterwarnings("ignore::mam_longitudinal.DataWarning")
def test_grid_search(model):
    search = GridSearchCV(model(**COLUMNS), {"n_basis": [2, 6]}, cv=VisitSplit("id", "time", "subject", 2), refit=False)
    assert search.fit(cohort()).best_params_ == {"n_basis": 6}


@every_model
def test_polars(model):
    table = pl.DataFrame({name: column.to_numpy() for name, column in cohort().items()})
    table = table.with_columns(pl.col("id").cast(pl.String).cast(pl.Categorical))
    assert_allclose(model(**COLUMNS).fit(table).predict(table, history=table), fitted(model).predict(cohort()))


@every_model
def test_a_fit_that_has_not_converged_says_so(model):
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        assert not model(**COLUMNS, max_iter=1, tol=1e-14).fit(cohort()).converged_


def test_a_choice_at_the_edge_says_so():
    visits = cohort(20, n_visits=120, noise=0.05)
    with pytest.warns(TuningWarning, match="n_basis=30"):
        SoftLongitudinalImpute(**COLUMNS).fit(
            visits.assign(y=visits["y"] + sum(np.sin(k * visits["time"]) / k**0.5 for k in range(5, 90, 5)))
        )


def test_a_failed_refit_leaves_the_model_whole():
    visits = cohort().assign(site=lambda v: v["id"].astype(str))
    fit = SplineMixedModel(**COLUMNS).fit(visits)
    before = fit.predict(visits)
    many = cohort(200).assign(site=lambda v: v["id"].astype(str), y=lambda v: 100 * v["y"])
    with pytest.raises(ValueError, match="limit is 120.*'site'"):
        fit.set_params(covariates="site").fit(many)
    assert (fit.predict(visits) == before).all()


@pytest.mark.filterwarnings("ignore:Left out")
def test_a_level_seen_only_without_an_outcome_is_not_the_reference():
    visits = cohort().assign(site=lambda v: np.select([v["id"] == 1, v["id"] % 2 == 0], ["a", "b"], "c"))
    fit = SplineMixedModel(**COLUMNS, covariates="site").fit(visits.assign(y=visits["y"].mask(visits["id"] == 1)))
    assert list(fit.effect("site")) == ["c - b"]


def test_an_empty_history_still_replaces_the_visits():
    fit = SplineMixedModel(**COLUMNS, smoothing=1e-3).fit(cohort())
    rows = pd.DataFrame({"id": [5], "time": 0.4, "y": np.nan})
    with pytest.warns(DataWarning):
        assert fit.predict(rows, history=rows) == pytest.approx(fit.mean_curve([0.4])["y"].item())


def test_polars_keeps_the_order_of_levels_and_the_time_zone():
    visits = cohort(30)
    dates = (pd.Timestamp("2020-01-01") + pd.to_timedelta(visits["time"] * 99, unit="D")).to_numpy("datetime64[us]")
    table = pl.DataFrame({"id": visits["id"].to_numpy(), "time": dates, "y": visits["y"].to_numpy()}).with_columns(
        pl.col("time").dt.replace_time_zone("Asia/Tokyo"),
        arm=pl.Series(np.where(visits["id"] % 2, "placebo", "drug").tolist(), dtype=pl.Enum(["placebo", "drug"])),
    )
    effect = SplineMixedModel(**COLUMNS, covariates="arm").fit(table).effect("arm")
    assert (list(effect), str(effect.index.tz)) == (["drug - placebo"], "Asia/Tokyo")


def test_a_basis_that_is_singular_on_the_grid():
    fit = SoftLongitudinalImpute(**COLUMNS, basis="fourier", n_grid=5, n_basis=5).fit(cohort())
    assert rmse(fit.predict(cohort()), cohort()["y"]) < 0.7 * cohort()["y"].std()


@pytest.mark.parametrize("size", [1, 2])
def test_a_constant_or_a_line_has_no_roughness(size):
    """SciPy 1.15 corrupts its memory if it is asked for a constant spline's second derivative."""
    basis = make_basis("bspline", size, np.linspace(0, 1, 9))
    assert basis.roughness.shape == (size, size) and not basis.roughness.any()
