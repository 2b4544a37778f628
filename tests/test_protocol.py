"""The protocol's MMRM, the questions of an analysis plan, and power."""

import io
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import nct, t

from mam_longitudinal import JointModel, LatentClassModel, SplineMixedModel, load, mmrm, plots
from mam_longitudinal.cli import curves

KEYS = "id", "week", "y"
WEEKS = [2, 4, 8]


@cache
def trial(subjects=120):
    rng = np.random.default_rng(0)
    who, when = np.indices((subjects, 3)).reshape(2, -1)
    visits = pd.DataFrame({"id": who, "week": np.array(WEEKS)[when], "arm": np.array(["control", "drug"])[who % 2]})
    visits = visits.assign(sex=np.array(["F", "M"])[who // 2 % 2], site=who % 12, base=rng.normal(size=subjects)[who])
    noise = rng.normal(size=subjects)[who] + rng.normal(size=(subjects, 3)).cumsum(axis=1).ravel()
    return visits.assign(y=10 + visits["base"] - 0.1 * visits["week"] * (who % 2) + noise)[(when < 2) | (who % 5 > 0)]


@cache
def fitted(**options):
    return mmrm(*KEYS, covariates=[("arm", "sex")], adjust="base", **options).fit(trial())


def test_newtons_method_and_em_reach_one_answer():
    by_em = SplineMixedModel(*KEYS, covariates=[("arm", "sex")], adjust="base", n_basis=3, smoothing=0, shrinkage=0)
    by_em.set_params(method="reml").fit(trial())
    assert_allclose(fitted().contrast("arm", at=WEEKS), by_em.contrast("arm", at=WEEKS), rtol=1e-3)
    assert_allclose([fitted().aic_, fitted().bic_], [by_em.aic_, by_em.bic_], atol=0.01)


def test_a_list_falls_back_and_says_so():
    visits = trial()[trial()["week"] != np.where(trial()["id"] % 4 < 2, 2, 8)]
    model = mmrm(*KEYS, covariates="arm", covariance=["unstructured", "ar1"]).fit(visits)
    assert model.covariance_type_ == "ar1"
    assert "AR(1) covariance" in str(model.summary()) and "'unstructured' was tried first" in model.describe()
    with pytest.raises(ValueError, match="no subject attended both of.*Name a simpler one"):
        mmrm(*KEYS, covariates="arm").fit(visits)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda v: v.query("id < 4"), {}, "too few subjects"),
        (lambda v: v.assign(week=v["week"] + (v["id"] % 29) / 30), {}, "Round the times"),
        (lambda v: v.assign(week=v["week"].mask(v.index == 1, 5)), {"covariance": "ar1"}, "few subjects share"),
        (lambda v: pd.concat([v, v[:1].assign(y=3.0)]), {}, "two values of 'y' at one 'week'"),
        (lambda v: v.assign(y=v["y"].round().abs()), {"family": "count"}, "does not go with family='count'"),
        (lambda v: v, {"covariance": "AR1"}, "covariance"),
        (lambda v: v, {"df": "kenward-roger", "method": "ml"}, "is for REML"),
    ],
)
def test_a_covariance_that_cannot_be_fitted_says_why(change, options, message):
    with pytest.raises(ValueError, match=message):
        mmrm(*KEYS, covariates="arm", **options).fit(change(trial()))


def test_a_wrapper_refuses_a_named_covariance():
    for wrapper in (LatentClassModel(mmrm(*KEYS)), JointModel(mmrm(*KEYS), "until", "died")):
        with pytest.raises(ValueError, match="takes no covariance_type"):
            wrapper.fit(trial().assign(until=9, died=trial()["id"] % 2))


def test_a_tuned_fit_has_no_aic():
    model = SplineMixedModel(*KEYS).fit(trial())
    assert not hasattr(model, "bic_")
    with pytest.raises(ValueError, match="needs a maximised likelihood"):
        _ = model.aic_


def test_the_criteria_do_not_depend_on_the_units_of_time_or_of_an_adjuster():
    other = trial().assign(week=7 * trial()["week"], base=trial()["base"] + 50)
    assert_allclose(mmrm(*KEYS, covariates=[("arm", "sex")], adjust="base").fit(other).aic_, fitted().aic_)


def test_kenward_and_rogers_answers_survive_saving(tmp_path):
    model = fitted(df="kenward-roger", covariance="heterogeneous toeplitz")
    model.save(tmp_path / "model.mam")
    again = load(tmp_path / "model.mam")
    assert_allclose(again.test("arm"), model.test("arm"))
    assert_allclose(*(own.contrast("arm", at=[4, 8], average=True) for own in (again, model)))
    assert again.aic_ == model.aic_ and again.table("arm")["n drug"].isna().all()


