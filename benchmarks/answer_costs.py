"""CPU seconds of each answer beside those of the fit: `python benchmarks/answer_costs.py [CASE ...]` prints a CSV."""

import copy
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import mam_longitudinal as ml
from mam_longitudinal.datasets import make_cohort
from mam_longitudinal.tables.checks import silenced

ANSWERS: dict[str, Callable[[Any], object]] = {
    "contrast": lambda model: model.contrast("arm"),
    "all pairs": lambda model: model.contrast("arm", at=0.5, pairs=True),
    "test": lambda model: model.test("arm"),
    "adjusted_means": lambda model: model.adjusted_means("arm"),
    "effect_interval": lambda model: model.effect_interval("arm"),
    "tipping_point": lambda model: model.tipping_point("arm", at=0.8),
    "summary": lambda model: model.summary(),
}


def cohort(subjects: int, levels: int = 2, sites: int = 10, covariates: int = 0) -> pd.DataFrame:
    visits, rng = make_cohort(subjects), np.random.default_rng(0)
    who = visits["id"].to_numpy() - 1
    arm, site = who % levels, who // levels % sites
    x = pd.DataFrame(rng.normal(size=(subjects, covariates))[who]).add_prefix("x")
    y = visits["y"] + 0.5 * arm % 2 * visits["time"] + 0.5 * rng.normal(size=sites)[site]
    return visits.join(x).assign(arm=arm.astype(str), site=site.astype(str), y=y, count=rng.poisson(np.exp(y / 2)))


CASES: dict[str, tuple[dict[str, int], dict[str, Any]]] = {
    "100,000 subjects": ({"subjects": 100_000}, {}),
    "20 levels": ({"subjects": 1500, "levels": 20}, {}),
    "20 levels of a count": ({"subjects": 1500, "levels": 20}, {"outcome": "count", "family": "count"}),
    "300 sites as clusters": ({"subjects": 3000, "sites": 300}, {"cluster": "site"}),
    "300 sites as an adjuster": ({"subjects": 3000, "sites": 300}, {"adjust": "site"}),
    "40 covariates": ({"subjects": 1000, "covariates": 39}, {"covariates": ["arm", *(f"x{j}" for j in range(39))]}),
}


def seconds(call: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    call(*arguments)
    return time.process_time() - start


if __name__ == "__main__":
    print("case,fit", *ANSWERS, sep=",")
    with threadpool_limits(1), silenced():
        for case in sys.argv[1:] or CASES:
            size, options = CASES[case]
            arguments: dict[str, Any] = {"outcome": "y", "covariates": "arm"} | options
            model = ml.SplineMixedModel("id", "time", **arguments)
            costs = [seconds(model.fit, cohort(**size))]
            costs += [seconds(answer, copy.deepcopy(model)) for answer in ANSWERS.values()]  # each as the first asked
            print(f'"{case}"', *(f"{cost:.2f}" for cost in costs), sep=",", flush=True)
