"""Several outcomes, and filling a table's gaps."""

import numpy as np
import pandas as pd
import pytest
from common import cohort, every_model, fitted, rmse
from numpy.testing import assert_allclose

import mam_longitudinal as ml

pytestmark = pytest.mark.filterwarnings("ignore:Left out", "ignore:n_classes is 2")
both_models = pytest.mark.parametrize("model", [ml.LowRankMixedModel, ml.SoftLongitudinalImpute])


def unlike_series():
    """A smooth series with hardly any noise, and an unrelated rough one. Also the cells that are hidden."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"id": np.arange(40).repeat(12), "time": np.tile(np.arange(12.0), 40)})
    slow = rng.normal(size=(40, 1)) + 0.01 * rng.normal(size=(40, 12)).cumsum(axis=1).cumsum(axis=1)
    table["smooth"] = slow.ravel() + 0.002 * rng.normal(size=480)
    table["rough"] = (rng.normal(size=(40, 12)).cumsum(axis=1) + rng.normal(size=(40, 12))).ravel()
    return table, rng.random((480, 2)) < 0.25


def related_series(subjects=120):
    """The level of z is the slope of y."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"id": np.arange(subjects).repeat(4), "time": rng.random(4 * subjects)})
    level, slope = rng.normal(size=(2, subjects)).repeat(4, axis=1)
    table["y"] = level + 3 * slope * (table["time"] - 0.5) + 0.1 * rng.normal(size=len(table))
    return table.assign(curve=slope, z=slope + 0.7 * rng.normal(size=len(table)))


@both_models
def test_a_precise_series_loses_nothing_to_a_noisy_one(model):
    table, hidden = unlike_series()
    names = ["smooth", "rough"]
    known = table.assign(**table[names].mask(hidden))
    together = model("id", "time", names, family="gaussian").fit(known)
    for k, name in enumerate(names):
        alone = model("id", "time", name, family="gaussian").fit(known)
        rows = table[hidden[:, k]]
        assert rmse(together.predict(rows)[:, k], rows[name]) < 1.08 * rmse(alone.predict(rows), rows[name])
        assert together.sharing_.loc[name, ["n_basis", "rank"]].tolist() == [alone.n_basis_, alone.rank_]


@both_models
def test_a_level_gains_from_another_outcomes_slope_and_the_reports_say_so(model, tmp_path):
    table = related_series()
    together = model("id", "time", ["y", "z"]).fit(table)
    alone = model("id", "time", "z").fit(table)
    assert rmse(together.predict(table)[:, 1], table["curve"]) < 0.8 * rmse(alone.predict(table), table["curve"])
    words = f"{together.sharing_.loc['z', 'gain']:.0%} for z"
    assert words in " ".join(str(together.summary()).split()) and words in together.describe()
    assert_allclose(together.covariance([0.5]).iloc[1, 1], table["curve"].var(), rtol=0.3)

    together.save(tmp_path / "model.mam")
    loaded = ml.load(tmp_path / "model.mam")
    assert_allclose(loaded.predict_interval(table, history=table), together.predict_interval(table))
    assert_allclose(loaded.covariance(), together.covariance())
    assert loaded.describe() == together.describe()


@both_models
def test_an_outcome_that_is_measured_once_is_predicted_from_the_others(model):
    table = related_series()
    fit = model("id", "time", ["y", "z"]).fit(table.assign(z=table["z"][::4]))
    from_y_alone = fit.predict(table, history=table.assign(z=np.nan))[:, 1]
    assert rmse(from_y_alone, table["curve"]) < 0.45 * table["curve"].std()


def test_a_given_penalty_solves_the_papers_stacked_problem():
    """The slow way: soft-impute on the two standardised matrices side by side, with a constant for a basis."""
    table = related_series(30)
    fit = ml.SoftLongitudinalImpute("id", "time", ["y", "z"], n_basis=1, penalty=1.0, tol=1e-12).fit(table)
    values = table[["y", "z"]].to_numpy()
    means = ((values - values.mean(axis=0)) / values.std(axis=0)).reshape(30, 4, 2).mean(axis=1)
    left, sizes, right = np.linalg.svd(means, full_matrices=False)
    slow = left * np.maximum(sizes - np.sqrt(30) / 4, 0) @ right
    assert_allclose(fit.predict(table)[::4], values.mean(axis=0) + slow * values.std(axis=0), atol=1e-3)
    assert "share one basis" in fit.describe()


