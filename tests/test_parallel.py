"""The same results on a Dask cluster as in one process, and progress only for someone watching."""

import io
import sys

import joblib
import pandas as pd
import pytest
from common import COLUMNS, ROOT, cohort
from distributed import Client, LocalCluster

from mam_longitudinal import ModalAdditiveRegressor, SplineMixedModel, compare
from mam_longitudinal.core.progress import progress
from mam_longitudinal.datasets import make_table


@pytest.mark.slow
def test_a_dask_cluster_gives_the_serial_results(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from paper_study import study

    X, y, _ = make_table("M3", "outliers", 150)

    def results(n_jobs):
        return [
            ModalAdditiveRegressor().stability(X, y, n_resamples=3, n_jobs=n_jobs),
            compare([SplineMixedModel(**COLUMNS, n_basis=4)], cohort(30), "visit", 2, n_jobs),
            study(1, n_jobs, models=["M3"], rows=80, n_units=8),
        ]

    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with cluster, Client(cluster) as client, joblib.parallel_config("dask"):
        spread = results(-1)
        assert min(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0
    for ours, serial in zip(spread, results(1), strict=True):
        pd.testing.assert_frame_equal(ours, serial, check_exact=True)


def test_progress_is_shown_only_on_a_terminal(monkeypatch):
    for terminal in (False, True):
        monkeypatch.setattr(sys, "stderr", stream := io.StringIO())
        stream.isatty = lambda terminal=terminal: terminal
        assert list(progress("ab", "Fitting", 2, delay=0)) == ["a", "b"]
        assert ("2/2" in stream.getvalue()) == bool(stream.getvalue()) == terminal
