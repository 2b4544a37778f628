"""Data that break an assumption of the trajectory models, under the defaults."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit
from scipy.stats import ttest_ind

from mam_longitudinal import (
    DataWarning,
    JointModel,
    LatentClassModel,
    ModalTrajectoryModel,
    SoftLongitudinalImpute,
    SplineMixedModel,
    load,
    visits_from_wide,
)

pytestmark = pytest.mark.filterwarnings("ignore::mam_longitudinal.DataWarning")
N = 160
DRUG = np.arange(N) % 2 == 1


def hidden(seed=0, visits=4, subjects=N):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(subjects, 1)) + 0.6 * rng.normal(size=(subjects, visits))


def table(y, times=None, **columns):
    who, when = np.indices(y.shape).reshape(2, -1)
    time = np.broadcast_to(np.arange(y.shape[1]) if times is None else times, y.shape)
    rows = pd.DataFrame({"id": who, "week": time.ravel(), "drug": who % 2 == 1, "y": y.ravel()})
    return rows.assign(**{name: values[who] for name, values in columns.items()})


def fit(visits, **options):
    return SplineMixedModel("id", "week", "y", covariates="drug", **options).fit(visits)


def holds(row, truth):
    return row["lower"].item() < truth < row["upper"].item()


Z = hidden() + 0.2 * DRUG[:, None] * np.arange(4)
RECORDED = {
    "skewed": (np.exp(Z), 0, np.inf),
    "counts": (np.random.default_rng(1).poisson(np.exp(Z)), 0, np.inf),
    "yes or no": (1 * (Z > 0.8), 0, 1),
    "coded 1 and 2": (1 + (Z > 0.8), 1, 2),
    "grades": (np.digitize(Z, [-1, 0, 1]), 0, 3),
    "a floor": (Z.clip(0) + 10, 10, np.inf),
    "a rounded ceiling": ((56 + 5 * Z).round().clip(0, 60), 0, 60),
    "a percentage": (100 * expit(2 * Z), 0, 100),
    "a floor and a ceiling": ((50 + 40 * Z).clip(0, 100), 0, 100),
}


@pytest.mark.parametrize("name", RECORDED)
def test_with_no_family_predictions_are_possible_and_the_answer_is_welchs(name, tmp_path):
    y, least, most = RECORDED[name]
    visits = table(y)
    model = fit(visits)
    values = np.r_[model.predict(visits), model.predict_interval(visits).stack(), model.centiles().stack()]
    assert least <= values.min() and values.max() <= most

    row, welch = model.contrast("drug", at=3), ttest_ind(y[DRUG, 3], y[~DRUG, 3], equal_var=False)
    assert row.columns.name.startswith("difference of means")
    assert_allclose(row["estimate"], y[DRUG, 3].mean() - y[~DRUG, 3].mean(), rtol=1e-4)
    assert_allclose(row["estimate"] / row["se"], welch.statistic, rtol=1e-3)
    assert "None was named" in model.family_note_

    model.save(tmp_path / "model.mam")
    again = load(tmp_path / "model.mam")
    assert_allclose(again.test("drug"), model.test("drug"))
    assert_allclose(again.predict_interval(visits, history=visits), model.predict_interval(visits), atol=1e-3)


@pytest.mark.parametrize(("name", "value"), [("skewed", 0), ("counts", 2.5), ("grades", 5), ("a floor", 9)])
def test_a_chosen_law_refuses_no_plausible_history(name, value):
    visits = table(RECORDED[name][0])
    history = visits[:4].assign(y=value)
    assert np.isfinite(fit(visits).predict(history, history=history)).all()


def test_costs_that_are_mostly_zero_are_not_bad_records():
    y = np.exp(5 + Z) * (np.random.default_rng(0).random(Z.shape) < 0.4)
    assert ModalTrajectoryModel("id", "week", "y").fit(table(y)).bad_share_ < 0.05


def test_nothing_automatic_means_a_gaussian_model():
    assert fit(table(np.exp(Z)), smoothing=0, shrinkage=0).family_ == "gaussian"


@pytest.mark.parametrize("name", ["counts", "yes or no", "skewed"])
def test_jump_to_reference_keeps_the_share_of_the_effect_of_those_who_stay(name):
    y = RECORDED[name][0].astype(float)
    y[DRUG & (np.arange(N) < N / 4), 1:] = np.nan
    model = fit(table(y))
    at_random, jump = (model.contrast("drug", at=3, missing=kind) for kind in ("at random", "jump to reference"))
    assert_allclose(jump["estimate"], 0.75 * at_random["estimate"], rtol=1e-6)


def test_a_subject_with_no_values_in_a_wide_table_is_counted():
    wide = pd.DataFrame(hidden() - DRUG[:, None]).assign(drug=DRUG)
    wide.iloc[1:41:2, :4] = np.nan
    model = fit(visits_from_wide(wide, covariates="drug", time="week"))
    assert model.n_absent_ == 20 and model.dropout("drug", [0])["left"].tolist() == [0, 20]
    at_random, jump = (model.contrast("drug", at=3, missing=kind) for kind in ("at random", "jump to reference"))
    assert_allclose(jump["estimate"], 0.75 * at_random["estimate"], rtol=1e-6)
    assert "Another 20 subjects have no outcome" in model.describe()


@pytest.mark.parametrize(
    ("y", "copy", "options"),
    [
        (Z, lambda y: y - y.mean(), {}),
        (Z, np.positive, {"basis": "visits", "smoothing": 0, "shrinkage": 0, "method": "reml"}),
        (np.exp(Z), np.positive, {}),
        (np.exp(Z), lambda y: np.log(y).round(3), {"family": "log"}),
        (RECORDED["counts"][0], np.log1p, {"family": "count"}),
    ],
    ids=["centred", "mmrm", "skewed", "logarithm", "count"],
)
def test_a_baseline_that_is_a_visit_and_an_adjuster_gives_the_answer_without_that_visit(y, copy, options):
    visits = table(y, base=copy(y[:, 0]))
    both, later = (fit(own, adjust="base", **options) for own in (visits, visits.query("week > 0")))
    found, wanted = (model.contrast("drug", at=3) for model in (both, later))
    assert_allclose(found["estimate"], wanted["estimate"], atol=0.05 * wanted["se"].item())
    assert_allclose(found["se"], wanted["se"], rtol=0.03)
    assert_allclose(both.predict(visits.query("week == 0")), y[:, 0], rtol=0.01, atol=0.01)
    assert "base is y at week 0" in str(both.summary())


def test_first_visits_at_different_times_cannot_also_be_an_adjuster():
    times = np.arange(4) + np.random.default_rng(0).uniform(0, 0.5, (N, 4))
    with pytest.raises(ValueError, match="'base' is each subject's first value of 'y'"):
        fit(table(Z, times, base=Z[:, 0]), adjust="base")


def test_a_baseline_wholly_under_the_limit_does_not_blunt_the_test():
    visits = table((Z + np.array([-9, 1, 1, 1])).clip(-1))
    whole, later = (fit(own, lower_limit=-1) for own in (visits, visits.query("week > 0")))
    assert_allclose(*(own.test("drug")[["F", "df1"]] for own in (whole, later)), rtol=0.05)
    assert np.isnan(whole.contrast("drug", at=0)["estimate"]).all()
    assert whole.centiles(times=[1]).min(axis=None) == -1


def test_grades_whose_odds_are_not_proportional_keep_their_shares(tmp_path):
    "The drug removes only the high grades, and only later."
    y = np.digitize(hidden(), [-0.5, 0.3, 1])
    y[DRUG, 2:] = y[DRUG, 2:].clip(max=1)
    visits = table(y)
    model = fit(visits, family="ordinal")
    observed = pd.crosstab([visits["drug"], visits["week"]], visits["y"], normalize="index")
    assert_allclose(model.grade_shares("drug", range(4)), observed, atol=1e-3)
    model.save(tmp_path / "model.mam")
    assert_allclose(load(tmp_path / "model.mam").contrast("drug", at=3), model.contrast("drug", at=3))


def test_the_odds_ratio_of_grades_needs_only_their_order():
    y = np.digitize(Z, [-1, 0, 1])
    even, uneven = (fit(table(np.array(values)[y]), family="ordinal") for values in ([0, 1, 2, 3], [0, 1, 2, 5]))
    assert_allclose(even.contrast("drug", at=3), uneven.contrast("drug", at=3), rtol=0.01)
    by_cut = logit((y[DRUG, 3, None] > range(3)).mean(axis=0)) - logit((y[~DRUG, 3, None] > range(3)).mean(axis=0))
    assert by_cut.min() < np.log(even.contrast("drug", at=3)["estimate"].item()) < by_cut.max()


@pytest.mark.parametrize("jitter", [0, 0.4])
@pytest.mark.parametrize("kind", ["count", "skewed"])
def test_the_mean_when_high_values_leave(kind, jitter):
    rng = np.random.default_rng(0)
    times = np.arange(5) + jitter * rng.uniform(-1, 1, (1500, 5)) * (np.arange(5) > 0)
    level = np.exp(0.4 + rng.normal(0, 0.7, (1500, 1)) + rng.normal(0, 0.22, (1500, 1)) * times)
    y = rng.poisson(level) if kind == "count" else level * rng.lognormal(-0.08, 0.4, level.shape)
    leaves = rng.random(y.shape) < 0.7 * (y > 3)
    model = SplineMixedModel("id", "week", "y").fit(table(y, times)[(leaves.cumsum(axis=1) <= leaves).ravel()])
    row = model.contrast(at=4).iloc[0]
    assert abs(row["estimate"] - np.exp(0.4 + (0.7**2 + 0.88**2) / 2)) < 3 * row["se"] < 0.25 * row["estimate"]
    assert "Leaving depended on y" in str(model.summary())


@pytest.mark.slow
def test_the_overall_test_of_skewed_counts_keeps_its_level():
    "One arm's subjects vary far more. Without the allowance for skewness, 11% of these are rejected."
    shape, alarms = np.where(DRUG[:60], 0.3, 4)[:, None], []
    for seed in range(200):
        rng = np.random.default_rng(seed)
        y = rng.poisson(3 * rng.gamma(shape, 1 / shape) * np.ones(4))
        alarms.append(fit(table(y), family="count", shrinkage=30).test("drug")["p"] < 0.05)
    assert 0.02 <= np.mean(alarms) <= 0.08


def test_between_two_visits_the_interval_allows_for_a_bend():
    times = np.array([0, 6, 12, 24])
    model = fit(table(0.3 * hidden() + 4 * expit(times - 2) * DRUG[:, None], times))
    between, at_visit = (model.contrast("drug", at=week) for week in (3, 6))
    assert holds(between, 4 * expit(1)) and between["se"].item() > 3 * at_visit["se"].item()


def test_rates_of_straight_lines_on_an_uneven_schedule():
    rng, times = np.random.default_rng(1), np.array([0, 1, 2, 3, 9, 18])
    slopes = rng.normal(-1, 0.3, N)
    visits = table(30 + 2 * hidden(visits=6) + slopes[:, None] * times, times)
    rates = fit(visits).predict_rate(visits).reshape(N, 6)
    assert np.sqrt(np.mean((rates - slopes[:, None]) ** 2, axis=0)).max() < 0.3


def test_a_log_forecast_does_not_explode():
    rng = np.random.default_rng(0)
    y = np.exp(0.3 * hidden(visits=7) + rng.normal(0.3, 0.3, (N, 1)) * np.arange(7))
    model, far = fit(table(y), family="log"), table(y).query("week == 6").assign(week=30)
    assert model.predict_interval(far)["upper"].max() < 100 * y.max()
    assert model.mean_interval([30])["upper"].item() < 100 * y.max()
    assert np.all(model.simulate(far[:5], 200).max(axis=0) < 100 * y.max())


def test_a_fourier_model_repeats():
    times = np.linspace(0, 12, 13)
    y = hidden(visits=13) + 2 * np.sin(2 * np.pi * times / 12)
    model, rows = fit(table(y, times), basis="fourier"), table(y, times)[1:12]
    for shift in (-12, 24):
        assert_allclose(model.mean_curve(rows["week"] + shift), model.mean_curve(rows["week"]), atol=1e-6)
        assert_allclose(model.predict(rows.assign(week=rows["week"] + shift)), model.predict(rows), atol=1e-6)
    widths = [np.ptp(model.predict_interval(rows[:1].assign(week=week)).to_numpy()) for week in (1, 13, 25)]
    assert widths == sorted(widths)


def test_two_labels_are_a_yes_or_no():
    labelled, coded = (fit(table(y)) for y in (np.where(Z > 0.8, "yes", "no"), 1 * (Z > 0.8)))
    assert_allclose(labelled.contrast("drug", at=3), coded.contrast("drug", at=3))


def test_a_wrapper_refuses_the_baseline_as_an_adjuster():
    model = SplineMixedModel("id", "week", "y", adjust="base")
    visits = table(Z, base=Z[:, 0], until=np.full(N, 4), died=DRUG)
    for wrapper in (LatentClassModel(model), JointModel(model, "until", "died")):
        with pytest.raises(ValueError, match="'base' is the first value of 'y'"):
            wrapper.fit(visits)


def test_completion_gives_no_number_where_an_outcome_was_never_seen():
    visits = table(hidden(visits=8)).assign(b=lambda v: (v["y"] + v["week"]).where(v["week"] < 3))
    model = SoftLongitudinalImpute("id", "week", ["y", "b"]).fit(visits)
    with pytest.warns(DataWarning, match="'b' is NaN at times near which"):
        filled = model.impute(visits)
    assert filled["b"].isna().equals(visits["week"] > 2)
    assert model.mean_curve([1, 7]).isna().to_numpy().tolist() == [[False, False], [False, True]]
