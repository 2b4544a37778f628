"""Events as registries record them: tied, bunched, late, and with covariates that change."""

import zipfile
from functools import cache

import numpy as np
import pandas as pd
import pytest
from common import no_figure
from numpy.testing import assert_allclose
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

import mam_longitudinal as ml
from mam_longitudinal import DataWarning, jobs
from mam_longitudinal.cli import main
from mam_longitudinal.tables.checks import silenced

GRID = np.arange(0.005, 12, 0.01)


def cohort(seed=0, n=300, rate=0.1, link=0.7, level=0.0, entry=0.0, length=4.0, slope=0.15, noise=0.4, **columns):
    """Yearly visits of straight lines. `rate` is the hazard on GRID apart from the marker's part."""
    rng = np.random.default_rng(seed)
    start, rise = level + rng.normal(size=n), rng.normal(0.1, slope, n)
    hazard = rate * np.exp(link * (start[:, None] + rise[:, None] * GRID))
    time = 0.01 * (np.sum(0.01 * hazard.cumsum(axis=1) < rng.exponential(size=(n, 1)), axis=1) + rng.random(n))
    entry = entry + np.zeros(n)
    until = np.minimum(time, entry + length)
    who, step = np.nonzero(entry[:, None] + np.arange(9) < until[:, None])
    t = entry[who] + step
    y = start[who] + rise[who] * t + noise * rng.normal(size=len(t))
    own = {"until": until, "event": 1 * (time == until), "start": entry, **columns}
    return pd.DataFrame({"id": who, "t": t, "y": y} | {name: values[who] for name, values in own.items()})


def joint(marker=None, **options):
    marker = ml.SplineMixedModel("id", "t", "y", **{"n_basis": 2} | (marker or {}))
    return ml.JointModel(marker, "until", "event", **{"association": "value"} | options)


@cache
def fitted():
    return joint(covariates="arm").fit(cohort(arm=np.resize(["a", "b"], 300)))


def new_cohort(n=200):
    return cohort(1, n, arm=np.resize(["a", "b"], n))


def assert_risks_are_the_shares(model, visits, periods, close):
    subjects = visits.groupby("id").first()
    for at, within in periods:
        share = subjects[subjects["until"] > at].eval(f"event == 1 and until <= {at + within}").mean()
        assert model.predict_risk(at=at, within=within).mean() == pytest.approx(share, abs=close)


def test_an_early_peak():
    visits = cohort(n=500, rate=0.05 + 10 * np.exp(-GRID / 0.02))
    assert_risks_are_the_shares(joint().fit(visits), visits, [(0, 0.05), (0.2, 1), (0, 4)], 0.025)


def test_events_at_checks_are_point_masses():
    visits = cohort(n=500, rate=0.25)
    visits["until"] = np.ceil(visits["until"])
    model = joint().fit(visits)
    assert_risks_are_the_shares(model, visits, [(0, 0.9), (0, 1), (1, 2)], 0.02)
    assert model.predict_risk(at=0, within=0.9, level=0.95)["upper"].max() < 1e-6
    assert np.log(model.hazard_ratios()["estimate"].item()) == pytest.approx(0.7, abs=0.12)


def test_events_at_entry_raise_no_later_risk():
    visits = cohort()
    sudden = visits["id"] % 6 == 0
    visits = visits.assign(until=visits["until"].mask(sudden, 0), event=visits["event"].mask(sudden, 1))
    visits = visits.query("t <= until")
    assert_risks_are_the_shares(joint().fit(visits), visits, [(0, 0.1), (0, 2)], 0.02)


@pytest.mark.parametrize("ratio", [1, 3])
def test_a_treatment_counts_from_its_own_row(ratio):
    """It starts between visits, on a row with no value of the marker."""
    began = np.random.default_rng(1).uniform(0, 3, 400)
    visits = cohort(n=400, rate=0.1 * np.where(began[:, None] < GRID, ratio, 1), began=began)
    starts = visits.query("t == 0 and began < until").assign(t=lambda rows: rows["began"], y=np.nan, treated=1)
    visits = pd.concat([visits.assign(treated=np.where(visits["t"] == 0, 0, np.nan)), starts])
    with silenced():
        model = joint(covariates="treated").fit(visits)
    row = model.hazard_ratios().loc["treated"]
    assert row["lower"] < ratio < row["upper"] < 2.5 * row["lower"]
    assert "holds from its row" in model.describe()
    later = visits[(visits["began"] > 1) & (visits["until"] > 1)]
    assert_allclose(*(model.predict_risk(own, at=1, within=2) for own in (later, later.query("t <= 1"))))


