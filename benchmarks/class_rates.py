"""Error rates of latent classes: `python benchmarks/class_rates.py` prints a CSV."""

import argparse

import numpy as np
import pandas as pd
from sklearn.mixture import GaussianMixture

import mam_longitudinal as ml
from mam_longitudinal.core.progress import run_all
from mam_longitudinal.datasets import make_classes
from mam_longitudinal.tables.checks import silenced

DRAWS = 10
TIMES = np.array([1.0, 3, 5, 7, 9])
# Each has two classes: their subjects, and how fast the smaller one falls.
DESIGNS = {
    "distinct": (300, 0.4),
    "overlapping": (300, 0.25),
    "60 subjects": (60, 0.4),
    "heavy-tailed noise": (300, 0.4),
}
ONE_CLASS = {"one class": 300, "one class of 40": 40, "one class, skewed slopes": 300}


def fitted(visits: pd.DataFrame, n_classes: int | None = None) -> ml.LatentClassModel:
    with silenced():
        return ml.LatentClassModel(ml.SplineMixedModel("id", "years", "y", extrapolate=False), n_classes).fit(visits)


def two_stage(visits: pd.DataFrame) -> int:
    "The number of classes in a normal mixture of the subjects' own intercepts and slopes, by BIC."
    lines = np.array([np.polyfit(rows["years"] - 5, rows["y"], 1) for _, rows in visits.groupby("id")])
    fits = [GaussianMixture(k, covariance_type="tied", n_init=3, random_state=0).fit(lines) for k in range(1, 5)]
    return 1 + int(np.argmin([fit.bic(lines) for fit in fits]))


def covers(table: pd.DataFrame, truth: np.ndarray | float) -> float:
    return float(np.mean((table["lower"] <= truth) & (truth <= table["upper"])))


def two_classes(design: str, seed: int) -> dict:
    "The smaller class is five years older, with an SD of eight. `noise` has nothing to do with the classes."
    (subjects, fall), rng = DESIGNS[design], np.random.default_rng([seed, 1])
    visits = make_classes(subjects, (0.7, 0.3), seed)
    visits["y"] += (0.4 - fall) * visits["years"] * (visits["kind"] == 2)
    visits["y"] += 0.4 * rng.standard_t(3, len(visits)) * (design == "heavy-tailed noise")
    visits["noise"] = rng.exponential(size=subjects + 1)[visits["id"]]
    model = fitted(visits)
    found, model = model.n_classes_ == 2, model if model.n_classes_ == 2 else fitted(visits, 2)
    with silenced():
        means, memberships = model.class_means(TIMES), model.memberships()
    right = np.mean(memberships.idxmax(axis=1) == visits.groupby("id")["kind"].first())
    ratios, ages = model.class_predictors(visits, ["age", "noise"]), model.compare_classes(visits, "age")
    return {
        "design": design,
        "right number": found,
        "right number, two-stage": two_stage(visits) == 2,
        "overconfidence": memberships.max(axis=1).mean() - right,
        "means cover": covers(means, np.r_[0 * TIMES, -fall * TIMES]),
        "share covers": covers(model.class_sizes().loc[[2]], 0.3),
        "odds ratio covers": covers(ratios.loc["age"], np.exp(5 / 64)),
        "mean age covers": covers(ages, np.array([55, 60])),
        "age predicts": ratios.loc["age", "p"].item() < 0.05,
        "noise predicts": ratios.loc["noise", "p"].item() < 0.05,
        "age differs": ages.loc[2, "p"] < 0.05,
        "noise differs": model.compare_classes(visits, "noise").loc[2, "p"] < 0.05,
    }


def one_class(design: str, seed: int) -> dict:
    visits, rng = make_classes(ONE_CLASS[design], (1,), seed), np.random.default_rng([seed, 1])
    visits["y"] -= 0.15 * rng.exponential(size=301)[visits["id"]] * visits["years"] * ("skewed" in design)
    return {
        "design": design,
        "right number": fitted(visits).n_classes_ == 1,
        "right number, two-stage": two_stage(visits) == 1,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=DRAWS)
    draws = parser.parse_args().draws
    runs = run_all(two_classes, [(design, seed) for design in DESIGNS for seed in range(draws)], -1, "Two classes")
    runs += run_all(one_class, [(design, seed) for design in ONE_CLASS for seed in range(draws)], -1, "One class")
    print(
        pd.DataFrame(runs).groupby("design", sort=False).mean().assign(draws=draws).to_csv(float_format="%.3f"), end=""
    )
