"""Coverage of the intervals of `validate`: `python benchmarks/validation_rates.py` prints a CSV."""

import numpy as np
import pandas as pd

import mam_longitudinal as ml
from mam_longitudinal.datasets import make_events
from mam_longitudinal.engine.risk import censoring_weights
from mam_longitudinal.report.events import accuracy_row

DRAWS, POPULATION, AT, WITHIN = 400, 12_000, 1, 3
SCORES = ("brier", "auc", "calibration_slope", "observed")


def scored(subjects: pd.DataFrame, censored_at: np.ndarray | float) -> dict[str, float]:
    until = np.minimum(subjects["until"].to_numpy(), censored_at)
    ended = subjects["event"].to_numpy(bool) & (until < censored_at)
    weight = censoring_weights(until, ended, AT + WITHIN)
    return accuracy_row(subjects.assign(happened=ended & (until <= AT + WITHIN), weight=weight), 0.95)


if __name__ == "__main__":
    model = ml.JointModel(ml.SplineMixedModel("id", "years", "y"), "until", "event").fit(make_events(300))
    new = make_events(POPULATION, random_state=1).query("until > @AT")
    subjects = new.groupby("id").first().assign(risk=model.predict_risk(new, at=AT, within=WITHIN))
    truth = scored(subjects, np.inf)
    rng = np.random.default_rng(0)
    rows = []
    for size in (100, 400):
        for _ in range(DRAWS):
            found = scored(subjects.sample(size, replace=True, random_state=rng), AT + rng.exponential(6, size))
            covers = {name: found[f"{name}_lower"] < truth[name] < found[f"{name}_upper"] for name in SCORES}
            rows.append({"followed": size} | covers)
    print(pd.DataFrame(rows).groupby("followed").mean().to_csv(float_format="%.3f"), end="")
