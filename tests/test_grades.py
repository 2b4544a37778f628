"""The ordinal family, through the public interface."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from common import COLUMNS, every_mixed_model
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import mam_longitudinal as ml
from mam_longitudinal.cli import main
from mam_longitudinal.datasets import make_events

NAMES = ["None", "mild", "moderate", "severe", "worst"]
CUTS = np.array([-1.5, -1.0, 0.5, 2.0])


def trial(subjects=120, seed=0, spread=0.0):
    """Probit grades 0 to 4. With `spread`, the drug widens the hidden value and does not shift it."""
    rng = np.random.default_rng(seed)
    who, time = np.repeat(np.arange(subjects), 5), np.tile(np.linspace(0, 1, 5), subjects)
    hidden, drug = rng.normal(size=subjects)[who] + rng.normal(size=len(who)), who % 2
    hidden = hidden * (1 + spread * drug) + (0 if spread else time * drug)
    arm = np.where(drug, "drug", "control")
    return pd.DataFrame({"id": who, "time": time, "arm": arm, "y": np.digitize(hidden, CUTS), "hidden": hidden})


def named(visits, names=NAMES):
    return visits.assign(y=pd.Categorical.from_codes(visits["y"], pd.Index(names), ordered=True))


def ordinal(**options):
    return ml.SplineMixedModel(**COLUMNS, **{"family": "ordinal", "covariates": "arm"} | options)


@cache
def fitted():
    return ordinal().fit(trial())


def test_the_cuts_are_recovered_in_sds_of_the_noise():
    """The arms are far apart, so the grades' overall shares would give other cuts."""
    visits = trial(1500)
    model = ordinal().fit(
        visits.assign(y=np.digitize(visits["hidden"] + np.where(visits["arm"] == "drug", 3, -2), CUTS))
    )
    assert_allclose(np.diff(model.cuts_), np.diff(CUTS), rtol=0.07)
    assert model.noise_sd_ == pytest.approx(1)


def test_two_grades_are_the_binary_family():
    visits = trial().assign(y=lambda v: 1 * (v["y"] > 2))
    ours, binary = ordinal().fit(visits), ordinal(family="binary").fit(visits)
    assert_allclose(ours.predict_proba(visits), binary.predict_proba(visits), atol=1e-6)
    assert_allclose(binary.predict_proba(visits)[1], binary.predict(visits))
    assert_allclose(ours.contrast("arm", at=1), binary.contrast("arm", at=1), rtol=1e-4)
    assert ours.log_likelihood_ == pytest.approx(binary.log_likelihood_)


@every_mixed_model
def test_predictions_bands_and_draws_agree_and_stay_on_the_scale(model):
    visits = trial(60).assign(y=lambda v: np.array([1, 2, 3, 4.5, 7])[v["y"]])
    fit, rows = model(**COLUMNS, family="ordinal").fit(visits), visits.head(10)
    p = fit.predict_proba(rows)
    assert list(p) == [1, 2, 3, 4.5, 7]
    assert_allclose(p.sum(axis=1), 1)
    assert_allclose(p @ p.columns.to_numpy(), fit.predict(rows))
    assert_allclose(fit.predict_quantiles(rows, 0.7)[0.7], (p.cumsum(axis=1) >= 0.7).idxmax(axis=1))
    assert set(fit.predict_interval(rows.assign(time=1.2)).to_numpy().ravel()) <= set(p)
    assert set(fit.simulate(rows, 3).ravel()) <= set(p)
    assert fit.mean_curve([0, 1.2])["y"].between(1, 7).all()


def test_labels_count_from_zero_and_auto_takes_an_ordered_category():
    model, visits = ordinal(family="auto").fit(named(trial())), trial()
    assert model.family_ == "ordinal" and list(model.predict_proba(visits)) == NAMES
    assert_allclose(model.predict(visits), fitted().predict(visits))
    assert "higher grade" in model.contrast("arm").columns.name


def test_a_shift_of_the_grades_changes_no_contrast():
    moved = ordinal().fit(trial().assign(y=lambda v: v["y"] - 7))
    for scale in ("odds", "difference"):
        assert_allclose(moved.contrast("arm", scale=scale), fitted().contrast("arm", scale=scale), rtol=1e-5)
    assert_allclose(moved.test("arm"), fitted().test("arm"), rtol=1e-5)
    assert_allclose(moved.mean_interval([0, 1]) + 7, fitted().mean_interval([0, 1]), rtol=1e-5)


def test_reversed_grades_invert_the_odds_ratio():
    reverse = ordinal().fit(trial().assign(y=lambda v: 4 - v["y"]))
    assert_allclose(
        reverse.contrast("arm", at=1)["estimate"] * fitted().contrast("arm", at=1)["estimate"], 1, atol=0.01
    )


def test_auto_weighs_grades_against_counts_and_transforms():
    visits, rng = trial(), np.random.default_rng(0)
    assert ordinal(family="auto").fit(visits.assign(y=visits["y"] + 1)).family_ == "ordinal"
    counts = rng.poisson(np.exp(0.3 * visits["hidden"] - 0.5))
    assert ordinal(family="auto").fit(visits.assign(y=counts)).family_ == "count"