def test_amplitudes_of_outcomes_that_share_scores_converge():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"id": np.arange(80).repeat(5), "time": np.tile(np.arange(5.0), 80)})
    table["arm"] = np.where(table["id"] % 2, "drug", "placebo")
    level = rng.normal(size=80).repeat(5)
    table["y"] = level * np.where(table["arm"] == "drug", 2, 1) + 0.2 * rng.normal(size=400)
    table["z"] = level + 0.2 * rng.normal(size=400)
    options = {"covariates": "arm", "spread_by": "arm", "rank": 1, "n_basis": 4, "max_iter": 40}
    fit = ml.LowRankMixedModel("id", "time", ["y", "z"], family="gaussian", **options).fit(table)
    spread = fit.spread_["relative_spread"]
    ratios = spread.loc["drug"] / spread.loc["placebo"]
    assert fit.converged_ and ratios["y"] / ratios["z"] == pytest.approx(2, rel=0.05)


@pytest.mark.parametrize("seed", [0, 2])
def test_noise_that_grows_steeply_with_the_level_does_not_run_away(seed):
    """The noise is in proportion to a value that spans two orders of magnitude."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"id": np.arange(150).repeat(5), "time": rng.random(750)})
    curve = np.exp(rng.uniform(-2, 2, 150).repeat(5) + table["time"])
    table["y"] = curve * np.exp(0.2 * rng.normal(size=750))
    fit = ml.LowRankMixedModel("id", "time", "y", family="gaussian", max_iter=150).fit(table)
    assert "changes with the level" in " ".join(str(fit.summary()).split())
    assert fit.converged_ and rmse(fit.predict(table), curve) < 0.6 * rmse(table["y"], curve)


@pytest.mark.parametrize("top", [1, np.inf])
def test_completion_stays_within_the_possible_values(top):
    table = cohort()
    table["y"] = np.exp(table["y"]) if top > 1 else 1.0 * (table["y"] > 1)
    fit = ml.SoftLongitudinalImpute("id", "time", "y").fit(table)
    values = np.c_[fit.predict(table), fit.predict_interval(table)]
    assert values.min() == 0 and values.max() <= top
    unbounded = ml.SoftLongitudinalImpute("id", "time", "y", family="gaussian").fit(table)
    assert_allclose(fit.mean_curve(), unbounded.mean_curve().clip(0, top))


@every_model
def test_impute_fills_only_the_gaps_and_keeps_the_table(model):
    table = cohort(12, seed=5).sample(frac=1, random_state=0).assign(note="x")
    table = table.assign(id=table["id"] + 1000).set_axis(np.arange(len(table)) // 2)
    gaps = (table.groupby("id").cumcount() == 1).to_numpy()
    panel = table.assign(y=np.where(gaps, np.nan, table["y"]))
    filled = fitted(model).impute(panel)
    assert panel["y"].isna().sum() == gaps.sum()
    pd.testing.assert_frame_equal(filled[~gaps], table[~gaps])
    assert_allclose(filled["y"][gaps], fitted(model).predict(table[gaps], history=table[~gaps]))
    pd.testing.assert_frame_equal(fitted(model).impute(table), table)


def test_impute_gives_each_family_its_own_values_and_types():
    table = cohort(50)
    y = table["y"]
    table["count"] = pd.array(np.random.default_rng(0).poisson(np.exp(y / 2)), "Int64")
    table["ill"] = np.where(y > 1, "yes", "no")
    table["grade"] = pd.cut(y, [-np.inf, 0, 2, np.inf], labels=["mild", "bad", "worst"])
    table["score"] = (10 * y).round().clip(lower=0).astype("Int64")
    families = {"count": "count", "ill": "binary", "grade": "ordinal", "score": "gaussian"}
    place = np.arange(len(table)) % 4
    panel = table.assign(**{name: table[name].mask(place == k) for k, name in enumerate(families)})
    options = {"family": families, "lower_limit": {"score": 0}, "n_basis": 4}
    filled = ml.LowRankMixedModel("id", "time", list(families), **options).fit(panel).impute(panel)
    assert filled.notna().all(axis=None) and filled["count"].min() >= 0 and filled["score"].min() == 0
    assert filled.dtypes.drop("score").equals(panel.dtypes.drop("score"))
    assert (filled["ill"] == table["ill"])[place == 1].mean() > 0.8
    assert (filled["grade"] == table["grade"])[place == 2].mean() > 0.7


def test_impute_reads_a_covariate_from_an_empty_row_and_serves_the_wrappers():
    table = cohort(40)
    table = table.assign(arm=table["id"] % 2, until=1.1 + table["id"] / 40, died=table["id"] % 3 > 0)
    inner = ml.SplineMixedModel("id", "time", "y", covariates="arm", n_basis=4)
    panel = pd.DataFrame({"id": 99, "time": [0.2, 0.5], "y": [None, 1.0], "arm": [1, None]})
    known = panel.assign(arm=1)
    for model in (ml.JointModel(inner, "until", "died"), ml.LatentClassModel(inner, 2)):
        model.fit(table)
        assert model.impute(panel)["y"][0] == pytest.approx(model.predict(known[:1], history=known[1:]).item())
