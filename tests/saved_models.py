"""Small models of every kind, and all that they say.

`python tests/saved_models.py FOLDER [NAME ...]` writes them to a new folder of tests/saved, as fixtures.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone

import mam_longitudinal as ml
from mam_longitudinal.datasets import make_cohort

FOLDER = Path(__file__).parent / "saved"
COLUMNS = {"subject": "id", "time": "time", "n_basis": 4}
ON_DATES = {**COLUMNS, "time": "date"}
MODELS = {
    "soft_impute": ml.SoftLongitudinalImpute(**COLUMNS, outcome=["y", "z"], n_grid=21),
    "regression": ml.SoftLongitudinalRegression(**COLUMNS, outcome="z", predictors=["y"]),
    "spline": ml.SplineMixedModel(**COLUMNS, outcome="y", covariates=["arm"]),
    "low_rank": ml.LowRankMixedModel(**COLUMNS, outcome=["y", "z"], rank=2),
    "modal_trajectory": ml.ModalTrajectoryModel(**COLUMNS, outcome="y", covariates=["arm"]),
    "regressor": ml.ModalAdditiveRegressor(),
    "stepwise": ml.ModalAdditiveRegressor(search="stepwise", n_units=10),
    "squared": ml.ModalAdditiveRegressor(loss="squared", groups=[("time", "arm")]),
    "exhaustive": ml.ModalAdditiveRegressor(search="exhaustive", n_units=10, kernel="cauchy", activation="tanh"),
    "hard_fourier": ml.SoftLongitudinalImpute(
        **ON_DATES, outcome="y", covariates="dose", basis="fourier", thresholding="hard"
    ),
    "plain_polynomial": ml.SplineMixedModel(
        "id", "elapsed", ["y"], basis="polynomial", n_basis=2, smoothing=0, shrinkage=0
    ),
    "low_rank_dates": ml.LowRankMixedModel(**ON_DATES, outcome=["y", "z"], covariates=["arm", "dose"]),
    "modal_bad_records": ml.ModalTrajectoryModel(**ON_DATES, outcome="spoilt", covariates=["arm", "dose"], rank=2),
    "clustered_counts": ml.SplineMixedModel(
        **COLUMNS, outcome="events", family="count", covariates="arm", adjust="dose", cluster="site"
    ),
    "forced_with_a_limit": ml.ModalTrajectoryModel(
        **COLUMNS, outcome="y", force="arm", lower_limit=-0.5, spread_by="arm"
    ),
    "yes_or_no": ml.SplineMixedModel("id", "wave", "high", family="binary", covariates="arm"),
    "joint": ml.JointModel(ml.SplineMixedModel(**COLUMNS, outcome="y"), "until", "ended", covariates="arm"),
    "grades": ml.SplineMixedModel(**COLUMNS, outcome="grade", family="ordinal", covariates="arm"),
    "classes": ml.LatentClassModel(ml.ModalTrajectoryModel(**COLUMNS, outcome="parted")),
    "regression_fixed": ml.SoftLongitudinalRegression(**ON_DATES, outcome="z", predictors=["y", "dose"], penalty=0.1),
}
ROWS = pd.DataFrame(
    {"id": ["007", "007", "002"], "time": [0.2, 0.7, 0.5], "arm": ["b", "b", "a"], "y": [2.0, 3.0, 1.0]}
)


def with_clocks(table):
    elapsed = pd.to_timedelta((table["time"] * 9000).round(), unit="h")
    date = pd.Timestamp("2020-01-01", tz="Europe/Paris") + elapsed
    return table.assign(elapsed=elapsed, date=date, dose=np.cos(table.index), wave=table["time"].round())


def visits():
    table = make_cohort(30, rank=1)
    y = table["y"] + 3 * table["time"] * (table["id"] % 2)
    arm, z = np.where(table["id"] % 2, "b", "a"), 2 * y + np.sin(table.index) / 2
    spoilt = y + 12 * (table.index % 29 == 3)
    table = table.assign(
        events=np.exp(y / 2).round(), site=table["id"] % 5, high=y > 2, grade=np.digitize(y, [0, 1.5, 3])
    )
    table = table.assign(parted=spoilt + 6 * table["time"] * (table["id"] % 2))
    table = table.assign(until=table.groupby("id")["time"].transform("max") + 0.05, ended=table["id"] % 5 > 0)
    return with_clocks(table.assign(id=table["id"].astype(str).str.zfill(3), arm=arm, y=y, z=z, spoilt=spoilt))


def inputs(model, table):
    return table[["time", "arm"]] if isinstance(model, ml.ModalAdditiveRegressor) else table


def fit(name):
    return clone(MODELS[name]).fit(inputs(MODELS[name], visits()), visits()["y"])


def plain(value):
    """Numbers as nested lists, and labels as text."""
    if isinstance(value, pd.DataFrame):
        value = value.astype(dict.fromkeys(value.select_dtypes("timedelta"), "m8[us]"))  # whichever unit pandas prefers
        labels = value.select_dtypes(exclude=["floating", "integer"])
        numbers = plain(value.drop(columns=labels.columns).to_numpy(float))
        return {"columns": str(list(value)), "labels": str(labels.to_numpy().tolist()), "numbers": numbers}
    if isinstance(value, pd.Series) and not pd.api.types.is_numeric_dtype(value):
        return str(list(value))
    return str(value) if isinstance(value, list | str | dict) else np.asarray(value, float).tolist()


def answers(model):
    """What a model says about ROWS."""
    methods = [name for name in ("predict", "predict_interval", "contributions") if hasattr(model, name)]
    return {name: np.asarray(getattr(model, name)(inputs(model, with_clocks(ROWS)))).tolist() for name in methods}


def everything(model):
    """Every fitted attribute, and the result of every method that draws no random numbers."""
    if isinstance(model, ml.JointModel):
        risks = model.predict_risk(ROWS, at=0.6, within=0.3)
        return everything(model.marker_) | {"risks": plain(risks), "hazard_ratios": plain(model.hazard_ratios())}
    if isinstance(model, ml.LatentClassModel):
        history = visits().query("id in ['002', '007', '001']")
        found = model.memberships(history), model.predict_interval(ROWS, history=history), model.class_means([0.2, 0.7])
        return {name: plain(value) for name, value in zip(("memberships", "bands", "means"), found, strict=True)}
    said = {name: getattr(model, name) for name in vars(model) if name.endswith("_") and not name.startswith("_")}
    said.pop("predictor_model_", None)
    said["feature_names_in_"] = list(said.get("feature_names_in_", []))
    rows, history = inputs(model, with_clocks(ROWS)), visits().query("id in ['002', '007', '001']")
    times, given = rows.get(getattr(model, "time", "")), {"history": history} if hasattr(model, "subject") else {}
    calls = {
        **dict.fromkeys(["predict", "predict_interval", "predict_rate"], ([rows], given)),
        **dict.fromkeys(["mean_curve", "mean_interval", "components", "covariance"], ([times], {})),
        **dict.fromkeys(["scores", "residuals", "suspect_visits"], ([], given)),
        "contributions": ([rows], {}),
    }
    said |= {name: getattr(model, name)(*a, **k) for name, (a, k) in calls.items() if hasattr(model, name)}
    for covariate in np.ravel(getattr(model, "covariates", None) or []).tolist():
        with warnings.catch_warnings(action="ignore", category=ml.DataWarning):
            methods = [name for name in ("effect", "effect_interval") if hasattr(model, name)]
            said |= {f"{name} of {covariate}": getattr(model, name)(covariate, times) for name in methods}
    if hasattr(model, "visits_"):
        said |= {"fitted": model.predict(rows), "fitted residuals": model.residuals().head(8)}
    return {name: plain(value) for name, value in said.items()}


if __name__ == "__main__":
    (folder := FOLDER / sys.argv[1]).mkdir()
    for name in sys.argv[2:] or MODELS:
        (model := fit(name)).save(folder / f"{name}.mam", subjects=True)
        model.save(folder / f"{name}_alone.mam")
    said = {path.stem: everything(ml.load(path)) for path in sorted(folder.glob("*.mam"))}
    (folder / "everything.json").write_text(json.dumps(said) + "\n")
