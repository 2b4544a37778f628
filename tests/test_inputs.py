"""Slips that once gave a wrong answer in silence, ordinary input that was once refused, and what must be saved."""

import datetime
import decimal
import fractions
import io
import os
import subprocess
import sys
import uuid
import warnings

import joblib
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sklearn
from common import COLUMNS, ROOT, cohort, every_model, fitted
from numpy.testing import assert_allclose
from sklearn.dummy import DummyRegressor

import mam_longitudinal as ml
from mam_longitudinal.core import progress

QUICK = {"n_basis": 4, "shrinkage": 10}


def spline(table, **options):
    return ml.SplineMixedModel(**COLUMNS | QUICK | options).fit(table)


@every_model
def test_ids_as_numbers_and_as_text(model):
    with pytest.raises(ValueError, match="'id' has one id written in two ways"):
        model(**COLUMNS).fit(
            pd.concat([cohort().query("time < 0.5"), cohort().query("time >= 0.5").astype({"id": str})])
        )


@every_model
def test_every_row_twice(model):
    with pytest.warns(ml.DataWarning, match="duplicate"):
        assert model(**COLUMNS).fit(pd.concat([cohort()] * 2)).n_visits_ == len(cohort())


def dated(start="2020-01-01"):
    return cohort().assign(
        time=lambda v: (np.datetime64(start) + (900 * v["time"]).to_numpy().astype("m8[D]")).astype("M8[s]")
    )


@pytest.mark.parametrize("far", ["1900-01-01", "9999-12-31"])
def test_a_placeholder_date(far):
    (visits := dated()).loc[[7, 9], "time"] = np.datetime64(far)
    with pytest.raises(ValueError, match=f"'time' has {far}.*rows 7, 9"):
        spline(visits)


def test_a_far_off_number():
    with pytest.raises(ValueError, match="'time' has 99.0.*row 5"):
        spline(cohort().assign(time=lambda v: v["time"].mask(v.index == 5, 99)))


def test_dates_before_1677():
    old, new = spline(dated("1620-01-01")).mean_curve(), spline(dated()).mean_curve()
    assert old.index[0].year == 1620
    assert_allclose(old, new, atol=1e-5)


def scheduled():
    rng, who = np.random.default_rng(0), np.repeat(np.arange(60), 5)
    return pd.DataFrame(
        {"id": who, "time": np.tile(np.arange(5), 60), "y": rng.normal(size=60)[who] + rng.normal(0, 0.5, 300)}
    )


def test_subject_and_time_swapped():
    with pytest.raises(ValueError, match="swapped"):
        spline(scheduled(), subject="time", time="id")
    with pytest.raises(ValueError, match="swapped"):
        spline(cohort(), subject="time", time="id")


def test_a_wide_row_with_no_values():
    (wide := scheduled().pivot(index="id", columns="time", values="y")).iloc[:3] = np.nan
    visits = ml.visits_from_wide(wide)
    assert visits["id"].nunique() == 60 and visits["y"].isna().sum() == 3


@pytest.mark.parametrize(("factor", "word"), [(1e200, "large"), (1e-200, "small")])
def test_outcomes_whose_squares_do_not_fit(factor, word):
    with pytest.raises(ValueError, match=f"'y' is too {word}"):
        spline(cohort().assign(y=lambda v: v["y"] * factor))
    X, y = cohort()[["time"]], cohort()["y"]
    assert_allclose(
        ml.ModalAdditiveRegressor().fit(X, y * factor).predict(X) / factor,
        ml.ModalAdditiveRegressor().fit(X, y).predict(X),
        atol=1e-5,
    )


def test_arrow_dictionaries():
    visits = cohort().assign(id=lambda v: "s" + v["id"].astype(str), arm=lambda v: np.where(v.index < 150, "a", "b"))
    coded = visits.assign(
        **{c: pd.arrays.ArrowExtensionArray(pa.array(visits[c].tolist()).dictionary_encode()) for c in ("id", "arm")}
    )
    assert_allclose(spline(coded, covariates="arm").predict(coded), spline(visits, covariates="arm").predict(visits))
    assert isinstance(coded["arm"].dtype, pd.ArrowDtype)


def objects(make):
    return lambda codes: pd.Series([make(k) for k in codes], dtype=object)


def arrow(make, kind=None):
    return lambda codes: pd.Series(pd.arrays.ArrowExtensionArray(pa.array([make(k) for k in codes], kind)))