@pytest.mark.parametrize("family", [None, "log", "count", "binary", "ordinal"])
def test_weights_give_every_other_contrast(family):
    y = {
        "count": (trial()["y"] / 3).round(),
        "binary": trial()["y"] > 10,
        "ordinal": np.digitize(trial()["y"], [9, 11]),
    }
    visits = trial().assign(y=y.get(family, trial()["y"]))
    model = SplineMixedModel(*KEYS, covariates=[("arm", "sex")], family=family, shrinkage=30).fit(visits)
    simple = {("drug", 8): 1, ("control", 8): -1}
    assert_allclose(model.contrast("arm", weights=simple), model.contrast("arm", at=8))
    crossed = {(sex, *key): sign * weight for key, weight in simple.items() for sex, sign in [("M", 1), ("F", -1)]}
    interaction = model.contrast(("arm", "sex"), at=8)
    assert_allclose(model.contrast("arm", by="sex", weights=crossed), interaction)

    row = model.coefficients([8]).loc["arm: drug by sex: M", 8]
    assert_allclose(row["p"], interaction["p"], rtol=1e-3)
    assert_allclose(np.diag(model.coefficient_covariance()), model.coefficients()["se"] ** 2)


def test_subgroups_means_differ_by_their_contrast():
    means = fitted().adjusted_means("arm", [8], by="sex")["estimate"].unstack("arm")
    assert_allclose(means["drug"] - means["control"], fitted().contrast("arm", at=8, by="sex")["estimate"])


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"average": True}, "for a list of visits"),
        ({"at": [4, 6], "average": True}, "week '6' is not one of"),
        ({"weights": {("drug", 8.3): 1}}, "has a mean only at each visit"),
        ({"at": [4, 4], "average": True}, "list each once"),
        ({"weights": {("placebo", 8): 1}}, "'placebo' is not among"),
        ({"weights": {"drug": 1}}, r"weights maps \(arm, week\)"),
        ({"weights": {("drug", 8): 1}, "at": 8}, "say the whole contrast"),
    ],
)
def test_a_malformed_question_is_refused(question, message):
    with pytest.raises(ValueError, match=message):
        fitted().contrast("arm", **question)


def test_the_table_holds_the_counts_means_and_contrasts_and_exports_as_it_is():
    table = fitted().table("arm")
    assert_allclose(table[["n control", "n drug"]].astype(int), pd.crosstab(trial()["week"], trial()["arm"]))
    assert_allclose(table["mean drug"], fitted().adjusted_means("arm", WEEKS).loc["drug", "estimate"])
    contrasts = fitted().contrast("arm", at=WEEKS)[["estimate", "lower", "upper", "p"]]
    assert_allclose(table[["drug - control", "lower", "upper", "p"]], contrasts)
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(table.to_csv()), index_col=0), table, check_dtype=False)


def test_the_command_fits_the_mmrm_and_writes_its_table(tmp_path):
    trial().to_csv(tmp_path / "trial.csv", index=False)
    options = {"model": "mmrm", "covariance": "ar1,compound symmetry", "df": "kenward-roger", "out": tmp_path / "out"}
    curves(tmp_path / "trial.csv", *KEYS, covariates="arm", **options)
    wanted = mmrm(*KEYS, covariates="arm", covariance="ar1", df="kenward-roger").fit(trial()).table("arm")
    assert_allclose(pd.read_csv(tmp_path / "out/table_1.csv")["upper"], wanted["upper"], rtol=1e-4)


def test_on_a_schedule_the_figure_has_error_bars_and_the_numbers_seen():
    ax = plots.plot_means(fitted(), "arm")
    assert len(ax.containers) == 2
    assert [text.get_text() for text in ax.texts[:3]] == [str(n) for n in fitted().table("arm")["n control"]]


def test_with_no_dropout_the_power_is_the_t_tests():
    model = fitted()
    variance = model.covariance([8]).iloc[0, 0] + model.noise_sd_**2
    wanted = nct.sf(t.ppf(0.975, 78), 78, 1.5 / np.sqrt(2 * variance / 40))
    assert_allclose(model.power("arm", at=8, effect=-1.5, n=40), wanted, rtol=1e-5)


def test_the_size_is_the_least_with_that_power():
    plan = {"at": [4, 8], "average": True, "effect": 0.7, "dropout": 0.3}
    size = fitted().sample_size("arm", **plan, power=0.85, level=0.8)
    less, enough = fitted().power("arm", **plan, n=[int(size["n"]) - 1, int(size["n"])])
    assert less < 0.85 <= enough and size["lower"] < size["n"] < size["upper"]
    assert fitted().sample_size("arm", **plan | {"dropout": 0}, power=0.85) < size["n"]