def test_a_ratio_that_changes_is_given_by_period(tmp_path):
    surgery = np.arange(500) % 2
    visits = cohort(n=500, rate=0.12 * np.where(surgery[:, None], np.where(GRID < 1, 3, 0.3), 1), surgery=surgery)
    model = joint(covariates="surgery").fit(visits)
    _, _, early, late = (row for _, row in model.hazard_ratios().iterrows())
    assert float(early.name.removeprefix("surgery, up to ")) == pytest.approx(1, abs=0.25)
    assert early["lower"] < 3 < early["upper"]
    assert late["lower"] < 0.3 < late["upper"]
    assert list(fitted().hazard_ratios().index) == ["arm: b / a", "y, value"]
    model.save(tmp_path / "model.mam")
    pd.testing.assert_frame_equal(ml.load(tmp_path / "model.mam").hazard_ratios(), model.hazard_ratios())


@pytest.mark.parametrize("events", [0, 1])
def test_an_arm_with_hardly_any_events(events):
    safe = np.arange(300) < 80
    visits = cohort(rate=0.15 * ~safe[:, None], safe=safe)
    visits.loc[visits["id"] < events, "event"] = 1
    row = joint(covariates="safe").fit(visits).hazard_ratios().iloc[0]
    assert row["upper"] < 0.4
    assert row["p"] < 0.01


@pytest.mark.parametrize("length", [1.5, 4], ids=["two times", "four"])
def test_a_slope_that_the_visits_cannot_measure_has_no_ratio(length):
    model = joint(association=["value", "slope"]).fit(cohort(n=150, slope=0, noise=1.5, length=length, rate=0.2))
    with pytest.warns(DataWarning, match="No hazard ratio is given for .*'y, slope'"):
        assert model.hazard_ratios().loc["y, slope"].isna().all()
    assert "No hazard ratio is given" in str(model.summary())


def test_wild_values_do_not_shrink_the_ratio():
    visits = cohort(n=400)
    wild = visits.assign(y=visits["y"] + np.resize([15, *[0] * 30, -15, *[0] * 29], len(visits)))
    with silenced():
        clean, found = (joint().fit(own).hazard_ratios()["estimate"].item() for own in (visits, wild))
    assert found == pytest.approx(clean, rel=0.08)


def test_delayed_entry_recovers_those_who_never_entered():
    visits = cohort(n=900, link=1, slope=0.05, rate=0.08, entry=np.random.default_rng(1).uniform(0, 7, 900))
    model = joint(entry="start").fit(visits)
    assert model.mean_curve([7])["y"].item() == pytest.approx(0.7, abs=0.2)
    assert "conditional on survival" in model.describe()


def test_values_from_before_a_common_start_dilute_no_risk():
    visits = cohort(n=400, rate=0.2 * (GRID > 3), length=7)
    assert_risks_are_the_shares(joint().fit(visits), visits, [(0, 2.8), (3, 1)], 0.03)


def test_a_short_run_in_is_not_time_at_risk():
    visits = cohort()
    screened = pd.concat([visits, visits.query("t == 0").assign(t=-0.3, y=lambda rows: rows["y"] + 0.3)])
    assert joint().fit(screened)._fit.hazard.follow.entry == pytest.approx(0.3 / 3.3)


@pytest.mark.parametrize("marker", [{}, {"cluster": "site", "covariates": "arm"}], ids=["plain", "clusters"])
def test_subjects_with_no_value_of_the_marker_count(marker, tmp_path):
    visits = cohort(rate=0.2, site=np.arange(300) % 10, arm=np.arange(300) % 3 == 0)
    visits["y"] = visits["y"].mask(visits["until"] < 0.5)
    with silenced():
        model = joint(marker).fit(visits)
        assert model.n_events_.sum() == visits.groupby("id")["event"].first().sum()
        assert_risks_are_the_shares(model, visits, [(0, 0.5), (0, 3)], 0.03)
        model.save(tmp_path / "model.mam", subjects=True)
        assert_allclose(ml.load(tmp_path / "model.mam").mean_interval([2]), model.mean_interval([2]))


def test_the_hazard_follows_the_clusters_curve():
    site = np.arange(200) % 5
    visits = cohort(n=200, level=site - 2.0, link=1, slope=0.05, site=site)
    history = pd.DataFrame({"id": [-1, -1, -2, -2], "t": [0, 1] * 2, "y": [-2, -2, 2, 2], "site": [0, 0, 4, 4]})
    risks = joint({"cluster": "site"}).fit(visits).predict_risk(history, at=1, within=2)
    assert_allclose(risks, 1 - np.exp(-0.2 * np.exp([-1.85, 2.15])), atol=0.1)


