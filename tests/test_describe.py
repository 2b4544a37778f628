"""The methods paragraph and the summary say what was fitted, and no more."""

import re

import numpy as np
import pytest
from common import ROOT

import mam_longitudinal as ml
from mam_longitudinal.datasets import make_events

VISITS = make_events(80).assign(age=lambda v: 40 + v["id"] % 23, site=lambda v: v["id"] % 8)
VISITS["events"] = np.random.default_rng(0).poisson(np.exp(VISITS["y"].clip(-2, 2)))
MMRM = {"basis": "visits", "smoothing": 0, "shrinkage": 0, "method": "reml"}


def fitted(outcome="y", **options):
    return ml.SplineMixedModel("id", "years", outcome, covariates="arm", **options).fit(VISITS)


@pytest.mark.parametrize(
    ("options", "said", "unsaid"),
    [
        ({}, ["by maximum likelihood", "cross-validation", "CR2", "missing at random", "reference: control"], ["MMRM"]),
        (MMRM, ["MMRM", "(REML)", "Satterthwaite", "Nothing was chosen"], ["CR2", "penalty", "prior"]),
        ({"cluster": "site", "adjust": "age"}, ["a_i'γ + c_j(t)", "(REML)", "over clusters"], ["over subjects"]),
        ({"lower_limit": -4}, ["at or below -4", "expectation propagation"], ["Liang"]),
        ({"outcome": "events", "family": "count", "exposure": "age"}, ["log(age)", "ratio of rates", "Liang"], []),
        ({"n_basis": 2}, ["degree 1"], ["curvature", "number of basis functions"]),
    ],
)
def test_the_paragraph_follows_the_arguments(options, said, unsaid):
    text = fitted(**options).describe()
    assert [words for words in said if words not in text] == []
    assert [words for words in unsaid if words in text] == []


@pytest.mark.parametrize(
    "path", sorted((ROOT / "tests/saved").glob("*/*.mam")), ids=lambda p: f"{p.parent.name}/{p.stem}"
)
def test_every_saved_model_lists_the_sources_that_it_cites(path):
    text, references = ml.load(path).describe().split("\n\nReferences\n")
    cited = set(re.findall(r"[a-z] (\d{4})\)", text))
    assert cited and cited == set(re.findall(r"^\D+ (\d{4})\. ", references, re.MULTILINE))


def test_the_summary_has_each_visit_the_tests_df_and_the_adjusters():
    model = fitted(adjust="age")
    summary, test = model.summary(), model.test("arm")
    _, effects, adjusters = (part for part in summary.parts if not isinstance(part, str))
    assert list(effects.index.get_level_values("years")) == [0, 1, 2, 3, 4, 5]
    assert any(f"F({test['df1']:.0f}, {test['df2']:.1f})" in part for part in summary.parts if isinstance(part, str))
    assert adjusters["estimate"].item() == model.contrast("age")["estimate"].item()