@pytest.mark.parametrize("place", [0, 2, 5])
def test_a_grade_that_nobody_has_merges_its_cuts(place):
    visits, names = named(trial()), [*NAMES[:place], "unused", *NAMES[place:]]
    visits["y"] = visits["y"].cat.set_categories(names)
    p = (model := ordinal().fit(visits)).predict_proba(visits)
    assert (p["unused"] == 0).all()
    assert_allclose(p[NAMES], fitted().predict_proba(visits), atol=1e-8)
    history = visits.head(5).assign(y="unused")
    assert abs(model.predict(history, history).mean() - place) < 1.8


def test_shares_add_up_to_the_adjusted_means():
    shares = fitted().grade_shares("arm", [0, 0.5, 1])
    assert_allclose(shares @ np.arange(5), fitted().adjusted_means("arm", [0, 0.5, 1])["estimate"])


def test_the_summary_says_when_odds_are_not_proportional():
    words = "One odds ratio does not fit all the cuts for arm"
    assert words in str(ordinal().fit(trial(200, spread=1.2)).summary())
    assert words not in str(fitted().summary())


def test_clusters_widen_the_interval():
    visits = trial(200).assign(site=lambda v: v["id"] % 20)
    visits["y"] = np.digitize(visits["hidden"] + np.random.default_rng(0).normal(size=20)[visits["site"]], CUTS)
    plain, clustered = (ordinal(cluster=name).fit(visits).contrast("arm").iloc[0] for name in (None, "site"))
    assert clustered["se"] / clustered["estimate"] > 1.5 * plain["se"] / plain["estimate"]


def test_grades_as_a_marker():
    visits = make_events(150).assign(y=lambda v: np.digitize(v["y"], [-3, -1.5, 0, 1]))
    joint = ml.JointModel(ml.SplineMixedModel("id", "years", "y", family="ordinal"), "until", "event").fit(visits)
    assert joint.hazard_ratios()["upper"].iloc[0] < 1
    assert_allclose(joint.marker_.predict_proba(visits).mean(), visits["y"].value_counts(True).sort_index(), atol=0.03)


@pytest.mark.parametrize("subjects", [True, False])
def test_a_saved_model_gives_the_same_answers(tmp_path, subjects):
    visits = named(trial())
    visits["y"] = visits["y"].cat.add_categories("unused")
    (model := ordinal().fit(visits)).save(tmp_path / "m.mam", subjects)
    loaded = ml.load(tmp_path / "m.mam")
    assert_frame_equal(loaded.predict_proba(visits, visits), model.predict_proba(visits))
    assert_frame_equal(loaded.contrast("arm", at=1), model.contrast("arm", at=1))
    assert_frame_equal(loaded.grade_shares("arm"), model.grade_shares("arm"))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: ordinal().fit(named(trial()).astype({"y": str})), "'y' holds text.*ordered=True"),
        (lambda: ordinal().fit(trial().assign(y=lambda v: v["hidden"])), "2 to 40 grades, and 'y' has 600"),
        (lambda: ordinal().fit(trial().assign(y=3)), "'y' has 1"),
        (lambda: ordinal(lower_limit=0).fit(trial()), "lower_limit does not apply"),
        (lambda: fitted().predict(trial(1), trial(1).assign(y=99)), "'y' is far outside the fitted grades"),
        (lambda: fitted().contrast("arm", scale="ratio"), "Use 'difference' or 'odds'"),
        (lambda: ml.SoftLongitudinalImpute(**COLUMNS, family="ordinal").fit(trial()), "Use a mixed model"),
        (lambda: ml.ModalAdditiveRegressor(family="ordinal").fit(trial()[["time"]], trial()["y"]), "family"),
        (lambda: ml.SplineMixedModel("id", "time", "hidden").fit(trial()).predict_proba(trial()), "binary and ordinal"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(ValueError, match=words):
        call()


def test_the_command_reads_grades_as_text(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    named(trial()).to_csv("in.csv", index=False)
    flags = ["curves", "in.csv", "--subject", "id", "--time", "time", "--outcome", "y", "--covariates", "arm"]
    assert main([*flags, "--family", "ordinal"]) == 1 and "--grades" in capsys.readouterr().err
    assert main([*flags, "--grades", "None,mild"]) == 1 and "not in --grades" in capsys.readouterr().err
    assert main([*flags, "--grades", ",".join(NAMES)]) == 0 and (tmp_path / "results/grades_1.png").exists()
    assert main(["predict", "results/model.mam", "in.csv", "--history", "in.csv", "--out", "new"]) == 0
    assert_allclose(pd.read_csv("new/predicted.csv")["chance of y None"], fitted().predict_proba(trial())[0], rtol=1e-4)


def test_a_code_for_a_missing_value_is_refused():
    with pytest.raises(ValueError, match="long step up to the grade 99"):
        ordinal().fit(trial().assign(y=lambda v: v["y"].mask(v.index % 60 == 4, 99)))


def test_the_command_mixes_grades_with_a_continuous_outcome(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    named(trial(30)).assign(other=np.random.default_rng(0).normal(size=150)).to_csv("in.csv", index=False)
    flags = ["--subject", "id", "--time", "time", "--outcome", "y,other", "--grades", ",".join(NAMES)]
    assert main(["curves", "in.csv", *flags]) == 0
    assert list(ml.load("results/model.mam").family_) == ["ordinal", "gaussian"]


def test_grades_in_halves_are_grades():
    """As in the Clinical Dementia Rating."""
    whole = trial()
    halves, grades = (ordinal(family=None).fit(whole.assign(y=whole["y"] / step)) for step in (2, 1))
    assert halves.family_ == "ordinal"
    assert_allclose(2 * halves.predict(whole), grades.predict(whole), atol=1e-3)
