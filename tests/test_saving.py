"""Saving and loading, and files saved by earlier releases."""

import datetime
import decimal
import io
import json
import os
import zipfile

import numpy as np
import pandas as pd
import pytest
from common import COLUMNS, cohort, fitted
from numpy.testing import assert_allclose
from saved_models import FOLDER, MODELS, ROWS, answers, everything, fit, visits, with_clocks
from sklearn.base import clone

from mam_longitudinal import ModalAdditiveRegressor, SplineMixedModel, load
from mam_longitudinal.storage.records import RECORDS

SPLINE = FOLDER / "v1/spline.mam"


def rewritten(path, change, source=SPLINE):
    """A copy of a saved file with `change` applied to each member's bytes."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return path


@pytest.mark.parametrize("name", MODELS)
def test_a_loaded_model_is_identical(name, tmp_path):
    (model := fit(name)).save(tmp_path / "model", subjects=True)
    loaded = load(tmp_path / "model")
    assert answers(loaded) == answers(model)
    assert str(loaded.summary()) == str(model.summary())
    assert clone(loaded).get_params() | {"model": None} == model.get_params() | {"model": None}  # its own are listed
    if isinstance(model, ModalAdditiveRegressor):
        return
    model.save(tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as archive:
        assert b'"007"' not in archive.read("model.json")
        lengths = {size for member in archive.namelist()[:-1] for size in np.load(archive.open(member)).shape}
    assert not lengths & {30, len(visits()), 2 * len(visits())}
    rows = with_clocks(ROWS)
    expected = model.predict(rows)
    assert_allclose(load(tmp_path / "model").predict(rows, history=visits()), expected, atol=1e-9)
    assert str(load(tmp_path / "model").summary())[:200] == str(model.summary())[:200]


def corrected(path):
    """The answers of an older file that take today's route, as the changelog lists them."""
    effects = [f"{name} of arm" for name in ("effect", "effect_interval")]
    listed = {
        "v2": {"clustered_counts": ["mean_interval", *effects], "forced_with_a_limit": ["mean_interval"]},
        "v3": dict.fromkeys(["clustered_counts", "grades"], ["mean_interval", *effects]),
    }
    return listed.get(path.parent.name[:2], {}).get(path.stem, [])


def assert_same(found, expected, name):
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_same(found[key], value, f"{name} {key}")
    elif isinstance(expected, str):
        assert found == expected, name
    else:
        assert_allclose(found, expected, rtol=1e-6, atol=1e-7, err_msg=name)