LABELS = {
    "arrow decimal": arrow(decimal.Decimal, pa.decimal128(6, 2)),
    "arrow text": arrow(str),
    "arrow bytes": arrow(lambda k: bytes([k])),
    "arrow date": arrow(lambda k: datetime.date.fromordinal(730_000 + k)),
    "timedelta": objects(lambda k: datetime.timedelta(hours=k, microseconds=1)),
    "numpy timedelta": objects(lambda k: np.timedelta64(k, "D")),
    "time": objects(lambda k: datetime.time(1, k)),
    "fraction": objects(lambda k: fractions.Fraction(k, 7)),
    "uuid": objects(lambda k: uuid.UUID(int=k)),
    "tuple": objects(lambda k: ("site", k)),
    "period": lambda codes: pd.Series(pd.period_range("2020-01", periods=60, freq="M")[codes]),
    "interval": lambda codes: pd.Series(pd.interval_range(0, 60)[codes]),
    "nullable": lambda codes: pd.Series(codes, dtype="UInt8"),
}
NAMES = [set, frozenset, tuple, np.array, pd.Index, pd.Series, pd.array, lambda names: dict.fromkeys(names).keys()]


@pytest.mark.parametrize("kind", LABELS)
def test_whatever_fit_accepts_is_saved(kind, tmp_path):
    visits, names = cohort(25), NAMES[list(LABELS).index(kind) % len(NAMES)]
    codes = visits["id"].tolist()
    visits = visits.assign(
        id=LABELS[kind](codes), site=LABELS[kind]([k % 5 for k in codes]), a=visits["id"] % 2, b=visits["id"] % 3
    )
    (fit := spline(visits, covariates=names(["a", "b"]), cluster="site")).save(tmp_path / "model", True)
    loaded = ml.load(tmp_path / "model")
    assert_allclose(loaded.predict(visits), fit.predict(visits))
    assert list(loaded.scores().index) == list(fit.scores().index)
    assert sorted(loaded.covariates) == ["a", "b"]


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions")
def test_a_private_file_stays_private(tmp_path):
    (tmp_path / "model").touch(0o600)
    (tmp_path / "link").symlink_to(tmp_path / "model")
    fitted(ml.SplineMixedModel).save(tmp_path / "link")
    assert (tmp_path / "model").stat().st_mode & 0o777 == 0o600
    assert ml.load(tmp_path / "model").n_subjects_ == 60


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("shown", [True, False])
@pytest.mark.parametrize(
    "model", [ml.SplineMixedModel(**COLUMNS), ml.SoftLongitudinalImpute(**COLUMNS), ml.ModalAdditiveRegressor()]
)
def test_progress(model, shown, monkeypatch):
    monkeypatch.setattr(progress, "DELAY", 0)
    monkeypatch.setenv(progress.SWITCH, "")
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    ml.set_progress(shown)
    model.fit(cohort(20)[["id", "time", "y"] if hasattr(model, "subject") else ["time"]], cohort(20)["y"])
    assert ("step 1" in screen.getvalue()) == screen.getvalue().endswith(" \r") == shown


@pytest.mark.parametrize("backend", ["threading", "multiprocessing"])
def test_other_backends_leave_the_warning_filters_alone(backend):
    model, before = ml.SplineMixedModel(**COLUMNS, **QUICK), list(warnings.filters)
    with joblib.parallel_config(backend):
        table = ml.compare([model], cohort(30), "visit", 2, n_jobs=2)
    assert warnings.filters == before
    pd.testing.assert_frame_equal(table, ml.compare([model], cohort(30), "visit", 2))


def test_the_scorers_weights_are_counts():
    y, counts = np.array([0.0, 0.3, 1, 2, 9]), np.array([1, 3, 1, 2, 2])
    model = DummyRegressor().fit(y[:, None], y)
    assert ml.modal_scorer(model, y, y, sample_weight=counts) == pytest.approx(
        ml.modal_scorer(model, *[y.repeat(counts)] * 2)
    )


def test_an_unfitted_model_as_text():
    with sklearn.config_context(display="text"):
        assert list(ml.ModalAdditiveRegressor()._repr_mimebundle_()) == ["text/plain"]
        assert not hasattr(ml.ModalAdditiveRegressor(), "_repr_html_")


def test_an_old_python_is_told_so():
    script = "import sys, run; sys.version_info = (3, 9, 0); run.main(['demo'])"
    assert (
        "needs Python 3.11"
        in subprocess.run([sys.executable, "-Bc", script], cwd=ROOT, capture_output=True, text=True).stderr
    )