def test_a_subjects_own_rows_give_its_fitted_curve():
    visits = cohort(arm=np.resize(["a", "b"], 300))
    own = visits.query("id < 20")
    rows = own.assign(t=2.5)
    assert_allclose(fitted().predict(rows, history=own), fitted().predict(rows), atol=1e-7)
    assert_allclose(fitted().predict(visits, history=own), fitted().predict(visits), atol=1e-7)
    assert abs(fitted().predict(rows, history=own.drop(columns="event")) - fitted().predict(rows)).max() > 0.05


def test_several_horizons_are_each_alone():
    risks = fitted().predict_risk(at=1, within=[1, 3], level=0.9)
    for within in (1, 3):
        assert_allclose(risks.xs(within, axis=1, level="within"), fitted().predict_risk(at=1, within=within, level=0.9))


@pytest.mark.parametrize(
    ("change", "within", "message"),
    [
        ({}, 4, "'until' runs from 0 to 4"),
        ({"arm": "c"}, 1, "'arm' has levels that this model has no hazard ratio for"),
        ({"y": lambda rows: 18 * rows["y"]}, 1, "'y' is far outside"),
    ],
)
def test_risks_that_the_fit_cannot_support_are_refused(change, within, message):
    with pytest.raises(ValueError, match=message):
        fitted().predict_risk(new_cohort().query("until > 1").assign(**change), at=1, within=within)


def test_one_wild_subject_gets_no_risk():
    new = new_cohort().query("until > 1")
    with pytest.warns(DataWarning, match="who get no risk"):
        risks = fitted().predict_risk(new.assign(y=new["y"].mask(new.index == new.index[0], 40)), at=1, within=1)
    assert risks.isna().tolist() == [True] + [False] * (len(risks) - 1)


def test_validation_on_a_new_cohort_up_to_its_end():
    new = new_cohort(800)
    table = fitted().validate(at=[1], within=[2, 3], visits=new)
    risk = fitted().predict_risk(new.query("until > 1"), at=1, within=3)
    happened = new.groupby("id")["event"].first()[risk.index]
    row = table.loc[(1, 3)]
    assert row["brier"] == pytest.approx(np.mean((risk - happened) ** 2))
    assert row["observed_upper"] - row["observed_lower"] == pytest.approx(3.92 * happened.sem(), rel=0.02)
    assert row["auc_without_marker"] < row["auc_lower"] < row["auc"] < row["auc_upper"]
    slope = LogisticRegression(C=1e9).fit(logit(risk).to_frame(), happened).coef_.item()
    assert row["calibration_slope"] == pytest.approx(slope, rel=0.01)
    assert row["calibration_slope_lower"] < slope < row["calibration_slope_upper"]


def test_a_default_file_dates_no_entry_or_exit(tmp_path):
    visits = cohort(entry=np.random.default_rng(1).uniform(0, 2, 300))
    visits["start"] -= 0.0123
    model = joint(entry="start").fit(visits)
    model.save(tmp_path / "model.mam")
    fit = ml.load(tmp_path / "model.mam")._fit
    timeline = fit.hazard.timeline
    kept = fit.marker.schema.clock.restore(np.r_[timeline.limits, timeline.steps, fit.hazard.origin]).to_numpy()
    assert abs(kept[:, None] - visits[["start", "until"]].to_numpy().ravel()).min() > 1e-7
    assert b"follow_up" not in zipfile.ZipFile(tmp_path / "model.mam").read("model.json")


def test_the_markers_results_are_the_joint_fits():
    visits = cohort().assign(y=lambda rows: np.digitize(rows["y"], [-1, 0, 0.5, 2]))
    model = joint({"family": "ordinal"}).fit(visits)
    assert_allclose(model.marker_.cuts_, model._first.schema.families[0].cuts)
    with silenced():
        hurried = joint({"max_iter": 1}).fit(cohort())
    assert not hurried.marker_.converged_
    assert "did not converge" in str(hurried.summary())


def test_a_ratio_says_what_it_is_per():
    with silenced():
        model = joint().fit(cohort().assign(y=lambda rows: np.exp(rows["y"])))
    assert list(model.hazard_ratios().index) == ["y (log scale), value"]
    assert "one unit of the natural logarithm of y" in model.describe()


