"""The command line's dates and quotes, its predictions, and being interrupted."""

import gzip
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from common import cohort
from numpy.testing import assert_allclose

from mam_longitudinal import ModalAdditiveRegressor, SplineMixedModel, jobs, load
from mam_longitudinal.cli import main
from mam_longitudinal.tables.file_columns import number_column, predictor_column, time_column
from mam_longitudinal.tables.files import Dialect, read_file

VISITS = cohort(25)[["id", "time", "y"]].round(4)
CURVES = ["--subject", "id", "--time", "time", "--outcome", "y"]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(content, name="in.csv", **dialect):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_file(Path(name), Dialect(**dialect), []).cells


def test_a_stray_quote_and_a_real_note():
    with pytest.raises(ValueError, match="quote in row 1, column 'note', closes 3 lines later"):
        read('id,y,note\n1,2,"see below\n2,3,ok\n3,4,ok\n4,5,height 69"\n')
    assert read('id,y,note\n1,2,"tired,\nand late"\n')["note"].tolist() == ["tired,\nand late"]


def test_a_quoted_name_after_a_byte_order_mark():
    assert list(read('\ufeff"id, local",y\n1,2\n')) == ["id, local", "y"]


def test_a_cut_off_archive():
    with pytest.raises(ValueError, match="cut off"):
        read(gzip.compress(VISITS.to_csv().encode())[:-40], "in.csv.gz")


@pytest.mark.parametrize(
    ("cell", "form", "message"),
    [
        ("today", "", "not a date .'today'"),
        ("2020", "", "not a date .'2020'"),
        ("now", "%Y-%m-%d", "not a date .'now'"),
        ("2020-02-01", "mixed", "Spell it out"),
        ("2020-02-01", "%Y-%M-%d", "%m is the month"),
    ],
)
def test_what_is_not_a_date(cell, form, message):
    with pytest.raises(ValueError, match=message):
        time_column(pd.Series(["2020-01-05", cell], name="seen"), Dialect(), form)


def test_year_first_dates():
    found = time_column(pd.Series(["2024/01/31", "2024/2/3"]), Dialect(), "")
    assert found.tolist() == [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-03")]


def test_a_missing_code_with_a_decimal_comma():
    with pytest.raises(ValueError, match="one code or several"):
        Dialect(decimal=",", missing="99,9")
    assert_allclose(
        number_column(pd.Series(["99", "9", "99,90"]), Dialect(decimal=",", missing="99,9;")), [99, 9, np.nan]
    )


@pytest.mark.parametrize("labels", [["AA", "9E", "UA"], ["1Fam", "2fmCon", "Duplex", "Twnhs", "TwnhsE"]])
def test_labels_that_look_like_numbers(labels):
    assert predictor_column(pd.Series(labels, name="kind"), Dialect(), []).tolist() == labels


def test_an_interrupt_during_the_imports_has_no_traceback():
    script = """
import os, signal, sys, types, mam_longitudinal_command as command
def find_spec(name, *_):
    if name == "numpy":
        signal.raise_signal(signal.SIGINT)
sys.meta_path.insert(0, types.SimpleNamespace(find_spec=find_spec))
command.main()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (130, "Interrupted. No results were written.\n")


def test_an_interrupt_leaves_nothing(monkeypatch, capsys):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(jobs, "figure_bytes", interrupt)
    VISITS.to_csv("in.csv")
    assert main(["curves", "in.csv", *CURVES]) == 130
    assert capsys.readouterr().err.count("\n") == 1
    assert [path.name for path in Path().iterdir()] == ["in.csv"]
    jobs.plt.close("all")


def test_predicting_visits():
    (model := SplineMixedModel("id", "time", "y").fit(VISITS)).save("model.mam", subjects=True)
    VISITS[["id", "time"]].to_csv("rows.csv", index=False)
    (history := VISITS.assign(y=VISITS["y"] + 1)).to_excel("history.xlsx", index=False)
    for flags, given in [([], None), (["--history", "history.xlsx"], history)]:
        assert main(["predict", "model.mam", "rows.csv", *flags]) == 0
        assert_allclose(pd.read_csv("results/predicted.csv")["predicted"], model.predict(VISITS, given), atol=1e-9)


def test_a_table_with_gaps_and_dates_and_its_predictions(capsys):
    rng, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=150)
    table = pd.DataFrame(
        {"day": days, "a": rng.random(150), "line": rng.choice(["9E", "AA", "UA"], 150), "idle": rng.random(150)}
    )
    table["y"] = np.exp(table["a"] + (days.day_of_week > 4) + (table["line"] == "9E") + 0.1 * rng.normal(size=150))
    table.loc[::7, "a"] = np.nan
    table.to_csv("in.csv", index=False)
    assert main(["groups", "in.csv", "--outcome", "y", "--family", "log", "--loss", "squared"]) == 0
    assert "Held out, 30 rows" in capsys.readouterr().out
    assert isinstance(model := load("results/model.mam"), ModalAdditiveRegressor)
    assert (model.loss, model.family_, model.groups_) == ("squared", "log", [("day",), ("a",), ("line",)])
    (new := table.query("line == '9E'").drop(columns="y")).drop(columns="idle").to_csv("new.csv", index=False)
    assert main(["predict", "results/model.mam", "new.csv"]) == 0
    assert_allclose(
        pd.read_csv("results/predicted.csv")["predicted"], model.predict(new.assign(idle=np.nan)), rtol=1e-6
    )
