"""Several processes of a real cohort, completed alone and together: python benchmarks/completion_cohort.py."""

from pathlib import Path

import numpy as np
import pandas as pd

import mam_longitudinal as ml
from mam_longitudinal.core.progress import run_all
from mam_longitudinal.datasets import load_pbcseq
from mam_longitudinal.tables.checks import silenced

LABS = ["bili", "albumin", "ast", "protime"]
MODELS = {"Soft-Longitudinal-Impute": ml.SoftLongitudinalImpute, "low-rank mixed model": ml.LowRankMixedModel}


def cohort() -> pd.DataFrame:
    "The logarithms of four liver tests, over the first ten years."
    visits = load_pbcseq().query("years <= 10")
    return visits[["id", "years"]].join(np.log(visits[LABS]))


def scored(task: str, lab: str, rows: pd.DataFrame, predictions: dict) -> list[dict]:
    errors = {method: np.sum((values - rows[lab].to_numpy()) ** 2) for method, values in predictions.items()}
    return [{"task": task, "test": lab, "method": method, "n": len(rows), "sse": sse} for method, sse in errors.items()]


def some_values(fold: int) -> list[dict]:
    "Each visit loses one of its four tests. Over the four folds, every value is hidden once."
    visits = cohort()
    lost = (np.random.default_rng(0).integers(len(LABS), size=len(visits)) + fold) % len(LABS)
    known = visits.assign(**{lab: visits[lab].mask(lost == j) for j, lab in enumerate(LABS)})
    results = []
    with silenced():
        together = {name: kind("id", "years", LABS, family="gaussian").fit(known) for name, kind in MODELS.items()}
        for j, lab in enumerate(LABS):
            rows = visits[lost == j]
            alone = {name: kind("id", "years", lab, family="gaussian").fit(known) for name, kind in MODELS.items()}
            predictions = {"mean curve": alone["Soft-Longitudinal-Impute"].predict(rows.assign(id=-1))}
            for name in MODELS:
                predictions[f"{name}, alone"] = alone[name].predict(rows)
                predictions[f"{name}, together"] = together[name].predict(rows)[:, j]
            results += scored("a value", lab, rows, predictions)
    return results


def whole_process(lab: str, fold: int) -> list[dict]:
    "Half of the patients never had this test."
    visits = cohort()
    lost = visits["id"] % 2 == fold
    rows = visits[lost]
    others = [name for name in LABS if name != lab]
    with silenced():
        alone = ml.SoftLongitudinalImpute("id", "years", lab, family="gaussian").fit(visits[~lost])
        regression = ml.SoftLongitudinalRegression("id", "years", lab, others).fit(visits[~lost])
        predictions = {
            "mean curve": alone.predict(rows),
            "regression on the others": regression.predict(rows, history=rows.drop(columns=lab)),
        }
    return scored("a process", lab, rows, predictions)


if __name__ == "__main__":
    runs = run_all(some_values, [(fold,) for fold in range(len(LABS))], 1, "Values")
    runs += run_all(whole_process, [(lab, fold) for lab in LABS for fold in range(2)], 1, "Processes")
    table = pd.DataFrame([row for rows in runs for row in rows]).groupby(["task", "test", "method"], sort=False).sum()
    table["mse"] = table.pop("sse") / table["n"]
    table.to_csv(Path(__file__).parent / "results" / "completion_cohort.csv", float_format="%.4g")
