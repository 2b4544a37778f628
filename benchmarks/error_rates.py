"""Coverage, false alarms and power in simulated trials: `python benchmarks/error_rates.py` prints a CSV."""

import argparse
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

import mam_longitudinal as ml
from mam_longitudinal.core.progress import run_all
from mam_longitudinal.tables.checks import silenced

Array: TypeAlias = np.ndarray
Generator: TypeAlias = np.random.Generator


def normal(time: Array, drug: Array, rng: Generator) -> Array:
    "Hidden values of normal subjects. `time` has a row per subject, and `drug` is a column."
    level, slope = rng.normal(size=(2, len(time), 1))
    return np.sin(3 * time) - 0.5 + 0.7 * level + 0.5 * slope * time + 0.4 * rng.normal(size=time.shape)


def skewed(time: Array, drug: Array, rng: Generator) -> Array:
    "Exponential subjects, and noise with heavy tails."
    return np.sin(3 * time) + 0.8 * rng.exponential(size=drug.shape) + 0.3 * rng.standard_t(4, time.shape)


def gamma_rates(time: Array, drug: Array, rng: Generator) -> Array:
    "The log of rates that vary three times as much on the drug."
    shape = np.where(drug, 1, 3)
    return np.log(3 * rng.gamma(shape, 1 / shape)) - 0.4 * time


def some_never(time: Array, drug: Array, rng: Generator) -> Array:
    "The log of rates with equal means, where 40% of those on the drug never have an event."
    share = np.where(drug, 0.6, 1)
    return (
        np.where(rng.random(drug.shape) < share, np.log(2 / share), -50)
        + 0.3 * rng.normal(size=drug.shape)
        - 0.4 * time
    )


def count(z: Array, rng: Generator) -> Array:
    return rng.poisson(np.exp(z))


# design: the hidden values, and how they are recorded
DESIGNS: dict[str, tuple[Callable, Callable]] = {
    "irregular visits": (normal, lambda z, rng: z),
    "skewed subjects": (skewed, lambda z, rng: z),
    "bad records": (normal, lambda z, rng: z),
    "counts": (normal, count),
    "counts, gamma subjects": (gamma_rates, count),
    "counts, some never": (some_never, count),
    "yes or no": (normal, lambda z, rng: z > 0.5),
    "yes or no, some never": (some_never, lambda z, rng: rng.random(z.shape) < np.exp(z) / 8),
    "rare events": (normal, lambda z, rng: z > 1.7),
}


@cache
def halfway_mean(design: str) -> float:
    hidden, record = DESIGNS[design]
    rng, drug = np.random.default_rng(0), np.arange(2_000_000)[:, None] % 2 == 1
    return float(record(hidden(np.full(drug.shape, 0.5), drug, rng), rng).mean())


def fitted(design: str, effect: float, rng: Generator) -> Any:
    "Forty subjects an arm, each seen five times. Those who are high tend to leave. The drug adds `effect` by time 1."
    (hidden, record), drug = DESIGNS[design], np.arange(80)[:, None] % 2 == 1
    time = np.sort(rng.random((80, 5))) if design == "irregular visits" else np.tile(np.linspace(0, 1, 5), (80, 1))
    y = 1.0 * record(hidden(time, drug, rng) + effect * drug * time, rng)
    leaves = rng.random(y.shape) < 0.12 * (y > np.median(y))
    who, when = np.nonzero(leaves.cumsum(axis=1) == leaves)
    visits = pd.DataFrame({"id": who, "time": time[who, when], "arm": drug[who, 0], "y": y[who, when]})
    if design != "bad records":
        return ml.SplineMixedModel("id", "time", "y", covariates="arm").fit(visits)
    visits["y"] += (rng.random(len(visits)) < 0.08) * rng.uniform(3, 8, len(visits))
    return ml.ModalTrajectoryModel("id", "time", "y", force="arm").fit(visits)


def one_draw(design: str, seed: int) -> dict:
    "Power is taken in every fourth draw."
    rng = np.random.default_rng([seed, list(DESIGNS).index(design)])
    with silenced():
        model = fitted(design, 0, rng)
        mean, contrasts = model.contrast(at=0.5).iloc[0], model.contrast("arm", at=[0.25, 0.5, 0.9])
        return {
            "design": design,
            "mean covers": mean["lower"] < halfway_mean(design) < mean["upper"],
            "contrast covers": np.mean(contrasts["p"] > 0.05),
            "test rejects": model.test("arm")["p"] < 0.05,
            "power": np.nan if seed % 4 else float(fitted(design, 0.8, rng).test("arm")["p"] < 0.05),
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=60)
    parser.add_argument("--n-jobs", type=int, default=-1)
    args = parser.parse_args()
    runs = run_all(
        one_draw, [(design, seed) for design in DESIGNS for seed in range(args.draws)], args.n_jobs, "Trials"
    )
    table = pd.DataFrame(runs).groupby("design", sort=False).mean().assign(draws=args.draws)
    print(table.to_csv(float_format="%.3f"), end="")
