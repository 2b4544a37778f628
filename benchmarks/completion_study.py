"""A simulation study after Kidziński and Hastie (2024): python benchmarks/completion_study.py [--draws 10]."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import mam_longitudinal as ml
from mam_longitudinal.core.progress import run_all
from mam_longitudinal.longitudinal.basis import make_basis
from mam_longitudinal.tables.checks import silenced

GRID, COLUMNS = np.linspace(0, 1, 31), ("id", "time", "y")
CASES = [(100, 2), (100, 3), (100, 5), (100, 10), (30, 3), (300, 3), (1000, 3)]  # subjects, and visits each


def draw(subjects: int, visits: int, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Visits of three processes that share three scores, and the outcome's true curve on the whole grid."""
    rng, basis = np.random.default_rng(seed), make_basis("polynomial", 7, GRID)(GRID)
    each = np.linalg.qr(rng.normal(size=(3, 7, 3)) * 0.5 ** np.arange(7)[:, None] + np.eye(7, 3))[0]
    scores, curves = rng.normal(size=(subjects, 3)) * [1, 0.6, 0.3], {}
    for name, shapes in zip(("y", "x1", "x2"), each, strict=True):
        curves[name] = (np.sin(3 * GRID) + scores @ shapes.T @ basis.T).ravel()
    truth = pd.DataFrame({"id": np.repeat(np.arange(subjects), 31), "time": np.tile(GRID, subjects), **curves})
    seen = truth[(rng.random((subjects, 31)).argsort(axis=1) < visits).ravel()].copy()
    seen[list(curves)] += 0.25 * rng.normal(size=(len(seen), 3))
    return seen, truth


def model(kind: Callable, seen: pd.DataFrame, rows: pd.DataFrame) -> np.ndarray:
    return kind(*COLUMNS).fit(seen).predict(rows)


METHODS: dict[str, Callable] = {
    "mean": lambda seen, rows: np.full(len(rows), seen["y"].mean()),
    "subject's mean": lambda seen, rows: rows["id"].map(seen.groupby("id")["y"].mean()).to_numpy(),
    "full mixed model": partial(model, ml.SplineMixedModel),
    "low-rank mixed model": partial(model, ml.LowRankMixedModel),
    "Soft-Longitudinal-Impute": partial(model, ml.SoftLongitudinalImpute),
    "regression on others": partial(model, partial(ml.SoftLongitudinalRegression, predictors=["x1", "x2"])),
}


def one_draw(subjects: int, visits: int, seed: int) -> list[dict]:
    (seen, truth), results = draw(subjects, visits, seed), []
    for name, method in METHODS.items():
        with silenced():
            start, predicted = time.process_time(), method(seen, truth[["id", "time"]])
        found = {"mse": np.mean((predicted - truth["y"]) ** 2), "seconds": time.process_time() - start}
        results.append({"subjects": subjects, "visits": visits, "seed": seed, "method": name} | found)
    return results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--n-jobs", type=int, default=-1)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results" / "completion_study.csv")
    args = parser.parse_args()
    runs = run_all(one_draw, [(*case, seed) for case in CASES for seed in range(args.draws)], args.n_jobs, "Study")
    table = pd.DataFrame([row for rows in runs for row in rows])
    table.to_csv(args.out, index=False, float_format="%.4g")
