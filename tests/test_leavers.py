"""Reference-based answers for those who left."""

import numpy as np
import pandas as pd
import pytest
from common import ROOT
from numpy.testing import assert_allclose

from mam_longitudinal import DataWarning, SplineMixedModel

KEYS = ("id", "time", "y")
ASSUMPTIONS = ["jump to reference", "copy reference", "copy increments"]


def trial(seed, subjects=120):
    """The drug adds 0.5 a visit. Those with low values tend to leave."""
    rng, drug = np.random.default_rng(seed), np.arange(subjects) % 2
    y = rng.normal(size=(subjects, 1)) + 0.5 * rng.normal(size=(subjects, 4)).cumsum(axis=1)
    y += 0.5 * np.outer(drug, np.arange(4))
    leaves = rng.random(y.shape) < np.where(y < 0, 0.3, 0.05)
    who, time = np.nonzero(leaves.cumsum(axis=1) - leaves == 0)
    return pd.DataFrame({"id": who, "time": time, "arm": np.array(["control", "drug"])[drug[who]], "y": y[who, time]})


def test_estimates_and_errors_match_rbmi():
    """rbmi 1.5.2, by conditional mean imputation and the jackknife."""
    plain = {"basis": "visits", "smoothing": 0, "shrinkage": 0, "method": "reml"}
    visits = pd.read_csv(ROOT / "tests/oracles/antidepressant.csv")
    model = SplineMixedModel(*KEYS, **plain, covariates=["arm", "baseline"]).fit(visits)
    for missing, theirs in pd.read_csv(ROOT / "tests/oracles/rbmi.csv").groupby("missing"):
        ours = model.contrast("arm", at=theirs["time"].tolist(), missing=missing)
        assert_allclose(ours["estimate"], theirs["estimate"], atol=1e-3)
        assert_allclose(ours["se"], theirs["se"], rtol=0.03)


@pytest.mark.slow
def test_standard_errors_are_the_spread_over_trials():
    rows = []
    for seed in range(200):
        model = SplineMixedModel(*KEYS, covariates="arm").fit(trial(seed))
        rows.append([model.contrast("arm", at=3, missing=m)[["estimate", "se"]].iloc[0] for m in ASSUMPTIONS])
    estimates, errors = np.transpose(rows, (2, 0, 1))
    assert_allclose(errors.mean(axis=0), estimates.std(axis=0), rtol=0.15)


def test_a_logarithm_is_shifted_on_its_own_scale():
    visits = trial(0)
    plain = SplineMixedModel(*KEYS, covariates="arm").fit(visits)
    logged = SplineMixedModel(*KEYS, covariates="arm", family="log").fit(visits.assign(y=np.exp(visits["y"])))
    for missing in ASSUMPTIONS:
        ratio, difference = (model.contrast("arm", missing=missing) for model in (logged, plain))
        assert_allclose(np.log(ratio[["estimate", "lower"]]), difference[["estimate", "lower"]], atol=1e-3)
        assert ratio.columns.name.endswith(f"{missing} (control)")


def test_with_no_leavers_nothing_changes():
    visits = trial(0).groupby("id").filter(lambda rows: len(rows) == 4)
    model = SplineMixedModel(*KEYS, covariates="arm").fit(visits)
    assert_allclose(model.adjusted_means("arm", [3], missing="copy reference"), model.adjusted_means("arm", [3]))


def test_what_cannot_be_assumed_is_refused():
    visits = trial(0)
    model = SplineMixedModel(*KEYS, covariates="arm", family="binary").fit(visits.assign(y=visits["y"] > 0))
    with pytest.raises(ValueError, match="Name the arm"):
        model.contrast(missing="copy reference")
    with pytest.raises(ValueError, match="jump to reference"):
        model.contrast("arm", missing="J2R")


def test_a_reference_or_leavers_that_nobody_chose_are_remarked():
    visits = trial(0).replace({"control": "placebo"})
    with pytest.raises(ValueError, match="'drug' only comes first in the alphabet"):
        SplineMixedModel(*KEYS, covariates="arm").fit(visits).contrast("arm", at=3, missing="jump to reference")
    visits["time"] += np.random.default_rng(0).uniform(0, 0.99, len(visits))
    model = SplineMixedModel(*KEYS, covariates="arm", reference={"arm": "placebo"}).fit(visits)
    with pytest.warns(DataWarning, match="follow no schedule"):
        model.adjusted_means("arm", [3], missing="jump to reference")
