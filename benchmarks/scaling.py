"""CPU seconds and memory against size: `python benchmarks/scaling.py [CASE ...]` prints a CSV."""

import resource
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd

import mam_longitudinal as ml
from mam_longitudinal.datasets import make_classes, make_cohort, make_events

COLUMNS = ("id", "time", "y")


def labelled_rows(size: int) -> Callable[[], object]:
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"shop": (shop := rng.integers(size // 10, size=size)).astype(str), "a": rng.random(size)})
    y = rng.normal(size=size)[shop] + np.sin(6 * X["a"]) + 0.5 * rng.normal(size=size)
    return lambda: ml.ModalAdditiveRegressor().fit(X, y)


def clustered_subjects(size: int) -> Callable[[], object]:
    visits, rng = make_cohort(size), np.random.default_rng(0)
    site = visits["id"] // 20
    visits = visits.assign(site=site, arm=site % 2 == 0, y=visits["y"] + rng.normal(size=size)[site])
    return lambda: ml.SplineMixedModel(*COLUMNS, covariates="arm", cluster="site").fit(visits).contrast("arm")


def covariates(size: int) -> Callable[[], object]:
    visits = make_cohort(500)
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(501, size))[visits["id"]]).add_prefix("x")
    visits = visits.join(x).assign(y=visits["y"] + x["x0"] * visits["time"])
    return lambda: ml.SplineMixedModel(*COLUMNS, covariates=list(x)).fit(visits).contrast("x0")


def outcomes(size: int, model: type = ml.LowRankMixedModel) -> Callable[[], object]:
    visits, rng = make_cohort(300), np.random.default_rng(0)
    y = np.outer(visits["curve"], rng.uniform(0.5, 1.5, size)) + 0.4 * rng.normal(size=(len(visits), size))
    visits = visits.join(names := pd.DataFrame(y).add_prefix("y"))
    return lambda: model("id", "time", list(names)).fit(visits)


def joint_subjects(size: int) -> Callable[[], object]:
    visits, marker = make_events(size), ml.SplineMixedModel("id", "years", "y", covariates="arm")
    return lambda: ml.JointModel(marker, "until", "event", covariates="arm").fit(visits)


def class_subjects(size: int) -> Callable[[], object]:
    visits = make_classes(size)

    def fit() -> None:
        assert ml.LatentClassModel(ml.SplineMixedModel("id", "years", "y", family="auto")).fit(visits).n_classes_ == 3

    return fit


CASES: dict[str, tuple[Callable[[int], Callable[[], object]], list[int]]] = {
    "clustered subjects": (clustered_subjects, [1000, 10_000, 30_000]),
    "joint model's subjects": (joint_subjects, [1000, 10_000, 30_000]),
    "latent classes' subjects": (class_subjects, [1000, 10_000, 30_000]),
    "labelled rows": (labelled_rows, [3000, 30_000, 300_000]),
    "covariates": (covariates, [10, 100]),
    "outcomes": (outcomes, [2, 20]),
    "soft-impute outcomes": (lambda size: outcomes(size, ml.SoftLongitudinalImpute), [2, 20]),
}


def measure(case: str, size: int) -> str:
    "The peak memory is the process's, so each size has its own."
    warnings.simplefilter("ignore", ml.TuningWarning)
    fit, start = CASES[case][0](size), time.process_time()
    fit()
    seconds, kib = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return f"{case},{size},{seconds:.2f},{kib / 1024:.0f}"


if __name__ == "__main__":
    print("case,size,seconds,mib")
    for case in sys.argv[1:] or CASES:
        for size in CASES[case][1]:
            with ProcessPoolExecutor(1) as process:
                print(process.submit(measure, case, size).result(), flush=True)