@pytest.mark.parametrize("question", [{"at": 8}, {"over": (2, 8)}, {"over": (2, 8), "of": "slope"}])
@pytest.mark.parametrize("family", ["gaussian", "log", "count", "binary", "ordinal"])
def test_a_trial_like_the_pilot_has_the_pilots_standard_error(family, question):
    model = pilot(family)
    row = model.contrast("arm", **question).iloc[0]
    effect, se = row["estimate"], row["se"]
    ratio = abs(effect / se) if family == "gaussian" else abs(np.log(effect) * effect / se)
    wanted = nct.sf(t.ppf(0.975, 900), 900, ratio) + nct.sf(t.ppf(0.975, 900), 900, -ratio)
    assert_allclose(model.power("arm", **question, effect=effect, n=500, dropout=0.2), wanted, atol=0.05)


@cache
def pilot(family):
    visits = trial(1000)
    y = visits["y"] + 0.055 * visits["week"] * (visits["arm"] == "drug")
    recorded = {
        "log": np.exp(y / 3),
        "count": np.random.default_rng(0).poisson(np.exp(y / 3 - 2.5)),
        "binary": y > 10,
        "ordinal": np.digitize(y, [8.5, 10, 11.5]),
    }
    return SplineMixedModel(*KEYS, covariates="arm", family=family).fit(visits.assign(y=recorded.get(family, y)))


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ({"at": 12}, "The pilot ran over week 2 to 8"),
        ({"effect": 0}, "a number other than 0"),
        ({"effect": 1e-6}, "needs over 100,000,000 subjects"),
        ({"power": 1}, "No size gives 1"),
        ({"dropout": 30}, "dropout"),
        ({"at": WEEKS}, "one contrast"),
        ({"at": 6}, "has a mean only at each visit"),
        ({"arm": "control"}, "after the first: 'drug'"),
        ({"clusters": 5}, "fitted with cluster="),
    ],
)
def test_a_plan_that_cannot_be_made_says_why(plan, message):
    with pytest.raises(ValueError, match=message):
        fitted().sample_size("arm", **{"at": 8, "effect": 1} | plan)


def test_an_effect_may_not_take_a_probability_past_one():
    with pytest.raises(ValueError, match="outside its possible values"):
        pilot("binary").power("arm", at=8, effect=0.6, scale="difference", n=50)


def test_a_few_clusters_limit_the_power_however_large_they_are():
    visits = trial().assign(y=lambda v: v["y"] + np.random.default_rng(1).normal(0, 1.5, 12)[v["site"]])
    model = SplineMixedModel(*KEYS, covariates="arm", cluster="site", family="gaussian").fit(visits)
    assert model.sample_size("arm", at=8, effect=1.5) % 10 == 0
    with pytest.raises(ValueError, match="With 3 clusters an arm the power is at most"):
        model.sample_size("arm", at=8, effect=1.5, clusters=3)


def test_an_effect_that_differs_between_sites_lowers_the_power():
    visits = trial(600).assign(site=lambda v: v["id"] // 30)
    visits["y"] += np.random.default_rng(0).normal(0, 1.5, 20)[visits["site"]] * (visits["arm"] == "drug")
    model = SplineMixedModel(*KEYS, covariates="arm", cluster="site", family="gaussian").fit(visits)
    wanted = nct.sf(t.ppf(0.975, 19), 19, 0.8 / model.contrast("arm", at=4)["se"].item())
    assert_allclose(model.power("arm", at=4, effect=0.8, n=300), wanted, atol=0.03)


def test_any_of_three_arms_can_be_planned_and_drawn():
    visits = trial().assign(arm=lambda v: np.array(["control", "low", "noisy"])[v["id"] % 3])
    visits["y"] = 10 + (visits["y"] - 10) * np.where(visits["arm"] == "noisy", 3, 1)
    model = SplineMixedModel(*KEYS, covariates=[("arm", "sex")], spread_by="arm", family="gaussian").fit(visits)
    low, noisy = (model.sample_size("arm", at=8, effect=1, arm=arm) for arm in ("low", "noisy"))
    assert noisy > 3 * low
    heading = plots.plot_forest(model, "arm", "sex", at=8, arm="noisy").get_yticklabels()[1].get_text()
    assert f"p = {model.contrast(('arm', 'sex'), at=8).loc[('M', 'noisy'), 'p']:.2g}" in heading


def test_a_baseline_and_one_later_visit_give_the_analysis_of_covariance():
    last = trial().query("week == 8")
    visits = pd.concat([last.assign(week=0, y=last["base"]), last], ignore_index=True)
    model = mmrm(*KEYS, covariates="arm", adjust="base").fit(visits)
    x = np.c_[np.ones(len(last)), last["arm"] == "drug", last["base"]]
    slow, squares = np.linalg.lstsq(x, last["y"], rcond=None)[:2]
    se = np.sqrt(squares[0] / (len(x) - 3) * np.linalg.inv(x.T @ x)[1, 1])
    assert_allclose(model.contrast("arm", at=8)[["estimate", "se", "df"]], [[slow[1], se, len(x) - 3]], rtol=1e-5)
    assert_allclose(model.summary().parts[-1]["estimate"], slow[2], rtol=1e-5)
