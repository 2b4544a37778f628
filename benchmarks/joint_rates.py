"""Coverage and power of the joint model's intervals: `python benchmarks/joint_rates.py` prints a CSV."""

import argparse

import numpy as np
import pandas as pd

import mam_longitudinal as ml
from mam_longitudinal.core.progress import run_all
from mam_longitudinal.datasets import make_events
from mam_longitudinal.tables.checks import silenced

DRAWS = 100
SUBJECTS = 300
DESIGNS = ("normal noise", "heavy-tailed noise", "no association")


def one_draw(design: str, seed: int) -> dict:
    "The drug changes the marker's course, and has no other effect on the hazard."
    visits, rng, ratio = make_events(SUBJECTS, seed), np.random.default_rng([seed, 1]), np.exp(-0.9)
    if design == "heavy-tailed noise":
        visits["y"] += 0.5 * rng.standard_t(3, len(visits))
    if design == "no association":
        level, slope = rng.normal(size=(2, SUBJECTS))[:, visits["id"]]
        visits["y"], ratio = level + (0.4 * slope - 0.5) * visits["years"] + rng.normal(size=len(visits)), 1.0
    marker = ml.SplineMixedModel("id", "years", "y", covariates="arm")
    with silenced():
        model = ml.JointModel(marker, "until", "event", covariates="arm").fit(visits)
    (_, arm), (_, value), (_, change), *_ = model.hazard_ratios().iterrows()
    mean = model.adjusted_means("arm", [5]).iloc[0]
    return {
        "design": design,
        "value's ratio covers": value["lower"] < ratio < value["upper"],
        "value is found": value["p"] < 0.05,
        "slope is found": change["p"] < 0.05,
        "arm is found": arm["p"] < 0.05,
        "last mean covers": mean["lower"] < -2.5 < mean["upper"],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=DRAWS)
    draws = parser.parse_args().draws
    runs = run_all(one_draw, [(design, seed) for design in DESIGNS for seed in range(draws)], -1, "Cohorts")
    print(
        pd.DataFrame(runs).groupby("design", sort=False).mean().assign(draws=draws).to_csv(float_format="%.3f"), end=""
    )
