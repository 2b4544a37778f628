"""Rerun the simulation study of Gong, Xu and Chen (2020): python benchmarks/paper_study.py [--default-only]."""

import argparse
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from mam_longitudinal import ModalAdditiveRegressor
from mam_longitudinal.core.progress import run_all
from mam_longitudinal.datasets import make_table
from mam_longitudinal.modal.features import Selection, Structure, Table, connected, with_intercept
from mam_longitudinal.modal.inputs import fit_inputs
from mam_longitudinal.modal.stepwise import PaperModel, PaperSettings, backward_stepwise, fit_as_published

TRUTH = {"M1": tuple((j,) for j in range(6)), "M2": ((0,), (1, 2), (3, 4, 5)), "M3": ((0, 1), (2,), (3,), (4, 5))}
GRID = list(product([1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1], [1, 3, 5]))


def tally(found: Structure, truth: Structure) -> dict[str, float]:
    """The paper's counts. U is a structure that only merges true groups, and O one that only splits them."""
    joined, exact = connected([*found, *truth]), found == truth
    coarse, fine = joined == found and not exact, joined == truth and not exact
    return {"MF": exact, "Size": len(found), "TP": len(set(found) & set(truth)), "U": coarse, "O": fine}


def one_draw(model: str, noise: str, seed: int, rows: int, n_units: int, losses: Sequence[str]) -> list[dict]:
    """Every cell of the grid on one data set. The cells share their fits, which μ and β do not affect."""
    X, y, _ = make_table(model, noise, rows, random_state=seed)
    fresh, _, mode = make_table(model, noise, 2000, random_state=10_000 + seed)
    x, case, results = X.to_numpy(), {"model": model, "noise": noise}, []
    inputs = fit_inputs(x, [0] * 6, np.ones(rows))
    table = Table(inputs(x), inputs.owner, (y - np.median(y)) / y.std(), np.ones(rows))
    for method in losses:
        paper = PaperModel(table, PaperSettings(squared=method == "squared", n_units=n_units, seed=seed))
        errors: dict[Structure, float] = {}
        for mu, beta in GRID:
            groups = backward_stepwise(tuple(range(6)), paper.risk, mu, beta).groups
            if groups not in errors:
                fit = fit_as_published(paper, Selection(groups, [], {}))
                predicted = with_intercept(fit.networks.at(inputs, fresh.to_numpy())) @ fit.fit.coefficients
                errors[groups] = np.mean(abs(np.median(y) + y.std() * predicted - mode))
            results.append(
                case | {"method": method, "mu": mu, "beta": beta, "MAE": errors[groups]} | tally(groups, TRUTH[model])
            )
    default = ModalAdditiveRegressor().fit(x, y)
    groups, error = connected([*default.groups_, *TRUTH["M1"]]), np.mean(abs(default.predict(fresh.to_numpy()) - mode))
    last = {"method": "default", "mu": np.nan, "beta": np.nan, "MAE": error}
    return [*results, case | last | tally(groups, TRUTH[model])]


def study(
    draws: int,
    n_jobs: int,
    models: Sequence[str] = tuple(TRUTH),
    rows: int = 500,
    n_units: int = 100,
    losses: Sequence[str] = ("MAM", "squared"),
) -> pd.DataFrame:
    """MF as a count of draws; U and O as proportions; Size, TP and the MAE from the true mode as means, with its SD."""
    tasks = [(*case, rows, n_units, losses) for case in product(models, ["gaussian", "gamma"], range(draws))]
    runs = pd.DataFrame([row for result in run_all(one_draw, tasks, n_jobs, "Study") for row in result])
    cells = runs.groupby(["model", "noise", "method", "mu", "beta"], dropna=False)
    means = cells[["Size", "TP", "U", "O", "MAE"]].mean()
    return means.assign(MF=cells["MF"].sum(), SD=cells["MAE"].std()).reset_index()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=50)
    parser.add_argument("--n-jobs", type=int, default=-1)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results" / "paper_study.csv")
    parser.add_argument("--default-only", action="store_true", help="keep the stored rows of the paper's procedure")
    args = parser.parse_args()
    if args.default_only:
        kept = pd.read_csv(args.out).query("method != 'default'")
        fresh = study(args.draws, args.n_jobs, losses=()).assign(draws=args.draws)
        table = pd.concat([kept, fresh])
    else:
        table = study(args.draws, args.n_jobs).assign(draws=args.draws)
    table.sort_values(["model", "noise", "method"], kind="stable").to_csv(args.out, index=False, float_format="%.4g")
