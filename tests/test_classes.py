"""Latent classes, through the public interface."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.special import softmax
from scipy.stats import multivariate_normal

import mam_longitudinal as ml
from mam_longitudinal.cli import main
from mam_longitudinal.datasets import make_classes
from mam_longitudinal.engine.clusters import cluster_root, cluster_rows

VISITS = make_classes(120, (0.65, 0.35))
KIND = VISITS.groupby("id")["kind"].first()


def classes(n_classes=None, model=ml.SplineMixedModel, outcome="y", **options):
    return ml.LatentClassModel(model("id", "years", outcome, **{"extrapolate": False} | options), n_classes)


@cache
def fitted():
    return classes(extrapolate=True).fit(VISITS)


def agreement(model):
    return np.mean(model.memberships().idxmax(axis=1).sort_index() == KIND)


def test_the_order_of_rows_ids_and_seeds_changes_nothing():
    shuffled = VISITS.sample(frac=1, random_state=0).assign(id=lambda v: 1000 - v["id"])
    other = classes().fit(shuffled).memberships().rename(index=lambda i: 1000 - i).sort_index()
    assert_frame_equal(other, fitted().memberships())
    assert_allclose(classes(random_state=5).fit(VISITS).memberships(), fitted().memberships(), atol=0.05)


def test_new_subjects_get_honest_memberships_from_few_visits():
    new = make_classes(1500, (0.65, 0.35), 1).query("years < 4")
    p = fitted().memberships(new)
    right = p.idxmax(axis=1) == new.groupby("id")["kind"].first()
    assert 0.6 < right.mean() < 0.9 and abs(p.max(axis=1).mean() - right.mean()) < 0.05
    assert_frame_equal(fitted().memberships(VISITS), fitted().memberships())


def test_predictions_and_bands_average_over_classes():
    new = make_classes(600, (0.65, 0.35), 2)
    history, later = new.query("years < 4"), new.query("years > 6")
    later = later[later["id"].isin(history["id"])]
    band = fitted().predict_interval(later, 0.9, history)
    assert 0.86 < later["y"].between(band["lower"], band["upper"]).mean() < 0.94
    single = ml.SplineMixedModel("id", "years", "y").fit(VISITS)
    ours, theirs = (np.mean((m.predict(later, history) - later["y"]) ** 2) for m in (fitted(), single))
    assert ours < 1.02 * theirs
    with pytest.warns(ml.DataWarning, match="No visits are known"):
        stranger = fitted().predict(pd.DataFrame({"id": [-1], "years": [8.0]}))
    assert_allclose(stranger, fitted().shares_.to_numpy() @ fitted().class_means([8.0])["estimate"], atol=1e-6)


def test_each_class_is_forecast_along_its_own_course():
    means = fitted().class_means([10, 12])["estimate"].unstack()
    assert abs(means.loc[1, 12] - means.loc[1, 10]) < 0.25 and means.loc[2, 12] < means.loc[2, 10] - 0.4
    rows = pd.DataFrame({"id": KIND.index, "years": 12.0})
    assert_allclose(pd.Series(fitted().predict(rows)).groupby(KIND.to_numpy()).mean(), [0, -4.8], atol=0.6)


def test_one_class_is_the_wrapped_model():
    model, wrapped = classes(1).fit(VISITS), ml.SplineMixedModel("id", "years", "y", extrapolate=False).fit(VISITS)
    assert_allclose(model.predict(VISITS), wrapped.predict(VISITS))
    assert_allclose(model.class_means([2, 5])[["lower", "upper"]], wrapped.mean_interval([2, 5]))
    assert "one class" in str(model.summary())


RECORDED = {
    "log": (lambda y, rng: np.exp(y / 2), {}),
    "count": (lambda y, rng: rng.poisson(np.exp(2.5 + 0.7 * y)), {}),
    "ordinal": (lambda y, rng: np.digitize(y, [-3, -2, -1, 0, 1]), {}),
    "gaussian": (lambda y, rng: y.clip(-2.5), {"lower_limit": -2.5}),
}


@pytest.mark.parametrize("family", RECORDED)
def test_any_family(family):
    record, options = RECORDED[family]
    visits = VISITS.assign(y=record(VISITS["y"], np.random.default_rng(0)))
    model = classes(family=family, **options).fit(visits)
    assert model.n_classes_ == 2 and agreement(model) > 0.92
    band = model.predict_interval(visits)
    assert visits["y"].between(band["lower"], band["upper"]).mean() > 0.93
    if family == "ordinal":
        assert_allclose(model.predict_proba(visits) @ np.arange(6), model.predict(visits))


def test_yes_or_no():
    """In 120 subjects such answers do not even show that there are two classes, so this cohort is larger."""
    visits = make_classes(400, (0.65, 0.35))
    with ml.tables.checks.silenced():
        model = classes(2, family="binary").fit(visits.assign(y=visits["y"] < -1.2))
    assert np.mean(model.memberships().idxmax(axis=1).sort_index() == visits.groupby("id")["kind"].first()) > 0.85


def test_several_outcomes():
    visits = VISITS.assign(other=0.5 * VISITS["y"] + np.random.default_rng(0).normal(size=len(VISITS)))
    model = classes(model=ml.LowRankMixedModel, outcome=["y", "other"]).fit(visits)
    assert model.n_classes_ == 2 and model.predict(visits).shape == (len(visits), 2)
    means = model.class_means([9])
    assert_allclose(means["estimate"], [0, -3.6, 0, -1.8], atol=0.45)
    assert (means["lower"] < means["estimate"]).all() and (means["estimate"] < means["upper"]).all()


def test_a_covariate_explains_what_would_be_classes():
    assert classes(covariates="kind").fit(VISITS).n_classes_ == 1


@pytest.mark.parametrize("model", [ml.SplineMixedModel, ml.ModalTrajectoryModel])
@pytest.mark.slow
def test_gross_errors_make_heavy_tails_and_no_class(model):
    visits = VISITS.assign(y=VISITS["y"] + 30 * (np.arange(len(VISITS)) % 40 == 0))
    with ml.tables.checks.silenced():
        fit = classes(model=model).fit(visits)
    assert fit.n_classes_ == 2 and fit.noise_ == "heavy-tailed" and agreement(fit) > 0.93
    assert np.abs(fit.predict(visits) - fitted().predict(visits)).mean() < 0.08


def test_group_based_trajectories_have_no_random_effects():
    assert agreement(classes(2, ml.LowRankMixedModel, rank=0).fit(VISITS)) > 0.9


def test_change_from_baseline_stays_zero_at_baseline():
    visits = pd.concat([VISITS, pd.DataFrame({"id": KIND.index, "years": 0.0, "y": 0.0})])
    model = classes().fit(visits)
    assert model.n_classes_ == 2
    assert_allclose(model.class_means([0])["estimate"], 0, atol=1e-9)


def test_named_strata_get_their_own_noise():
    odd = VISITS["id"] % 2 == 1
    visits = VISITS.assign(odd=odd, y=VISITS["y"] + odd * np.random.default_rng(0).normal(size=len(odd)))
    width = classes(2, spread_by="odd").fit(visits).predict_interval(visits).diff(axis=1)["upper"]
    assert width[odd].mean() > 1.6 * width[~odd].mean()


def test_a_large_cohort_is_searched_on_a_sample(monkeypatch):
    monkeypatch.setattr(ml.procedures.classes, "SEARCHED_SUBJECTS", 70)
    model = classes().fit(VISITS)
    assert "on 70 of the subjects" in str(model.summary())
    assert_allclose(model.class_means([2, 8]), fitted().class_means([2, 8]), atol=0.03)


def test_too_many_classes_and_tiny_ones_are_fitted_with_a_warning():
    with pytest.warns(ml.DataWarning, match="class 3"):
        assert classes(3).fit(VISITS).memberships().shape == (120, 3)
    pair = make_classes(80, (1,)).assign(y=lambda v: v["y"] + (v["id"] <= 2) * 1.5 * v["years"])
    with pytest.warns(ml.DataWarning, match="class 2 has about 2"):
        classes(2).fit(pair)
    assert classes().fit(pair).n_classes_ == 1


def test_categories_and_gaps_in_outside_columns():
    table = VISITS.assign(old=np.where(VISITS["age"] > 57, "yes", "no"), age=VISITS["age"].mask(VISITS["id"] < 4))
    shares = fitted().compare_classes(table, "old")
    assert_allclose(shares["estimate"].unstack().sum(), 1)
    assert fitted().class_predictors(table, "old").loc[("old: yes / no", 2), "estimate"] > 1
    with pytest.warns(ml.DataWarning, match="Left out 3 of 120 subjects"):
        fitted().class_predictors(table, ["age", "old"])


@pytest.mark.parametrize("subjects", [True, False])
def test_a_saved_model_gives_the_same_answers(tmp_path, subjects):
    fitted().save(tmp_path / "m.mam", subjects)
    loaded, rows = ml.load(tmp_path / "m.mam"), VISITS.head(9).assign(years=11.0)
    assert_frame_equal(loaded.memberships(VISITS), fitted().memberships())
    assert_frame_equal(loaded.predict_interval(rows, history=VISITS), fitted().predict_interval(rows))
    assert str(loaded.summary()) == str(fitted().summary())


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: fitted().contrast("class"), "by construction"),
        (lambda: fitted().compare_classes(VISITS, "y"), "by construction"),
        (lambda: fitted().class_predictors(VISITS, "years"), "'years' differs between rows"),
        (lambda: fitted().class_predictors(VISITS.assign(one=1), "one"), "'one' is the same"),
        (lambda: fitted().class_predictors(VISITS.assign(twice=2 * VISITS["age"]), ["age", "twice"]), "told apart"),
        (lambda: fitted().compare_classes(VISITS.astype({"id": str}), "age"), "Check the ids"),
        (lambda: classes(0).fit(VISITS), "n_classes"),
        (lambda: classes(9).fit(VISITS.query("id < 8")), "only 7 subjects"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(ValueError, match=words):
        call()


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    VISITS.assign(old=VISITS["age"] > 57).to_csv("in.csv", index=False)
    flags = ["--subject", "id", "--time", "years", "--outcome", "y", "--family", "gaussian", "--resamples", "1"]
    assert main(["classes", "in.csv", *flags, "--predictors", "age", "--compare", "age,old"]) == 0
    assert_allclose(pd.read_csv("results/memberships.csv")["class_1"], fitted().memberships()[1], atol=1e-4)
    assert len(pd.read_csv("results/comparisons.csv")) == 6 and len(pd.read_csv("results/stability.csv")) == 2
    assert main(["predict", "results/model.mam", "in.csv", "--history", "in.csv", "--out", "new"]) == 0
    assert_allclose(pd.read_csv("new/predicted.csv")["predicted"], fitted().predict(VISITS), atol=1e-4)


@pytest.mark.slow
def test_a_skewed_continuum_is_one_class():
    visits = make_classes(300, (1,))
    visits["y"] -= 0.3 * np.random.default_rng(1).exponential(size=301)[visits["id"]] * visits["years"]
    with ml.tables.checks.silenced():
        model = classes().fit(visits)
    assert model.n_classes_ == 1 and model.evidence_.loc[1, "delta_bic"] > 10
    assert "skewed continuum" in str(model.summary()).replace("\n", " ")


@pytest.mark.slow
def test_a_third_class_that_is_only_skew_is_reported():
    visits = make_classes(300, (0.85, 0.15), random_state=2)
    visits["y"] = np.exp(0.23 * (visits["y"] - visits["y"].mean()) / visits["y"].std())
    with pytest.warns(UserWarning, match="2 classes fit better"):
        ml.LatentClassModel(ml.SplineMixedModel("id", "years", "y", family="gaussian")).fit(visits)


@pytest.mark.filterwarnings("ignore:.*far from their subjects")
def test_a_value_that_would_hide_the_classes_is_refused():
    with pytest.raises(ValueError, match="in rows 7, which can hide classes"):
        classes().fit(VISITS.assign(y=VISITS["y"].mask(VISITS.index == 7, 99999)))


def test_an_expected_value_is_the_prediction_without_that_visit():
    own = VISITS.query("id == 3")
    slow = [fitted().predict(own.loc[[row]], own.drop(row))[0] for row in own.index]
    assert_allclose(fitted().residuals(own)["expected"], slow, atol=1e-6)


def test_classes_can_be_compared_with_the_wrapped_model():
    """The classes gain about 2%, which one cohort of this size shows only three times in four."""
    cohorts = [make_classes(120, (0.65, 0.35), random_state=seed) for seed in range(4)]
    tables = [ml.compare([classes(2), classes().model], visits, "subject", n_splits=2) for visits in cohorts]
    errors = sum(tables).loc["subject", "mse"]
    assert errors["LatentClassModel"] < errors["SplineMixedModel"] < errors["last value"]


def as_table(y):
    who, when = np.indices(y.shape).reshape(2, -1)
    return pd.DataFrame({"id": who, "years": 1.0 * when, "y": y.ravel()})


def fanning_out(seed):
    """All start alike. Four in ten rise, at slopes that differ six times as much as the others'."""
    rng = np.random.default_rng(seed)
    rising = rng.random((200, 1)) < 0.4
    slopes = np.where(rising, rng.normal(1.2, 0.42, (200, 1)), rng.normal(0, 0.07, (200, 1)))
    return as_table(rng.normal(size=(200, 1)) + slopes * np.arange(5) + rng.normal(0, 0.3, (200, 5))), rising[:, 0]


