"""The command line, on files as people save them."""

import numpy as np
import pandas as pd
import pytest
from common import cohort, no_figure
from numpy.testing import assert_allclose

from mam_longitudinal import SplineMixedModel, jobs, load
from mam_longitudinal.cli import main

VISITS = (
    cohort(25)[["id", "time", "y"]].round(4).assign(id=lambda v: "é" + v["id"].astype(str), y=lambda v: v["y"] + 2000)
)
TEXT = VISITS.to_csv(index=False, lineterminator="\n", float_format="%.4f")
CURVES = ["--subject", "id", "--time", "time", "--outcome", "y"]


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    """Run a command on a file's content, without drawing figures. Gives the status and stderr."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(jobs, "figure_bytes", no_figure)

    def call(content, *flags, command="curves"):
        (tmp_path / "in.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        status = main([command, "in.csv", *(CURVES if command == "curves" else []), *flags])
        return status, capsys.readouterr().err

    return call


def test_demo(tmp_path, capsys):
    assert main(["demo", "--out", str(tmp_path)]) == 0
    assert "act together" in capsys.readouterr().out
    fitted = pd.read_csv(tmp_path / "pbcseq/fitted.csv")
    assert len(fitted) == 1945
    assert np.log(fitted["recorded"] / fitted["fitted"]).std() < 0.35
    assert len(list(tmp_path.glob("*/*.png"))) >= 5
    assert load(tmp_path / "quakes/model.mam").groups_[0][:2] == ("long", "lat")


@pytest.mark.parametrize(
    ("content", "flags", "needed"),
    [
        ("\ufeff" + TEXT.replace("\n", "\r\n"), [], None),
        ("\n" + TEXT.replace(",", " , ").replace("\n", ",\n") + "\n,,,\n", [], None),
        (TEXT.replace(",", ";").replace(".", ","), ["--sep", ";", "--decimal", ","], "--sep"),
        (TEXT.replace(",", "\t"), ["--sep", "tab"], "--sep"),
        ("Trial 7\nExported today\n" + TEXT, ["--skip-rows", "2"], "--skip-rows"),
        (TEXT.encode("cp1252"), ["--encoding", "cp1252"], "--encoding"),
        (TEXT.encode("utf-16"), ["--encoding", "utf-16"], "--encoding"),
        (VISITS.assign(y=VISITS["y"].map("{:,.4f}".format)).to_csv(index=False), ["--thousands", ","], "--thousands"),
        (TEXT + "é1,0.5,unknown\né1,0.6,NA\n", ["--missing", "unknown"], "--missing"),
    ],
    ids=range(9),
)
def test_a_variant_is_read_right_or_names_its_flag(run, tmp_path, content, flags, needed):
    if needed:
        status, message = run(content)
        assert (status, message.count("\n")) == (1, 1)
        assert needed in message
        assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]
    assert run(content, *flags)[0] == 0
    assert_allclose(
        load("results/model.mam").predict(VISITS, history=VISITS),
        SplineMixedModel("id", "time", "y").fit(VISITS).predict(VISITS),
        atol=1e-6,
    )


def test_ids_come_back_as_typed_and_formulas_are_escaped(run):
    ids = {"é1": "007", "é2": "NA", "é3": "1e3", "é4": "-5", "é5": "=1+1", "é6": "@x", "é7": "$\\frac$"}
    assert run(VISITS.replace(ids).to_csv(index=False)) == (0, "")
    for name in ("fitted", "scores"):
        written = pd.read_csv(f"results/{name}.csv", dtype=str, na_filter=False)["id"].unique()
        assert list(written[:7]) == ["007", "NA", "1e3", "-5", "'=1+1", "'@x", "$\\frac$"]


def test_dates(run):
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta((VISITS["time"] * 900).round(), unit="D")
    assert run(VISITS.assign(time=dates).to_csv(index=False)) == (0, "")
    expected = load("results/model.mam").mean_curve()
    for style in ("%d/%m/%Y", "%Y%m%d"):
        text = VISITS.assign(time=dates.dt.strftime(style)).to_csv(index=False)
        assert "--date-format" in run(text)[1]
        assert run(text, "--date-format", style) == (0, "")
        pd.testing.assert_frame_equal(load("results/model.mam").mean_curve(), expected)


def test_the_modal_model_lists_suspect_visits(run):
    assert (
        run(VISITS.assign(y=VISITS["y"].mask(VISITS.index == 10, 200.1)).to_csv(index=False), "--model", "modal")[0]
        == 0
    )
    assert pd.read_csv("results/suspect_visits.csv")[["row", "recorded"]].to_numpy().tolist() == [[11, 200.1]]


@pytest.mark.parametrize("flags", [["--family", "auto"], ["--family", "count", "--exposure", "years"]])
def test_groups_of_a_discrete_outcome(run, flags):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.normal(size=300), "years": rng.uniform(1, 3, 300)}).round(3)
    counts = rng.poisson(table["years"] * np.exp(table["a"] - 1))
    table["y"] = counts if "count" in flags else np.where(counts, "yes", "no")
    assert run(table.to_csv(index=False), "--outcome", "y", *flags, command="groups") == (0, "")
    assert main(["predict", "results/model.mam", "in.csv", "--out", "new"]) == 0
    total = counts.sum() if "count" in flags else np.sum(counts > 0)
    assert_allclose(pd.read_csv("new/predicted.csv")["predicted"].sum(), total, rtol=0.01)


def test_groups(run):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.normal(size=150).round(3), "code": rng.choice(["01", "02", "x"], 150)})
    table["y"] = (table["a"] * (table["code"] == "02") + rng.normal(0, 0.1, 150)).mask(table.index == 0)
    status, message = run(table.to_csv(), "--outcome", "y", command="groups")
    assert status == 1
    assert "'code'" in message
    assert "--categorical" in message
    status, message = run(table.to_csv(), "--outcome", "y", "--categorical", "code", command="groups")
    assert status == 0
    assert "Left out 1 of 150" in message
    assert load("results/model.mam").groups_ == [("a", "code")]
    assert pd.read_csv("results/fitted.csv", dtype=str)["code"].equals(table["code"])


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        ("", [], "no rows"),
        ("id,time,y\n", [], "empty"),
        (TEXT.replace("id,", "ID,"), [], "Did you mean 'ID'"),
        (TEXT.replace("\n", ",y\n"), [], "2 columns named 'y'"),
        (TEXT + "Total,,5\n", [], "'time' is missing"),
        (TEXT, ["--out", "in.csv"], "is a file"),
        (TEXT, ["--model", "gam"], "must be one of"),
    ],
    ids=range(7),
)
def test_an_unusable_file_gets_one_line(run, content, flags, cause):
    status, message = run(content, *flags)
    assert (status, message.count("\n")) == (1, 1)
    assert cause in message


def test_the_input_is_never_replaced(tmp_path, capsys):
    (source := tmp_path / "fitted.csv").write_text(TEXT, encoding="utf-8")
    assert main(["curves", str(source), *CURVES, "--out", str(tmp_path)]) == 1
    assert "would replace" in capsys.readouterr().err
    assert [path.read_text(encoding="utf-8") for path in tmp_path.iterdir()] == [TEXT]


def test_codes_marks_and_short_rows_are_not_misread(run):
    assert "Left out 1 of" in run(TEXT + "é1,0.5,-999.0\n", "--missing=-999")[1]
    assert "fewer fields" in run(TEXT + "é1,0.5\n")[1]
    assert (
        "not a number ('0.125'" in run("id;time;y\n1;0;0.125\n", "--sep", ";", "--decimal", ",", "--thousands", ".")[1]
    )
    assert "one id written in two ways" in run(TEXT + "É1.,0.5,2000\n")[1]


def test_a_trial_gets_its_contrasts(run, tmp_path):
    visits = cohort(90, rank=1).assign(
        arm=lambda v: np.where(v["id"] % 2, "drug", "placebo"), site=lambda v: v["id"] % 9, age=lambda v: v["id"] % 7
    )
    visits["y"] = np.exp(visits["y"] / 4 + (visits["arm"] == "drug") / 2)
    flags = "--covariates arm --adjust age --cluster site --reference arm=placebo --family log"
    assert run(visits.to_csv(index=False), *flags.split())[0] == 0
    table, model = pd.read_csv(tmp_path / "results/contrasts.csv"), load(tmp_path / "results/model.mam")
    average = table.query("of == 'average'").iloc[0]
    assert (average["level"], average["scale"]) == ("drug", "ratio of geometric means")
    assert average["lower"] < np.exp(0.5) < average["upper"]
    assert average["p"] == pytest.approx(model.contrast("arm")["p"].item(), rel=1e-4)


def test_bands_are_labels_and_each_gets_its_means(run, tmp_path):
    visits = cohort(60, rank=1).assign(age=lambda v: np.array(["< 20 yrs", "20-64", "65+"])[v["id"] % 3])
    assert run(visits.to_csv(index=False), "--covariates", "age", "--subjects")[0] == 0
    means, model = pd.read_csv(tmp_path / "results/means.csv"), load(tmp_path / "results/model.mam")
    times, columns = model._fit.schedule, ["estimate", "lower", "upper"]
    assert_allclose(means.query("level == 'mean'")[columns], model.contrast(at=times)[columns], rtol=1e-4)
    assert_allclose(
        means.query("level == '65+'")[columns], model.adjusted_means("age", times).loc["65+", columns], 1e-4
    )
    visits["age"] = visits["age"].replace({"20-64": "31", "65+": "70"})
    assert "not a number ('< 20 yrs')" in run(visits.to_csv(index=False), "--covariates", "age")[1]


@pytest.mark.parametrize(("words", "text"), [([], "predict"), (["curves", "--help"], "%d/%m/%Y")])
def test_help(words, text, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(words)
    assert text in capsys.readouterr().out
