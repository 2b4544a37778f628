"""One small model of each kind. Run this file to add fixtures for a new format version; it replaces none."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import mam_longitudinal as ml
from mam_longitudinal.datasets import make_cohort
from mam_longitudinal.storage import VERSION

FOLDER = Path(__file__).parent / "saved"
COLUMNS = {"subject": "id", "time": "time", "n_basis": 4}
MODELS = {
    "soft_impute": ml.SoftLongitudinalImpute(**COLUMNS, outcome=["y", "z"], n_grid=21),
    "regression": ml.SoftLongitudinalRegression(**COLUMNS, outcome="z", predictors=["y"]),
    "spline": ml.SplineMixedModel(**COLUMNS, outcome="y", covariates=["arm"]),
    "low_rank": ml.LowRankMixedModel(**COLUMNS, outcome=["y", "z"], rank=2),
    "modal_trajectory": ml.ModalTrajectoryModel(**COLUMNS, outcome="y", covariates=["arm"]),
    "regressor": ml.ModalAdditiveRegressor(),
    "stepwise": ml.ModalAdditiveRegressor(search="stepwise", n_units=10),
}
ROWS = pd.DataFrame(
    {"id": ["007", "007", "002"], "time": [0.2, 0.7, 0.5], "arm": ["b", "b", "a"], "y": [2.0, 3.0, 1.0]}
)


def visits():
    table = make_cohort(30, rank=1)
    y = table["y"] + 3 * table["time"] * (table["id"] % 2)
    arm, z = np.where(table["id"] % 2, "b", "a"), 2 * y + np.sin(table.index) / 2
    return table.assign(id=table["id"].astype(str).str.zfill(3), arm=arm, y=y, z=z)


def inputs(model, table):
    return table[["time", "arm"]] if isinstance(model, ml.ModalAdditiveRegressor) else table


def fit(name):
    return MODELS[name].fit(inputs(MODELS[name], visits()), visits()["y"])


def answers(model):
    """What a model says about ROWS."""
    methods = [name for name in ("predict", "predict_interval", "contributions") if hasattr(model, name)]
    return {name: np.asarray(getattr(model, name)(inputs(model, ROWS))).tolist() for name in methods}


if __name__ == "__main__":
    folder = FOLDER / f"v{VERSION}"
    folder.mkdir(parents=True)
    for name in MODELS:
        fit(name).save(folder / f"{name}.mam")
    (folder / "answers.json").write_text(json.dumps({name: answers(model) for name, model in MODELS.items()}) + "\n")