@pytest.mark.parametrize(
    "path",
    [path for listing in sorted(FOLDER.glob("*/everything.json")) for path in sorted(listing.parent.glob("*.mam"))],
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_released_files_say_all_that_they_said_also_when_saved_again(path, tmp_path):
    expected = json.loads((path.parent / "everything.json").read_text())[path.stem]
    (model := load(path)).save(tmp_path / "again", subjects=True)
    expected = {name: said for name, said in expected.items() if name not in corrected(path)}
    first, again = everything(model), everything(load(tmp_path / "again"))
    marker = getattr(model, "marker_", model)
    if "mean_interval" in first and marker._fit.inference:  # its mean curve is now the estimate inside that band
        times = with_clocks(ROWS)[marker.time]
        assert_allclose(
            first["mean_curve"]["numbers"], marker.contrast(at=times)["estimate"].to_numpy().reshape(-1, 3).T
        )
        assert_allclose(first["mean_curve"]["numbers"], expected.pop("mean_curve")["numbers"], rtol=0.05, atol=0.02)
    assert_same(first, expected, path.stem)
    assert_same(again, expected, path.stem)
    assert again.keys() == first.keys()


@pytest.mark.parametrize(
    "path",
    [path for path in sorted(FOLDER.glob("v[23]*/*.mam")) if corrected(path)],
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_an_older_files_corrected_answers_are_those_of_a_refit(path):
    found, refitted = everything(load(path)), everything(fit(path.stem))
    for name in corrected(path):
        ours, theirs = found[name]["numbers"], refitted[name]["numbers"]
        if path.stem == "grades" and "effect" in name:  # an odds ratio near 100, whose interval spans a factor of 300
            assert_allclose(np.log(ours), np.log(theirs), atol=0.02 * np.ptp(np.log(theirs)), equal_nan=False)
        else:
            assert_allclose(ours, theirs, rtol=0.05, equal_nan=False, err_msg=name)


@pytest.mark.parametrize("path", sorted(FOLDER.glob("v[2-9]/*.mam")), ids=lambda path: path.stem)
def test_a_file_names_no_class(path):
    with zipfile.ZipFile(path) as archive:
        text = archive.read("model.json").decode()
    assert not [kind for kind, _ in RECORDS.values() if f'"{kind.__name__}"' in text]
    assert type(load(path)).__name__ not in text


@pytest.mark.parametrize(("old", "new"), [(b'"rotation"', b'"twist"'), (b'"n_basis": 4', b'"n_bases": 4')])
def test_an_unknown_field_or_argument_asks_for_an_upgrade(old, new, tmp_path):
    with pytest.raises(ValueError, match="Upgrade"):
        load(rewritten(tmp_path / "model", lambda _, content: content.replace(old, new), FOLDER / "v2/spline.mam"))


@pytest.mark.parametrize("path", sorted(FOLDER.glob("v1/*.mam")), ids=lambda path: path.stem)
def test_released_files_still_open(path):
    model = load(path)
    for method, expected in json.loads((path.parent / "answers.json").read_text())[path.stem].items():
        assert_allclose(answers(model)[method], expected, rtol=1e-7, atol=1e-9)
    assert type(model).__name__ in str(model.summary())


@pytest.mark.parametrize(
    "change",
    [
        lambda v: v.assign(id=v["id"].astype(str).astype("category"), y=v["y"].astype("Float64")),
        lambda v: v.assign(y=[decimal.Decimal(f"{y:.3f}") for y in v["y"]]),
        lambda v: v.assign(id=[(i, "x") for i in v["id"]]).set_index(["bad", "curve"]),
        lambda v: v.assign(id=np.uint64(2**63) + v["id"].astype("uint64"), time=pd.to_timedelta(v["time"], unit="D")),
        lambda v: v.assign(
            time=pd.Timestamp("2020-03-01", tz="Europe/Paris") + pd.to_timedelta(v["time"] * 99, unit="D")
        ),
        lambda v: v.assign(time=[datetime.date(2020, 1, 1) + datetime.timedelta(int(999 * t)) for t in v["time"]]),
    ],
)
def test_ids_and_times_keep_their_types(change, tmp_path):
    table = change(cohort(20))
    (model := SplineMixedModel(**COLUMNS, n_basis=4).fit(table)).save(tmp_path / "model", subjects=True)
    pd.testing.assert_frame_equal(load(tmp_path / "model").residuals(), model.residuals())
    assert (load(tmp_path / "model").predict(table) == model.predict(table)).all()


def test_damage_is_refused_or_harmless(tmp_path):
    whole, rng, expected, refused = SPLINE.read_bytes(), np.random.default_rng(0), answers(load(SPLINE)), 0
    flipped = [whole[:k] + bytes([whole[k] ^ 0x55]) + whole[k + 1 :] for k in rng.integers(len(whole), size=60)]
    for content in [b"", b"id,time\n", whole[: len(whole) // 2], *flipped]:
        (tmp_path / "model").write_bytes(content)
        try:
            assert answers(load(tmp_path / "model")) == expected
        except ValueError as error:
            refused += "damaged" in str(error)
            assert "damaged" in str(error)
    assert refused > 30


def test_a_newer_file_asks_for_an_upgrade(tmp_path):
    with pytest.raises(ValueError, match="format version 99.*Upgrade"):
        load(rewritten(tmp_path / "model", lambda _, content: content.replace(b'"version": 1', b'"version": 99')))


def test_pickles_and_foreign_classes_are_refused(tmp_path):
    np.save(pickled := io.BytesIO(), np.array([{}], dtype=object))
    with pytest.raises(ValueError, match="damaged"):
        load(
            rewritten(
                tmp_path / "model", lambda name, content: pickled.getvalue() if name.endswith("0.npy") else content
            )
        )
    with pytest.raises(ValueError, match="damaged"):
        load(rewritten(tmp_path / "model", lambda _, content: content.replace(b'"Basis"', b'"Path"')))


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError("no space left")

    (tmp_path / "model").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        fitted(SplineMixedModel).save(tmp_path / "model")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
