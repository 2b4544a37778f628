"""Laws that hold because there is one engine: two ways to the same quantity give the same number."""

import inspect
from functools import cache

import numpy as np
import pandas as pd
import pytest
from common import COLUMNS
from numpy.testing import assert_allclose
from sklearn.base import clone

import mam_longitudinal as ml

pytestmark = pytest.mark.filterwarnings(
    "ignore::mam_longitudinal.DataWarning", "ignore::mam_longitudinal.TuningWarning"
)

RECORDS = {
    "gaussian": lambda z: z,
    "log": lambda z: np.exp(z / 2),
    "count": lambda z: np.random.default_rng(0).poisson(np.exp(z / 2)),
    "binary": lambda z: 1 * (z > 0),
    "ordinal": lambda z: np.digitize(z, [-1, 0, 1]),
}
MARKERS = {
    "spline": lambda **given: ml.SplineMixedModel(**COLUMNS, **{"covariates": "arm", "n_basis": 3} | given),
    "low-rank": lambda **given: ml.LowRankMixedModel(**COLUMNS, **{"covariates": "arm", "n_basis": 3} | given),
    "modal": lambda **given: ml.ModalTrajectoryModel(**COLUMNS, **{"force": "arm", "n_basis": 3} | given),
}
ESTIMATORS = MARKERS | {
    "joint": lambda **given: ml.JointModel(MARKERS["spline"](**given), "until", "died"),
    "classes": lambda **given: ml.LatentClassModel(MARKERS["spline"](**given), 2),
}
every_family = pytest.mark.parametrize("family", RECORDS)


@cache
def trial(family="gaussian", subjects=72, tails=False):
    """Six sites, two kinds of course, and an event that has nothing to do with the marker."""
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(subjects), 6)
    time = np.tile(np.arange(6.0), subjects)
    level, slope, age = rng.normal(size=(3, subjects))
    noise = rng.standard_t(2.5, len(who)) if tails else rng.normal(size=len(who))
    z = level[who] + 0.15 * slope[who] * time + 0.5 * np.cos(who % 6) + 0.6 * (time - 2) * (who % 7 < 3) + 0.5 * noise
    death = rng.exponential(10, subjects)[who]
    visits = pd.DataFrame({"id": who, "time": time, "y": RECORDS[family](z), "site": who % 6, "age": age[who]})
    visits = visits.assign(arm=np.where(who % 2, "b", "a"), until=death.clip(max=5.5), died=death < 5.5)
    return visits.assign(w=1 + visits.index % 3).query("time <= until")


@cache
def fitted(estimator, family):
    return ESTIMATORS[estimator](family=family).fit(trial(family))


ARGUMENTS = {
    "default": {},
    "sites": {"cluster": "site"},
    "reml": {"smoothing": 0, "shrinkage": 0, "n_basis": 2, "method": "reml"},
    "strata": {"spread_by": "arm"},
    "limit": {"lower_limit": -1},
}


@pytest.mark.parametrize(
    ("marker", "given"),
    [(marker, {}) for marker in ("low-rank", "modal")]
    + [("spline", given) for given in ARGUMENTS.values()]
    + [("spline", {"family": family}) for family in list(RECORDS)[1:]],
    ids=str,
)
def test_an_event_that_takes_nothing_from_the_marker_changes_nothing(marker, given):
    visits = trial(given.get("family", "gaussian"))
    together = ml.JointModel(MARKERS[marker](**given), "until", "died", association=[]).fit(visits)
    alone = MARKERS[marker](**given).fit(visits)
    assert_allclose(together.contrast("arm", at=[1, 3]), alone.contrast("arm", at=[1, 3]), rtol=1e-4)
    assert_allclose(together.predict_interval(visits), alone.predict_interval(visits), atol=1e-4)
    assert together.marker_.log_likelihood_ == pytest.approx(alone.log_likelihood_, abs=0.2)


@pytest.mark.parametrize("option", ["sites", "reml"])
def test_a_joint_model_keeps_the_markers_units(option):
    """Arms are by site, so six sites leave about four degrees of freedom, whether or not the event counts."""
    joint = ESTIMATORS["joint"](**ARGUMENTS[option]).fit(trial())
    jointly, alone = (model.contrast("arm", at=3).iloc[0] for model in (joint, clone(joint.model).fit(trial())))
    assert jointly["se"] == pytest.approx(alone["se"], rel=0.15)
    assert jointly["df"] == pytest.approx(alone["df"], rel=0.25)


@pytest.mark.parametrize("given", [*ARGUMENTS.values(), {"family": "count"}, {"family": "ordinal"}], ids=str)
def test_one_class_is_the_model_itself(given):
    visits = trial(given.get("family", "gaussian"))
    one = ml.LatentClassModel(MARKERS["spline"](**given), 1).fit(visits)
    itself = clone(one.model).fit(visits)
    assert_allclose(one.predict_interval(visits), itself.predict_interval(visits))
    assert_allclose(one.class_means([0, 3]), itself.contrast(at=[0, 3])[["estimate", "lower", "upper"]])


def test_clusters_widen_the_bands_of_classes():
    visits = trial().assign(y=lambda table: table["y"] + 2 * np.cos(table["site"]))
    with_sites = ESTIMATORS["classes"](cluster="site").fit(visits)
    kind = visits.groupby("id")["id"].first() % 7 < 3
    assert np.mean((with_sites.memberships()[2] > 0.5) == kind) > 0.85
    bands = [model.class_means([2]) for model in (with_sites, fitted("classes", "gaussian"))]
    wide, narrow = (band["upper"] - band["lower"] for band in bands)
    assert (wide > 3 * narrow).all()