def test_the_job_validates_several_horizons_on_a_new_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(jobs, "figure_bytes", no_figure)
    for seed, name in enumerate(["in.csv", "new.csv"]):
        cohort(seed, 200).assign(dose=lambda rows: rows["t"] * (rows["id"] % 2)).to_csv(name, index=False)
    flags = "--subject id --time t --outcome y --event-time until --event event --covariates dose --association value"
    assert main(f"events in.csv {flags} --at 1 --within 1,2 --validation new.csv".split()) == 0
    model, new = ml.load("results/model.mam"), pd.read_csv("new.csv")
    assert_allclose(pd.read_csv("results/validation.csv")["auc"], model.validate([1], [1, 2], visits=new)["auc"], 1e-4)
    assert set(pd.read_csv("results/risks.csv")["within"]) == {1, 2}
    assert main(["predict", "results/model.mam", "new.csv", "--history", "new.csv", "--out", "curves"]) == 0
    assert_allclose(pd.read_csv("curves/predicted.csv")["predicted"], model.predict(new, new), atol=1e-4)


def cut_at(visits, end):
    event = visits["event"] * (visits["until"] <= end)
    return visits.assign(event=event, until=visits["until"].clip(upper=end)).query("t <= until")


def test_validation_needs_follow_up_to_the_horizon():
    whole, short = (
        fitted().validate([1], 3, visits=own) for own in (new_cohort(), cut_at(new_cohort(), 1460 / 365.25))
    )
    assert_allclose(short, whole, atol=0.01)
    with pytest.raises(ValueError, match="'until' ends at 3.5 for those followed at 1"):
        fitted().validate([1], 3, visits=cut_at(new_cohort(), 3.5))
    with pytest.raises(ValueError, match="no events in the new cohort"):
        fitted().validate([1], 3, visits=new_cohort().assign(event=0))


@pytest.mark.parametrize("entry", ["start", None])
def test_a_peak_after_each_subjects_own_entry(entry, tmp_path):
    visits = cohort(n=400, rate=0.08 + 3 * np.exp(-20 * GRID))
    first = visits.groupby("id").first()
    start = pd.Timestamp("2010-01-01") + pd.to_timedelta(np.random.default_rng(3).integers(2900, size=400), "D")
    dates = {name: start[visits["id"]] + pd.to_timedelta(365 * visits[name], "D") for name in ("start", "t", "until")}
    with silenced():
        model = joint({"n_basis": 4}, entry=entry, association=["value", "slope"]).fit(visits.assign(**dates))
    with pytest.warns(DataWarning, match="give every time as the time since entry"):
        value, slope = np.log(model.hazard_ratios()["estimate"])
    assert value == pytest.approx(0.7, abs=0.15)
    assert np.isnan(slope)
    assert model.mean_curve(pd.to_datetime(["2016-01-01"]))["y"].item() == pytest.approx(0.1, abs=0.25)
    assert "on the time since each subject's" in str(model.summary())
    model.save(tmp_path / "model.mam")
    day = pd.Timestamp("2015-01-01")
    new = pd.DataFrame({"id": -1 - first.index, "t": day, "start": day, "y": first["y"]})
    risk = ml.load(tmp_path / "model.mam").predict_risk(new, at=day, within=30)
    assert risk.mean() == pytest.approx(np.mean(first["until"] < 30 / 365), abs=0.03)
    if entry:
        with pytest.raises(ValueError, match="'start' is missing"):
            model.predict_risk(new.drop(columns="start"), at=day, within=30)


def test_a_first_value_during_follow_up_is_not_carried_back():
    visits = cohort(began=np.random.default_rng(1).uniform(0, 4, 300))
    starts = visits.query("t == 0 and began < until").assign(t=lambda rows: rows["began"], y=np.nan, treated=1)
    visits["treated"] = np.where(visits["began"] < visits["until"], np.nan, 0)
    with silenced(), pytest.raises(ValueError, match="'treated' is first recorded after entry.*held at entry"):
        joint(covariates="treated").fit(pd.concat([visits, starts]))


def test_a_baseline_covariate_may_stand_beside_the_event():
    visits = cohort(arm=np.resize(["a", "b"], 300))
    visits["arm"] = visits["arm"].mask(visits["id"].duplicated(keep="last"))
    assert_allclose(joint(covariates="arm").fit(visits).hazard_ratios(), fitted().hazard_ratios())


