"""Error and groups as the rows grow, under heavy-tailed noise: python benchmarks/paper_rates.py [--default-only]."""

import argparse
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from paper_study import TRUTH

from mam_longitudinal import ModalAdditiveRegressor
from mam_longitudinal.core.progress import run_all
from mam_longitudinal.datasets import make_table
from mam_longitudinal.modal.features import connected
from mam_longitudinal.tables.checks import silenced

ROWS = (125, 250, 500, 1000, 2000)
METHODS: dict[str, dict[str, Any]] = {
    "MAM": {"search": "stepwise", "family": "gaussian"},
    "squared": {"search": "stepwise", "family": "gaussian", "loss": "squared"},
    "default": {},
}


def one_draw(model: str, rows: int, seed: int, method: str) -> dict:
    "The noise is Student's t on two degrees of freedom. Its mean is its mode, so both losses aim at one function."
    X, _, mode = make_table(model, n_rows=rows, random_state=seed)
    y = mode + 0.5 * np.random.default_rng([seed, rows]).standard_t(2, rows)
    fresh, _, truth = make_table(model, n_rows=2000, random_state=10_000 + seed)
    with silenced():
        fit = ModalAdditiveRegressor(**METHODS[method]).fit(X.to_numpy(), y)
        error = np.mean(abs(fit.predict(fresh.to_numpy()) - truth))
    groups = connected([*fit.groups_, *TRUTH["M1"]])
    share = len(set(groups) & set(TRUTH[model])) / len(TRUTH[model])
    case = {"model": model, "rows": rows, "seed": seed, "method": method}
    return case | {"MAE": error, "share": share, "exact": int(groups == TRUTH[model])}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--n-jobs", type=int, default=-1)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results" / "paper_rates.csv")
    parser.add_argument("--default-only", action="store_true", help="keep the stored rows of the paper's procedure")
    args = parser.parse_args()
    methods = ["default"] if args.default_only else list(METHODS)
    tasks = list(product(["M2", "M3"], ROWS, range(args.draws), methods))
    table = pd.DataFrame(run_all(one_draw, tasks, args.n_jobs, "Study"))
    if args.default_only:
        table = pd.concat([pd.read_csv(args.out).query("method != 'default'"), table])
    table.sort_values(["model", "rows", "seed", "method"]).to_csv(args.out, index=False, float_format="%.4g")
