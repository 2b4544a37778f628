"""A results folder holds one analysis, whole, and the user's own files are never replaced."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from common import cohort, no_figure

from mam_longitudinal import jobs, load
from mam_longitudinal.cli import main
from mam_longitudinal.tables.output import Folder

CURVES = "curves in.csv --subject id --time time --outcome"


@pytest.fixture(autouse=True)
def analysis(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(jobs, "figure_bytes", no_figure)
    visits = cohort(20)
    visits.assign(other=100 * visits["y"], arm=visits["id"] % 2).to_csv("in.csv", index=False)
    assert run(f"{CURVES} y --covariates arm") == 0


def run(command):
    return main(command.split())


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_another_analysis_replaces_the_whole_of_the_first_and_nothing_else():
    Path("results/notes.txt").write_text("mine")
    assert run("predict results/model.mam in.csv --history in.csv") == 0
    assert run(f"{CURVES} other") == 0
    assert not {"contrasts.csv", "predicted.csv"} & set(os.listdir("results"))
    assert Path("results/notes.txt").read_text() == "mine"
    assert {pd.read_csv(path)["outcome"][0] for path in Path("results").glob("*.csv")} == {"other"}


@pytest.mark.parametrize(("name", "cause"), [("contrasts.csv", "edited"), ("forecast.csv", "did not write")])
def test_the_users_file_stops_the_job(name, cause, capsys):
    Path("results", name).write_text("mine")
    before = files()
    assert run(f"{CURVES} other --forecast 0.5") == 1
    message = capsys.readouterr().err.splitlines()[-1]
    assert name in message and cause in message
    assert files() == before


def test_a_failure_in_the_middle_of_writing_leaves_the_old_results(monkeypatch):
    before, replace, moves = files(), Path.replace, []

    def fails_once(source, target):
        moves.append(source)
        if Path(target).name == "scores.csv" and source.name.startswith("new"):
            raise OSError("no space left")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", fails_once)
    assert run(f"{CURVES} other") == 1
    assert moves and files() == before


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot catch SIGTERM")
def test_sigterm_while_files_move_waits_until_they_all_have():
    program = """
import os, pathlib, signal
from mam_longitudinal.tables.output import Folder
replace = pathlib.Path.replace
pathlib.Path.replace = lambda source, target: os.kill(os.getpid(), signal.SIGTERM) or replace(source, target)
Folder(pathlib.Path("results")).publish({"a.csv": b"1", "b.csv": b"2"})
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.SIGTERM
    assert sorted(os.listdir("results")) == [".mam-longitudinal.json", "a.csv", "b.csv"]


def test_the_model_has_its_subjects_only_with_the_flag(capsys):
    assert run("predict results/model.mam in.csv") == 1
    assert "--history" in capsys.readouterr().err
    assert run(f"{CURVES} y --subjects") == 0
    assert len(load("results/model.mam").visits_) == len(cohort(20))


def test_rows_that_get_the_mean_curve_say_so():
    visits = pd.read_csv("in.csv")
    visits.assign(y=visits["y"].where(visits["id"] < 3)).query("id < 4").to_csv("past.csv", index=False)
    assert run("predict results/model.mam in.csv --history past.csv") == 0
    marks = pd.read_csv("results/predicted.csv")["predicted from"]
    assert marks.tolist() == ["own visits" if own < 3 else "mean curve" for own in visits["id"]]


def test_predictions_do_not_join_another_analysis_whose_list_is_lost(capsys):
    assert run(f"{CURVES} other --out copy") == 0
    Path("copy/.mam-longitudinal.json").unlink()
    before = files()
    assert run("predict results/model.mam in.csv --history in.csv --out copy") == 1
    assert "another model" in capsys.readouterr().err and files() == before
    assert run("predict copy/model.mam in.csv --history in.csv --out copy") == 0


@pytest.mark.parametrize("out", ["results", "new"])
def test_one_models_predictions_of_two_kinds_stand_together(out):
    Folder(Path(out), model=Path("results/model.mam")).publish({"predicted_risks.csv": b"risks"})
    for _ in range(2):
        assert run(f"predict results/model.mam in.csv --history in.csv --out {out}") == 0
    assert Path(out, "predicted_risks.csv").read_bytes() == b"risks"
    assert run(f"{CURVES} other --out {out}") == 0
    assert not list(Path(out).glob("predicted*"))
