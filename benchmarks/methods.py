"""The Python methods in the benchmark. peers.py runs each in a process of its own: methods.py NAME FOLDER."""

import json
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

Method = Callable[[pd.DataFrame, pd.DataFrame], np.ndarray]


def trajectories(name: str, train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    covariates = list(train.columns.drop(["id", "time", "y"]))
    model = getattr(import_module("mam_longitudinal"), name)("id", "time", "y", covariates=covariates)
    return model.fit(train).predict(test)


def random_slope(train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    from statsmodels.formula.api import mixedlm

    formula = " + ".join(["y ~ bs(time, 6, lower_bound=0, upper_bound=1)", *train.columns.drop(["id", "time", "y"])])
    fit = mixedlm(formula, train, groups="id", re_formula="~time").fit()
    own = pd.DataFrame(fit.random_effects).T.reindex(test["id"]).fillna(0).to_numpy()
    return np.asarray(fit.predict(test)) + own[:, 0] + own[:, 1] * test["time"].to_numpy()


def last_value(train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    return train.sort_values("time").groupby("id")["y"].last()[test["id"]].to_numpy(float)


def modal(train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    from mam_longitudinal import ModalAdditiveRegressor

    return ModalAdditiveRegressor().fit(train.drop(columns="y"), train["y"]).predict(test)


def trees(train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    from sklearn.ensemble import HistGradientBoostingRegressor

    model = HistGradientBoostingRegressor(loss="absolute_error", max_iter=300, learning_rate=0.05, early_stopping=False)
    return model.fit(train.drop(columns="y"), train["y"]).predict(test)


def catboost(train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    from catboost import CatBoostRegressor

    labels, quiet = list(test.select_dtypes("category")), {"verbose": 0, "allow_writing_files": False}
    model = CatBoostRegressor(500, 0.06, loss_function="MAE", cat_features=labels, thread_count=1, **quiet)
    return model.fit(train.drop(columns="y"), train["y"]).predict(test)


def ebm(train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    from interpret.glassbox import ExplainableBoostingRegressor

    return ExplainableBoostingRegressor(outer_bags=2, n_jobs=1).fit(train.drop(columns="y"), train["y"]).predict(test)


def gam(train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    from pygam import LinearGAM, f, s
    from pygam.terms import TermList

    factors = list(test.select_dtypes("category"))
    known, new = (rows.assign(**{c: rows[c].cat.codes for c in factors})[test.columns] for rows in (train, test))
    terms = TermList(*((f if name in factors else s)(j) for j, name in enumerate(test)))
    return LinearGAM(terms).gridsearch(known.to_numpy(float), train["y"], progress=False).predict(new.to_numpy(float))


OURS = ["SplineMixedModel", "LowRankMixedModel", "SoftLongitudinalImpute", "ModalTrajectoryModel"]

# name: (the module that it needs, the method)
METHODS: dict[str, tuple[str, Method]] = {
    **{name: ("mam_longitudinal", partial(trajectories, name)) for name in OURS},
    "last value": ("pandas", last_value),
    "statsmodels": ("statsmodels.formula.api", random_slope),
    "ModalAdditiveRegressor": ("mam_longitudinal", modal),
    "boosted trees": ("sklearn.ensemble", trees),
    "CatBoost": ("catboost", catboost),
    "EBM": ("interpret.glassbox", ebm),
    "pyGAM": ("pygam", gam),
}


def main(name: str, folder: Path) -> None:
    module, method = METHODS[name]
    try:
        import_module(module)
    except ModuleNotFoundError:
        sys.exit(3)
    warnings.simplefilter("ignore")
    table = pd.read_csv(folder / "data.csv")
    table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))
    fold, predictions, start = table.pop("fold"), [], time.process_time()
    for k in range(fold.max() + 1):
        predictions += list(method(table[fold != k], table[fold == k].drop(columns="y")))
    seconds, status = time.process_time() - start, Path("/proc/self/status")
    peak = float(status.read_text().split("VmHWM:")[1].split()[0]) if status.exists() else None
    (folder / "result.json").write_text(json.dumps({"predictions": predictions, "seconds": seconds, "kib": peak}))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