def test_sites_that_differ_in_risk_invent_no_slope():
    site = np.arange(400) // 20
    visits = cohort(n=400, rate=0.1 * np.exp(np.linspace(-2, 2, 20))[site, None], length=5, slope=0.2, site=site)
    model = joint({"cluster": "site", "n_basis": 4}, association=["value", "slope"]).fit(visits)
    with silenced():
        assert model.hazard_ratios().loc["y, slope", "p"] > 0.05


def test_values_from_before_entry_alone_are_not_in_other_units():
    visits = cohort(length=9, rate=0.02, slope=0)
    back = np.random.default_rng(1).uniform(0.1, 1, 300)[visits["id"]]
    visits = visits.query("t < 4").assign(t=-visits["t"] * back, until=visits["until"].clip(upper=4))
    visits["event"] *= visits["until"] < 4
    assert_risks_are_the_shares(joint(entry="start").fit(visits), visits, [(0, 4)], 0.02)


def test_a_covariate_on_the_wrong_scale_has_the_robust_error():
    """Lin and Wei's, for Cox's model."""
    z = np.random.default_rng(1).normal(size=600)
    visits = cohort(n=600, link=0, rate=0.1 * np.exp(z)[:, None], crp=np.exp(0.7 * z))
    ratio = np.log(joint(covariates="crp", association=[]).fit(visits).hazard_ratios().iloc[0, :3])
    until, event, x = visits.groupby("id")[["until", "event", "crp"]].first().to_numpy().T
    share = (until >= until[event == 1, None]) * np.exp(ratio["estimate"] * x)
    share /= share.sum(axis=1, keepdims=True)
    centred = x - share @ x[:, None]
    scores = np.sum((np.eye(600)[event == 1] - share) * centred, axis=0)
    robust = np.linalg.norm(scores) / np.sum(share * centred**2)
    assert 0.95 * robust < (ratio["upper"] - ratio["lower"]) / 3.92 < 1.5 * robust


def test_a_check_that_finds_half_the_events_shrinks_no_ratio():
    arm = np.arange(1500) % 2
    visits = cohort(n=1500, link=0, rate=0.6 * 4.0 ** arm[:, None], length=1, arm=arm)
    visits = pd.concat([visits, visits.assign(t=0.5, y=visits["y"] + np.resize([0.3, -0.2, 0], 1500))]).assign(until=1)
    hazards = -np.log1p(-visits.groupby("arm")["event"].mean())
    ratio = joint(covariates="arm", association=[]).fit(visits).hazard_ratios()["estimate"].item()
    assert ratio == pytest.approx(hazards[1] / hazards[0], rel=0.01)


def test_a_slope_in_days_is_per_a_round_number_of_them():
    years = cohort()
    days = years.assign(t=400 * years["t"], until=400 * years["until"])
    fits = [joint(association="slope").fit(own) for own in (years, days)]
    per_year, per_100 = (np.log(fit.hazard_ratios()["estimate"]) for fit in fits)
    assert per_100["y, slope per 100 t"] == pytest.approx(4 * per_year["y, slope"], rel=0.02)
    assert "across a window of 1200 in t" in fits[1].describe()


def test_checks_that_are_roughly_yearly():
    visits = cohort(n=400, rate=0.15)
    visits["until"] = np.ceil(visits["until"]) + np.random.default_rng(1).normal(0, 0.04, 400)[visits["id"]]
    model = joint().fit(visits)
    assert_risks_are_the_shares(model, visits, [(0, 0.8), (1.2, 0.6), (2.2, 0.6)], 0.004)
    assert_risks_are_the_shares(model, visits, [(0.75, 0.5), (1.75, 0.5)], 0.03)


def test_a_covariate_in_other_units_gets_no_risk():
    visits = cohort(age=np.random.default_rng(1).uniform(40, 80, 300))
    model = joint(covariates="age").fit(visits)
    history = visits.query("until > 1")
    with pytest.raises(ValueError, match="'age' is far outside"):
        model.predict_risk(history.assign(age=365 * history["age"]), at=1, within=1)
    slip = history["id"].iloc[0]
    with pytest.warns(DataWarning, match=rf"leave out id {slip} \(1 in all\)"):
        model.validate([1], 1, visits=visits.assign(age=visits["age"].mask(visits["id"] == slip, 20_000)))


def test_cross_validation_keeps_a_lone_level_in_every_refit():
    visits = cohort(n=200, arm=np.r_[["other"], np.resize(["a", "b"], 199)])
    model = joint(covariates="arm").fit(visits)
    with pytest.warns(DataWarning, match=r"leave out id 0 \(1 in all\)"):
        assert model.validate([0], 2, n_splits=2)["followed"].item() == 199