@every_family
@pytest.mark.parametrize("estimator", [*MARKERS, "joint"])
def test_there_is_one_population_mean_and_one_effect(estimator, family):
    model, times = fitted(estimator, family), [0, 2, 4.5]
    mean, effect = model.contrast(at=times), model.contrast("arm", at=times)
    assert_allclose(model.mean_curve(times)["y"], mean["estimate"], equal_nan=False)
    assert_allclose(model.mean_interval(times), mean[["lower", "upper"]], equal_nan=False)
    assert_allclose(model.effect("arm", times).iloc[:, 0], effect["estimate"], equal_nan=False)
    assert_allclose(model.effect_interval("arm", times), effect[["lower", "upper"]], equal_nan=False)


def assert_draws_follow_the_quantiles(model, rows, kind="measurement"):
    """A count or a grade may be equal to its quantile."""
    levels = np.array([0.005, 0.25, 0.75, 0.995])
    draws = model.simulate(rows, 4000, kind=kind, random_state=0)[..., None]
    quantiles = model.predict_quantiles(rows, list(levels), kind=kind).to_numpy()
    luck = 4.5 * np.sqrt(levels * (1 - levels) / 4000)
    assert np.all(np.mean(draws < quantiles, axis=0) < levels + luck)
    assert np.all(np.mean(draws <= quantiles, axis=0) > levels - luck)


ROWS = pd.DataFrame({"id": [0, 1, 999], "time": [2.0, 6.0, 1.0], "arm": ["a", "b", "a"], "site": [0, 1, 2]})


@every_family
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_draws_follow_the_quantiles(estimator, family):
    assert_draws_follow_the_quantiles(fitted(estimator, family), ROWS)


@pytest.mark.parametrize("given", [{}, {"cluster": "site"}, {"lower_limit": -1}], ids=str)
@pytest.mark.parametrize("estimator", ["spline", "classes"])
def test_draws_follow_the_quantiles_under_heavy_tails(estimator, given):
    model = ESTIMATORS[estimator](**given).fit(trial(subjects=150, tails=True))
    assert_draws_follow_the_quantiles(model, ROWS)
    assert_draws_follow_the_quantiles(model, ROWS, "curve")


@every_family
@pytest.mark.parametrize("estimator", ["joint", "classes"])
def test_a_wrapper_answers_as_any_model_does(estimator, family):
    visits, plain, wrapper = trial(family), fitted("spline", family), fitted(estimator, family)
    questions = {"predict_quantiles": (visits, [0.5]), "predict_rate": (visits,), "residuals": (), "score": (visits,)}
    questions |= {"z_scores": (), "features": (None, None, None, 0.9, visits.head(12)), "dropout": ()}
    for method, arguments in questions.items():
        ours, theirs = (np.asarray(getattr(model, method)(*arguments), float) for model in (wrapper, plain))
        assert ours.shape == theirs.shape and np.isfinite(ours).all(), method
    assert np.corrcoef(wrapper.residuals()["z"], plain.residuals()["z"])[0, 1] > 0.8


# A value for every argument of the estimators, other than its default and the one that ESTIMATORS gives it.
OTHER_VALUES = {
    "covariates": ["age"],
    "adjust": "age",
    "reference": {"arm": "b"},
    "cluster": "site",
    "family": "power",
    "event_label": 1,
    "exposure": "w",
    "lower_limit": -1,
    "upper_limit": 2,
    "weight": "w",
    "spread_by": "arm",
    "rank": 1,
    "basis": "fourier",
    "n_basis": 4,
    "smoothing": 0,
    "shrinkage": 0,
    "method": "reml",
    "covariance_type": "ar1",
    "df": "kenward-roger",
    "tol": 10,
    "max_iter": 1,
    "extrapolate": False,
    "random_state": 1,
    "force": "age",
    "penalty": 3.0,
    "n_grid": 4,
    "thresholding": "hard",
    "solver": "proximal",
}
OF_THE_SEARCH = {"max_group_size", "max_term_size", "together", "apart"}  # these are tested with a structure to find
UNTRIED = {*COLUMNS, *OF_THE_SEARCH, "n_jobs"}  # the last must change nothing
ESTIMATORS_AND_COMPLETION = ESTIMATORS | {
    "soft-impute": lambda **given: ml.SoftLongitudinalImpute(**COLUMNS, **{"covariates": "arm", "n_basis": 3} | given)
}


def numbers_of(model):
    rows = trial().head(8).assign(time=np.linspace(0, 7, 8))
    drawn = model.simulate(rows, 1) if hasattr(model, "simulate") else model.tuning_["error"].head(1)
    by_arm = model.centiles([0.5], [1], by="arm") if "arm" in str(model.get_params()) else [0, 0]
    return np.r_[np.ravel(model.predict_interval(rows)), np.ravel(drawn), np.ravel(by_arm)]


@cache
def usual_numbers(estimator):
    return numbers_of(ESTIMATORS_AND_COMPLETION[estimator]().fit(trial()))


def arguments_of(estimator):
    model = ESTIMATORS_AND_COMPLETION[estimator]()
    return sorted(set(inspect.signature(type(getattr(model, "model", model))).parameters) - UNTRIED)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("estimator", "argument"),
    [
        pytest.param(estimator, argument, marks=[pytest.mark.slow] * (estimator in ("classes", "low-rank")))
        for estimator in ESTIMATORS_AND_COMPLETION
        for argument in arguments_of(estimator)
    ],
)
def test_every_argument_is_honoured_or_refused(estimator, argument):
    model = ESTIMATORS_AND_COMPLETION[estimator](**{argument: OTHER_VALUES[argument]})
    try:
        model.fit(trial())
    except ValueError as error:
        assert argument in ("event_label", "exposure", "covariance_type", "df") and argument in str(error)
    else:
        assert abs(numbers_of(model) - usual_numbers(estimator)).max() > 1e-9
