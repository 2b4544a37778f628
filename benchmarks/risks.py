"""Dynamic risks beside a landmark Cox model, cross-validated: `python benchmarks/risks.py` prints a CSV."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import mam_longitudinal as ml
from mam_longitudinal.datasets import load_pbcseq, make_events
from mam_longitudinal.engine.risk import area_under_curve, brier_score, censoring_weights
from mam_longitudinal.tables.checks import silenced

FOLDS, LANDMARKS, WITHIN = 5, (1, 2), 3


def cohorts() -> dict[str, pd.DataFrame]:
    "Each has a marker `y`, a baseline covariate `x`, and an `event` at the time `until`."
    mayo, made = load_pbcseq(), make_events(500)
    mayo = mayo.assign(x=mayo["age"], event=1 * (mayo["fate"] != "alive"))
    return {
        "pbcseq, log bilirubin": mayo.assign(y=mayo["log_bili"]),
        "pbcseq, albumin": mayo.assign(y=mayo["albumin"]),
        "simulated": made.assign(x=1.0 * (made["arm"] == "drug")),
    }


def at_landmark(visits: pd.DataFrame, at: float) -> pd.DataFrame:
    "The latest row of each subject who was still followed."
    return visits.query("years <= @at and until > @at").sort_values("years").groupby("id").last()


def landmark_cox(train: pd.DataFrame, test: pd.DataFrame, at: float) -> pd.Series:
    "On the marker's last value, with follow-up cut at the horizon and Breslow's baseline."
    from statsmodels.duration.hazard_regression import PHReg

    known, new = at_landmark(train, at), at_landmark(test, at)
    until, event = known["until"].clip(upper=at + WITHIN), known["event"] * (known["until"] <= at + WITHIN)
    slopes = PHReg(until, known[["y", "x"]], event).fit().params
    rates = np.exp(known[["y", "x"]] @ slopes)
    baseline = sum(1 / rates[until >= time].sum() for time in until[event == 1])
    return 1 - np.exp(-baseline * np.exp(new[["y", "x"]] @ slopes))


def scores(visits: pd.DataFrame, peer: bool) -> list[dict]:
    methods = ["JointModel", "landmark Cox"] if peer else ["JointModel"]
    risks: dict[tuple, list] = {(at, name): [] for at in LANDMARKS for name in methods}
    for fold in range(FOLDS):
        train, test = visits[visits["id"] % FOLDS != fold], visits[visits["id"] % FOLDS == fold]
        with silenced():
            joint = ml.JointModel(ml.SplineMixedModel("id", "years", "y"), "until", "event", covariates="x").fit(train)
            for at in LANDMARKS:
                risks[at, "JointModel"].append(joint.predict_risk(test[test["until"] > at], at=at, within=WITHIN))
                if peer:
                    risks[at, "landmark Cox"].append(landmark_cox(train, test, at))
    rows = []
    for (at, name), parts in risks.items():
        followed = at_landmark(visits, at)
        until, event = followed["until"].to_numpy(), followed["event"].to_numpy() == 1
        truth = event & (until <= at + WITHIN), censoring_weights(until, event, at + WITHIN)
        risk = pd.concat(parts)[followed.index].to_numpy()
        rows.append(
            {
                "at": at,
                "method": name,
                "brier": brier_score(risk, *truth).value,
                "auc": area_under_curve(risk, *truth).value,
            }
        )
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ours", action="store_true", help="keep the peer's stored results")
    ours = parser.parse_args().ours
    table = pd.DataFrame([{"case": name} | row for name, rows in cohorts().items() for row in scores(rows, not ours)])
    if ours:
        stored = pd.read_csv(Path(__file__).parent / "results" / "risks.csv")
        table = pd.concat([table, stored[stored["method"] != "JointModel"]])
    print(table.to_csv(index=False, float_format="%.4f"), end="")