def test_a_class_that_fans_out_is_one_class_with_wider_bands(tmp_path):
    visits, rising = fanning_out(0)
    model = classes(n_basis=4).fit(visits)
    assert model.n_classes_ == 2 and np.mean((model.memberships()[2].sort_index() > 0.5) == rising) > 0.95
    for text in (str(model.summary()), model.describe()):
        assert "SD of subjects' changes in y is multiplied by" in " ".join(text.split())
    new, rising = fanning_out(1)
    last = new.query("years == 4")
    model.save(tmp_path / "m.mam")
    band = ml.load(tmp_path / "m.mam").predict_interval(last, 0.8, new.query("years < 3"))
    assert_allclose(last["y"].between(band["lower"], band["upper"]).groupby(rising).mean(), 0.8, atol=0.1)
    assert fitted().spread_note_ == ""


def test_classes_with_their_own_spread_keep_named_strata():
    visits, _ = fanning_out(0)
    odd = visits["id"] % 2 == 1
    visits = visits.assign(odd=odd, y=visits["y"] + odd * np.random.default_rng(1).normal(0, 0.5, len(odd)))
    model = classes(2, n_basis=2, family="gaussian", spread_by="odd").fit(visits)
    width = model.predict_interval(visits).diff(axis=1)["upper"]
    assert "changes" in model.spread_note_ and width[odd].mean() > 1.5 * width[~odd].mean()


