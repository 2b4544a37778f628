"""The joint model of a marker and an event."""

from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from common import no_figure
from numpy.testing import assert_allclose
from scipy.special import ndtr
from sklearn.base import clone

import mam_longitudinal as ml
from mam_longitudinal import DataWarning, JointModel, SplineMixedModel, jobs
from mam_longitudinal.cli import main
from mam_longitudinal.datasets import make_events
from mam_longitudinal.tables.checks import silenced

KEYS, WHEN = ("id", "years", "y"), {"at": 2, "within": 2}
VISITS = make_events(200, random_state=2)
Spline = partial(SplineMixedModel, *KEYS)


def joint(marker=None, **options):
    return JointModel(marker or Spline(), "until", "event", **{"covariates": "arm"} | options)


@cache
def fitted():
    return joint().fit(VISITS)


def recorded(visits):
    rng, y = np.random.default_rng(0), visits["y"]
    other = {"log": np.exp(y / 2), "count": rng.poisson(np.exp(2 + y / 3)), "binary": rng.random(len(y)) < ndtr(y + 1)}
    return visits.assign(**other, site=visits["id"] % 12, z=rng.normal(size=len(y)) + visits["id"] % 3)


MARKERS = {
    "low rank": ml.LowRankMixedModel(*KEYS, covariates="arm"),
    "modal": ml.ModalTrajectoryModel(*KEYS, covariates="arm"),
    "two outcomes": ml.LowRankMixedModel("id", "years", ["y", "z"]),
    "clusters": Spline(cluster="site"),
    "a limit": Spline(lower_limit=-3.0),
    "visits": Spline(basis="visits", smoothing=0, shrinkage=0, method="reml"),
    **{family: SplineMixedModel("id", "years", family, family=family) for family in ("log", "count", "binary")},
}


@pytest.mark.parametrize("name", MARKERS)
def test_any_marker_predicts_the_event_and_is_saved_whole(name, tmp_path):
    with silenced():
        model = joint(MARKERS[name]).fit(recorded(VISITS))
        ratios = model.hazard_ratios()
    assert model.converged_
    assert ratios["estimate"].iloc[1] < 0.8
    assert set(ratios.index[ratios["estimate"].isna()]) <= {"z, slope"}  # subjects do not differ in that
    new = recorded(make_events(1500, random_state=3)).query("until > 2")
    risk = model.predict_risk(new, **WHEN)
    happened = new.groupby("id").first().eval("event == 1 and until <= 4")
    assert risk.mean() == pytest.approx(happened.mean(), abs=0.07)
    assert np.corrcoef(risk, happened)[0, 1] > 0.25
    for subjects in (False, True):
        model.save(tmp_path / "model.mam", subjects=subjects)
        opened = ml.load(tmp_path / "model.mam")
        assert_allclose(opened.predict_risk(new, **WHEN), risk, atol=1e-6)
        with silenced():
            pd.testing.assert_frame_equal(opened.hazard_ratios(), ratios)
    assert str(opened.summary()) == str(model.summary())


def on_dates(visits):
    start = pd.Timestamp("2020-01-01")
    return visits.assign(**{name: start + pd.to_timedelta(100 * visits[name], "D") for name in ("years", "until")})


@pytest.mark.parametrize(
    ("visits", "options"),
    [
        (VISITS.assign(event=VISITS["event"] == 1), {}),
        (VISITS.assign(event=VISITS["event"] + 1), {"censored": 1}),
        (VISITS.assign(event=np.where(VISITS["event"], "dead", "alive")), {"censored": "alive"}),
        (VISITS.assign(**{name: VISITS[name].where(VISITS["years"] == 0) for name in ("until", "event", "arm")}), {}),
        (VISITS.iloc[::-1], {}),
        (VISITS.assign(start=0), {"entry": "start"}),
    ],
    ids=["booleans", "1 and 2", "labels", "on one row", "reversed", "entry"],
)
def test_other_codings_give_the_same_risks(visits, options):
    risk = joint(**options).fit(visits).predict_risk(**WHEN).sort_index()
    assert_allclose(risk, fitted().predict_risk(**WHEN), atol=0.02)


def test_dates_ties_and_a_visit_on_the_day():
    risk = joint().fit(on_dates(VISITS)).predict_risk(at="2020-07-19", within=pd.Timedelta(days=200))
    assert_allclose(risk, fitted().predict_risk(**WHEN), atol=1e-3)
    last = VISITS.groupby("id")["years"].transform("max")
    tied = joint().fit(VISITS.assign(until=np.where(VISITS["id"] % 4, np.ceil(VISITS["until"]), last)))
    assert tied.hazard_ratios().loc["y, value", "upper"] < 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"until": VISITS["until"].mask(VISITS["id"] == 7, -1)}, "'until' is before a visit for id 7"),
        ({"until": VISITS["until"] + (VISITS.index == 0)}, "'until' differs between rows for id 0"),
        ({"event": VISITS["event"].mask(VISITS["id"] == 7)}, "'event' is missing for id 7"),
        ({"event": VISITS["event"] + 1}, "as in censored=1"),
        ({"until": 365 * VISITS["until"]}, "Give it in the units of 'years'"),
        ({"until": 4 * VISITS["until"]}, "Give it in the units of 'years'"),
        ({"until": 30 + VISITS["id"] % 7}, "naming the start of follow-up as entry"),
        ({"years": VISITS["years"].mask(VISITS["years"] == 0, -4)}, "the index date, as entry"),
        ({"event": 0}, "'event' has no events"),
        ({"arm": "drug"}, "is constant"),
    ],
)
def test_bad_events_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        joint().fit(VISITS.assign(**change))


