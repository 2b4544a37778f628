"""Coverage and false alarms in simulated trials with no effect: python benchmarks/error_rates.py [--draws 400]."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtri

import mam_longitudinal as ml
from mam_longitudinal.core.progress import run_all
from mam_longitudinal.tables.checks import silenced

DESIGNS = ["irregular visits", "counts", "yes or no", "bad records", "rare events"]


def one_draw(design: str, seed: int) -> dict:
    """Forty subjects an arm, each seen five times. Those who are high tend to leave."""
    rng, who = np.random.default_rng([seed, DESIGNS.index(design)]), np.repeat(np.arange(80), 5)
    time = np.sort(rng.random((80, 5))).ravel() if design == "irregular visits" else np.tile(np.linspace(0, 1, 5), 80)
    own = rng.normal(size=(80, 2))[who]
    z, options = np.sin(3 * time) - 0.5 + 0.7 * own[:, 0] + 0.5 * own[:, 1] * time + 0.4 * rng.normal(size=400), {}
    y: np.ndarray = z
    truth = np.sin(1.5) - 0.5
    if design == "counts":
        y, truth, options = rng.poisson(np.exp(z)), np.exp(truth + (0.49 + 0.0625 + 0.16) / 2), {"family": "count"}
    elif design == "yes or no":
        y, truth, options = z > truth, 0.5, {"family": "binary"}
    elif design == "rare events":
        y, truth, options = z > truth + ndtri(0.92) * np.sqrt(0.49 + 0.0625 + 0.16), 0.08, {"family": "binary"}
    leaves = (rng.random(400) < 0.12 * (y > np.median(y) - 1e-9)).reshape(80, 5)
    stays = np.c_[np.ones(80, bool), leaves.cumsum(axis=1)[:, :-1] == 0].ravel()
    visits = pd.DataFrame({"id": who, "time": time, "arm": who % 2 == 1, "y": y})[stays]
    model: ml.SplineMixedModel | ml.ModalTrajectoryModel
    if design == "bad records":
        visits["y"] += (rng.random(len(visits)) < 0.08) * rng.uniform(3, 8, len(visits))
        model = ml.ModalTrajectoryModel("id", "time", "y", force="arm")
    else:
        model = ml.SplineMixedModel("id", "time", "y", covariates="arm", family=options.get("family", "gaussian"))
    with silenced():
        model.fit(visits)
        contrasts, band = model.contrast("arm", at=[0.25, 0.5, 0.9]), model.mean_interval([0.5]).iloc[0]
        found = {"contrast covers": np.mean(contrasts["p"] > 0.05), "test rejects": model.test("arm")["p"] < 0.05}
    return {"design": design, "mean covers": band["lower"] < truth < band["upper"]} | found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=400)
    parser.add_argument("--n-jobs", type=int, default=-1)
    args = parser.parse_args()
    runs = run_all(
        one_draw, [(design, seed) for design in DESIGNS for seed in range(args.draws)], args.n_jobs, "Trials"
    )
    table = pd.DataFrame(runs).groupby("design", sort=False).mean().assign(draws=args.draws)
    table.to_csv(Path(__file__).parent / "results" / "error_rates.csv", float_format="%.3f")