@pytest.mark.parametrize("family", [None, "gaussian"])
@pytest.mark.parametrize(("low", "high", "words"), [(0, np.inf, "floor of 0"), (-0.5, 0.8, "ceiling of 0.8")])
def test_an_undeclared_limit_makes_no_classes(low, high, words, family):
    rng = np.random.default_rng(5)
    y = rng.normal(size=(100, 1)) + rng.normal(0, 0.2, (100, 1)) * np.arange(4) + rng.normal(0, 0.4, (100, 4))
    visits = as_table(y.clip(low, high))
    model = classes(family=family).fit(visits)
    assert model.n_classes_ == 1 and "censored" in model.describe()
    assert words in " ".join(str(model.summary()).split())
    assert pd.Series(model.predict(visits)).between(low, high).all()
    assert fitted().limit_note_ == ""


def test_a_class_with_no_events_has_a_share_with_an_upper_limit():
    first = fitted().memberships()[1] > 0.99
    table = VISITS.assign(event=1 * VISITS["id"].isin(first.index[first]))
    for column in (table["event"], 1 - table["event"]):
        shares = fitted().compare_classes(table.assign(event=column), "event")[["lower", "estimate", "upper"]]
        assert shares.min(axis=None) >= 0 and shares.max(axis=None) <= 1 and (np.diff(shares) >= 0).all()
        assert 0.06 < shares.loc[2, "upper"] - shares.loc[2, "lower"] < 0.2


