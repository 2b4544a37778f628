"""The joint model's cost beside its marker's, in CPU seconds: `python benchmarks/joint_cost.py` prints a CSV."""

import time

import numpy as np
import pandas as pd
from sklearn.base import clone

import mam_longitudinal as ml
from mam_longitudinal.procedures.mixed import SIZES
from mam_longitudinal.tables.checks import silenced

SUBJECTS, SEEDS = 400, range(1)


def cohort(seed: int) -> pd.DataFrame:
    "About ten irregular visits each, over ten years, of a marker that wanders about a line."
    rng = np.random.default_rng(seed)
    grid = np.arange(0, 10, 0.01)
    lines = rng.normal(size=(SUBJECTS, 1)) + rng.normal(0.1, 0.15, (SUBJECTS, 1)) * grid
    curves = lines + 0.3 * np.sin(grid) + np.cumsum(rng.normal(0, 0.03, lines.shape), axis=1)
    alive = np.cumsum(0.01 * np.exp(0.7 * curves - 3.2), axis=1) < rng.exponential(size=(SUBJECTS, 1))
    who, step = np.nonzero(alive & (rng.random(lines.shape) < 0.0125) | (grid == 0))
    visits = pd.DataFrame({"id": who, "years": grid[step], "y": curves[who, step] + rng.normal(0, 0.4, len(who))})
    return visits.assign(arm=who % 2, until=0.01 * (alive.sum(axis=1) + 0.5)[who], event=~alive[who, -1])


def seconds(model: ml.SplineMixedModel | ml.JointModel, visits: pd.DataFrame) -> float:
    start = time.process_time()
    with silenced():
        model.fit(visits)
    return time.process_time() - start


def costs(seed: int, n_basis: int | None) -> dict:
    "The joint fit includes the marker's, and the sandwich."
    visits = cohort(seed)
    marker = ml.SplineMixedModel("id", "years", "y", n_basis=n_basis)
    joint = ml.JointModel(clone(marker), "until", "event", covariates="arm")
    alone = seconds(marker, visits)
    together = seconds(joint, visits)
    row = {"seed": seed, "visits": len(visits), "n_basis": marker.n_basis_, "marker": alone, "joint": together}
    return row | {"ratio": together / alone, "cycles": joint.n_iter_, "converged": joint.converged_}


if __name__ == "__main__":
    rows = [costs(seed, n_basis) for n_basis in (None, SIZES[-1]) for seed in SEEDS]
    print(pd.DataFrame(rows).to_csv(index=False, float_format="%.2f"), end="")
