"""The same results on a Dask cluster as in one process, and progress only for someone watching."""

import io
import sys
import threading

import joblib
import pandas as pd
import pytest
from common import COLUMNS, ROOT, cohort
from distributed import Client, LocalCluster

from mam_longitudinal import ModalAdditiveRegressor, SplineMixedModel, compare
from mam_longitudinal.core.linalg import compiled
from mam_longitudinal.core.progress import progress
from mam_longitudinal.datasets import make_table
from mam_longitudinal.engine import posterior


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


@pytest.mark.parametrize("kept_bytes", [2**29, 0])
def test_one_fit_is_the_same_on_two_cores(monkeypatch, kept_bytes):
    """With no bytes to keep, each thread builds its own batches, as for a very large cohort."""
    threads, solve = set(), posterior.ridge_regressions
    monkeypatch.setattr(posterior, "ridge_regressions", lambda *z: threads.add(threading.get_ident()) or solve(*z))
    monkeypatch.setattr("mam_longitudinal.core.progress.MANY_BATCHES", 3)
    monkeypatch.setattr("mam_longitudinal.engine.batches.KEPT_BYTES", kept_bytes)
    visits, options = cohort(1300), {"n_basis": 4, "shrinkage": 3, "family": "gaussian"}
    serial = SplineMixedModel(**COLUMNS, **options).fit(visits)
    assert len(threads) == 1
    shared = SplineMixedModel(**COLUMNS, **options, n_jobs=2).fit(visits)
    assert len(threads) > 1 and (shared.predict(visits[:50]) == serial.predict(visits[:50])).all()
    with pytest.raises(ValueError, match="n_jobs must be a number of cores"):
        SplineMixedModel(**COLUMNS, n_jobs=0).fit(visits)


def test_progress_is_shown_only_on_a_terminal(monkeypatch):
    for terminal in (False, True):
        monkeypatch.setattr(sys, "stderr", stream := io.StringIO())
        stream.isatty = lambda terminal=terminal: terminal
        assert list(progress("ab", "Fitting", 2, delay=0)) == ["a", "b"]
        assert ("2/2" in stream.getvalue()) == bool(stream.getvalue()) == terminal


def test_an_inner_loop_keeps_the_outer_ones_count(monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream := io.StringIO())
    stream.isatty = lambda: True
    for _ in progress("ab", "Fitting", delay=0):
        list(progress("xyz", "Batches", 3))
    assert "\rFitting: step 2. Batches: 3/3. [" in stream.getvalue()


def test_every_route_refuses_a_wrong_number_of_cores():
    with pytest.raises(ValueError, match="n_jobs must be a number of cores"):
        compare([SplineMixedModel(**COLUMNS)], cohort(), n_jobs="2")


def test_code_is_compiled_where_no_cache_can_be_written():
    """Numba finds no folder for a function with no file, just as for a read-only installation with no home."""
    assert compiled(eval("lambda x: x + 1"))(1) == 2