def test_a_class_with_no_counts_has_a_bound_and_leaves_the_other_alone(tmp_path):
    rng = np.random.default_rng(0)
    prone = rng.random((100, 1)) < 0.4
    with ml.tables.checks.silenced():
        model = classes(2, family="count", n_basis=2).fit(as_table(rng.poisson(4 * prone, (100, 5))))
    model.save(tmp_path / "m.mam")
    never, others = ml.load(tmp_path / "m.mam").class_means([2]).to_numpy()
    assert_allclose(never, [0, 0, -np.log(0.025) / np.sum(~prone)], atol=0.002)
    assert 3.3 < others[1] < 4 < others[2] < 4.8


def test_a_new_clusters_curve_is_integrated_out_of_the_memberships():
    visits = VISITS.assign(site=VISITS["id"] % 8, y=VISITS["y"] + np.cos(VISITS["id"] % 8) * VISITS["years"] / 10)
    with ml.tables.checks.silenced():
        model = classes(2, cluster="site", n_basis=4, family="gaussian").fit(visits)
        new = visits.query("id < 12 and years < 6").assign(site=99)
        known, found = model._subjects(new), model.memberships(new)
    for i, name in enumerate(known.ids):
        own, densities = known.visits.of(np.array([i])), []
        for fit in model._fit.classes:
            b, parameters, root = fit.model.basis(own.time), fit.model.parameters, cluster_root(fit.model)
            z = np.c_[b @ parameters.loadings, cluster_rows(own.time, own.outcome, 1, len(root), None) @ root]
            covariance = z @ z.T + np.diag(parameters.noise_at(own.time, own.outcome))
            densities.append(multivariate_normal(b @ parameters.mean, covariance).logpdf(own.y))
        assert_allclose(found.loc[name], softmax(densities + np.log(model.shares_)), atol=1e-6)