def test_few_events_warn():
    with pytest.warns(DataWarning, match="under ten each"):
        joint().fit(VISITS.assign(event=VISITS["event"] * (VISITS["id"] < 25)))


def test_a_risk_uses_only_what_was_known():
    model, new = fitted(), make_events(30, random_state=4).query("until > 2")
    risk = model.predict_risk(new, **WHEN)
    later = new.assign(y=new["y"].mask(new["years"] > 2, 99)).drop(columns=["until", "event"])
    pd.testing.assert_series_equal(model.predict_risk(later, **WHEN), risk)
    with pytest.warns(DataWarning, match="covariates alone"):
        blank = model.predict_risk(new.query("years > 2"), **WHEN)
    assert blank.round(6).nunique() == 2
    band = model.predict_risk(new, **WHEN, level=0.9)
    assert (band["lower"] < risk).all()
    assert (risk < band["upper"]).all()
    assert (model.predict_risk(new, at=2, within=1) < risk).all()


def test_an_event_lowers_the_subjects_own_curve():
    died = VISITS.query("event == 1 and years == 0").assign(years=lambda v: v["until"].clip(upper=5))
    assert np.mean(fitted().predict(died) - Spline().fit(VISITS).predict(died)) < -0.15


def test_a_competing_cause_has_its_own_hazard():
    visits = make_events(600)
    other = np.random.default_rng(1).exponential(8, 600)[visits["id"]]
    visits = visits.assign(
        event=visits["event"].mask(other < visits["until"], 2), until=visits["until"].clip(upper=other)
    )
    ratios = joint(censored=0, association="value").fit(visits.query("years <= until")).hazard_ratios()
    for cause, truth in {1: np.exp(-0.9), 2: 1}.items():
        assert ratios.loc[(cause, "y, value"), "lower"] < truth < ratios.loc[(cause, "y, value"), "upper"]


def test_delayed_entry_counts_no_time_before_it():
    visits = make_events(1200)
    late = visits[(visits["id"] % 3 == 0) | (visits["until"] > 2)]
    late = late.assign(start=np.where(late["id"] % 3 == 0, 0, 2))
    early = [
        joint(entry=entry).fit(table).predict_risk(visits, at=0, within=2).mean()
        for table, entry in [(visits, None), (late, "start"), (late, None)]
    ]
    assert early[1] == pytest.approx(early[0], rel=0.25)
    assert early[2] < 0.55 * early[0]


def test_clone_and_nested_arguments():
    model = clone(fitted()).set_params(model__n_basis=2).fit(VISITS)
    assert model.marker_.n_basis_ == 2
    assert not hasattr(model.model, "n_basis_")
    with pytest.raises(TypeError, match="with a likelihood"):
        joint(ml.SoftLongitudinalImpute(*KEYS)).fit(VISITS)


@pytest.mark.parametrize(
    "labels", [["alive", "dead"], *(pytest.param(codes, marks=pytest.mark.slow) for codes in (None, [1, 2]))]
)
def test_the_job_gives_the_packages_risks(tmp_path, monkeypatch, labels):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(jobs, "figure_bytes", no_figure)
    VISITS.assign(event=np.array(labels or [0, 1])[VISITS["event"]]).to_csv("in.csv", index=False)
    flags = "--subject id --time years --outcome y --event-time until --event event --covariates arm"
    when, coding = ["--at", "2", "--within", "2"], ["--censored", str(labels[0])] if labels else []
    assert main(["events", "in.csv", *flags.split(), *when, *coding]) == 0
    risks = pd.read_csv("results/risks.csv", index_col="id")["risk"].sort_index()
    assert_allclose(risks, fitted().predict_risk(**WHEN), atol=0.02)
    assert pd.read_csv("results/validation.csv").eval("brier < brier_without_marker").all()
    assert main(["predict", "results/model.mam", "in.csv", *when, "--out", "new"]) == 0
    assert_allclose(pd.read_csv("new/risks.csv", index_col="id")["risk"][risks.index], risks, atol=1e-5)


def test_slips_are_remarked():
    with pytest.warns(DataWarning, match="Not all of censored"):
        joint(censored=[0, 9]).fit(VISITS)
    with pytest.warns(DataWarning, match="had an event by then"):
        risks = fitted().predict_risk(VISITS, **WHEN)
    ended = VISITS.query("event == 1 and until <= @WHEN['at']")["id"]
    assert set(risks.index[risks.isna()]) == set(ended)
    with pytest.raises(ValueError, match="a number in the units of 'years'"):
        fitted().predict_risk(at=2, within=pd.Timedelta(days=7))
    model = joint(Spline(covariates="arm", adjust="dose")).fit(VISITS.assign(dose=np.cos(VISITS.index)))
    with pytest.raises(ValueError, match="'dose' changes"):
        model.survivor_means()
    with pytest.raises(ValueError, match="already allows for dropout"):
        model.contrast("arm", missing="copy reference")


def test_a_slope_on_dates_is_per_year():
    dated = joint().fit(on_dates(VISITS)).hazard_ratios().loc["y, slope per year", "estimate"]
    assert np.log(dated) == pytest.approx(
        np.log(fitted().hazard_ratios().loc["y, slope", "estimate"]) / 3.6525, rel=0.05
    )


def test_a_shared_risk_widens_the_interval_of_a_clusters_covariate():
    subjects = VISITS.groupby("id")["until"].first()
    site = VISITS["id"].map((subjects + np.random.default_rng(0).normal(0, 1.5, 200)).rank() // 17)
    visits = VISITS.assign(site=site, urban=site % 2 == 0)
    apart, together = (joint(Spline(cluster=c), covariates="urban").fit(visits).hazard_ratios() for c in (None, "site"))
    assert together.eval("log(upper / lower)").iloc[0] > 1.3 * apart.eval("log(upper / lower)").iloc[0]
