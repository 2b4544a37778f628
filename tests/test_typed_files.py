"""Excel, Parquet, SAS, Stata and SPSS files, as their owners mean them."""

import datetime
from decimal import Decimal
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from common import cohort, no_figure
from numpy.testing import assert_allclose

from mam_longitudinal import jobs, load
from mam_longitudinal.cli import main
from mam_longitudinal.tables.files import Dialect, read_file, xlsx_sheets

VISITS = cohort(25)[["id", "time", "y"]].round(4).assign(arm=lambda v: np.where(v["id"] % 2, "drug", "NA drug"))
DATED = VISITS.assign(time=pd.Timestamp("2020-01-01") + pd.to_timedelta((300 * VISITS["time"]).round(), "D"))
LABELLED = pytest.mark.parametrize("name", ["in.dta", "in.sav"])
WRITERS = {
    "in.xlsx": lambda table, path: table.to_excel(path, index=False),
    "in.parquet": lambda table, path: table.set_index("id").to_parquet(path),
    "twice.parquet": lambda table, path: table.set_index(["id", "time"], drop=False).to_parquet(path),
    "in.dta": lambda table, path: table.to_stata(path, write_index=False),
    "in.sav": pyreadstat.write_sav,
    "in.zsav": partial(pyreadstat.write_sav, compress=True),
    "in.por": pyreadstat.write_por,
    "five.xpt": partial(pyreadstat.write_xport, file_format_version=5),
    "eight.XPT": partial(pyreadstat.write_xport, file_format_version=8),
}


@pytest.fixture
def curves(tmp_path, monkeypatch, capsys):
    """Run the job, and give all that it prints. Each figure's axis labels are added to that."""
    monkeypatch.chdir(tmp_path)

    def labels_only(axes):
        print(*(f"[{panel.get_xlabel()} | {panel.get_ylabel()}]" for panel in np.ravel(axes)))
        return no_figure(axes)

    monkeypatch.setattr(jobs, "figure_bytes", labels_only)

    def call(name, *flags):
        case = str.upper if name.endswith(".por") else str
        main(["curves", name, "--subject", case("id"), "--time", case("time"), "--outcome", case("y"), *flags])
        return " ".join("".join(capsys.readouterr()).split())

    return call


def labelled(table, name, labels, **more):
    (pyreadstat.write_dta if name.endswith("dta") else pyreadstat.write_sav)(
        table, name, variable_value_labels=labels, **more
    )


def fitted():
    return pd.read_csv("results/fitted.csv", dtype={"id": str, "time": str})


@pytest.mark.parametrize("table", [VISITS, DATED], ids=["numbers", "dates"])
def test_every_format_gives_what_the_csv_does(curves, table):
    table = table.assign(y=table["y"].mask(table.index == 3))
    table.to_csv("in.csv", index=False)
    curves("in.csv")
    expected = fitted()
    for name, write in WRITERS.items():
        Path("results/fitted.csv").unlink()
        write(table, name)
        assert "error:" not in curves(name), name
        assert_allclose(fitted()["fitted"], expected["fitted"], rtol=1e-6, err_msg=name)
        if name != "in.por":  # whose numbers are in base 30
            assert fitted().iloc[:, :2].equals(expected.iloc[:, :2]), name


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_of_another_format_is_named(curves, name):
    VISITS.to_csv(name)
    assert f"cannot be read as a {Path(name).suffix} file" in curves(name)


def test_a_narrow_transport_file_keeps_its_last_row_and_its_accents(curves):
    table = VISITS.assign(arm=np.where(VISITS["id"] % 2, "Zurich", "Bern"), note=["x"] + [""] * (len(VISITS) - 1))
    pyreadstat.write_xport(table, path := Path("in.xpt"), file_format_version=5)
    path.write_bytes(path.read_bytes().replace(b"Zurich", "Zürich".encode("cp1252")))
    assert "--encoding" in curves("in.xpt")
    assert "Zürich" in curves("in.xpt", "--encoding", "cp1252", "--covariates", "arm") and len(fitted()) == len(VISITS)


@LABELLED
@pytest.mark.parametrize(
    "labels",
    [
        {0: "Well", 1: "Ill"},
        {2: "No", 1: "Yes"},
        {2: "Not improved", 1: "Improved"},
        {1: "Mild", 2: "Bad"},
        {2: "No", 1: "Yes, better"},
    ],
)
def test_the_event_of_a_labelled_outcome(curves, name, labels):
    (other, event), high = labels, VISITS["y"] > VISITS["y"].median()
    labelled(VISITS.assign(y=np.where(high, event, other)), name, {"y": labels})
    assert ("warning" in curves(name, "--family", "binary")) == ("Mild" in labels.values())
    assert (fitted()["recorded"] == high).all() and repr(labels[event]) in fitted()["scale"][0]
    assert f"chance of {labels[other]!r}" in curves(name, "--family", "binary", "--event-label", str(other))
    assert f"chance of {labels[other]!r}" in curves(name, "--family", "binary", "--event-label", labels[other])


@LABELLED
def test_each_role_takes_codes_or_labels(curves, name):
    table = VISITS.assign(time=(4 * VISITS["time"]).round(), y=VISITS["y"].rank(pct=True).mul(6).round() + 1)
    table = table.assign(arm=table["id"] % 2, y=table["y"].mask(table.index % 20 == 0, -99))
    labels = {"time": {0: "Baseline", 4: "End"}, "y": {1: "None", 7: "Worst", -99: "Refused"}}
    labelled(table, name, labels | {"arm": {0: "Placebo", 1: "Active"}}, column_labels={"time": "Week", "y": "Pain, $"})
    assert "error: Column 'y' has -99 = Refused" in curves(name)
    for missing in ("--missing=-99", "--missing=Refused"):
        text = curves(name, "--covariates", "arm", "--subjects", missing)
        assert "against Placebo" in text and "Refused" not in text and r"[Week | Pain, \$]" in text
        assert fitted()["recorded"].tolist() == table["y"][table["y"] > 0].tolist()
    assert main(["predict", "results/model.mam", name, "--out", "new"]) == 0
    predicted = pd.read_csv("new/predicted.csv")[(table["y"] > 0).to_numpy()]
    assert_allclose(predicted["predicted"], fitted()["fitted"])
    assert set(predicted["arm"]) == {"Placebo", "Active"}


@pytest.mark.parametrize("name", ["in.xlsx", "in.dta", "in.sav", "in.parquet"])
@pytest.mark.parametrize("order", [1, -1])
def test_the_order_of_rows_chooses_neither_event_nor_reference(curves, name, order):
    high = VISITS["y"] > VISITS["y"].median()
    table = VISITS.assign(arm=VISITS["id"] % 2 + 1, y=high).sort_values(["y", "arm"])[::order].reset_index(drop=True)
    if name in ("in.dta", "in.sav"):
        table = table.astype({"y": "Int8", "arm": "Int8"}).mask(
            np.outer(table.index == 5, table.columns.isin(["y", "arm"]))
        )
        labels = {"y": {0: "Well", 1: "Relapse"}, "arm": {1: "Placebo", 2: "Active"}}
        table.to_stata(name, value_labels=labels) if name == "in.dta" else labelled(table.astype(float), name, labels)
    else:
        WRITERS[name](table, name)
    curves(name, "--family", "binary", "--covariates", "arm", "--categorical", "arm")
    assert fitted()["recorded"].tolist() == table["y"].dropna().astype(float).tolist()
    assert set(pd.read_csv("results/contrasts.csv")["level"]) <= {2, "Active"}


def test_labels_that_are_numbers_are_the_data(curves):
    weeks = np.array([1, 2, 4, 12])[(3.99 * VISITS["time"]).astype(int)]
    VISITS.assign(time=pd.Categorical(weeks).rename_categories(str)).to_stata("in.dta")
    curves("in.dta")
    assert fitted()["time"].astype(int).tolist() == weeks.tolist()
    VISITS.assign(time=pd.Categorical(weeks).rename_categories("Week {}".format)).to_stata("in.dta")
    assert "3 has the label 'Week 12'" in curves("in.dta")


def test_a_category_with_one_unlabelled_code(curves):
    labelled(VISITS.assign(arm=VISITS["id"] % 4), "in.sav", {"arm": {0: "North", 1: "East", 2: "South"}})
    curves("in.sav", "--covariates", "arm", "--reference", "arm=1")
    assert set(pd.read_csv("results/contrasts.csv")["level"]) == {"North", "South", "3"}
    assert "against North" in curves("in.sav", "--covariates", "arm")


def test_a_duration_does_not_wrap_at_a_day(curves):
    seconds = (VISITS["time"] * 46).round() * 3600
    pyreadstat.write_sav(VISITS.assign(time=seconds), "in.sav", variable_format={"time": "TIME8"})
    curves("in.sav", "--subjects")
    assert load("results/model.mam").visits_["time"].dt.total_seconds().tolist() == seconds.tolist()


def test_declared_missing_values_are_missing(curves):
    table = VISITS.assign(y=VISITS["y"].mask(VISITS.index < 4, 999))
    pyreadstat.write_sav(table, "in.sav", missing_ranges={"y": [999]})
    assert "Left out 4 of" in curves("in.sav")


@pytest.mark.parametrize("name", ["in.dta", "in.parquet", "in.sav"])
def test_single_precision_meets_its_limit_and_its_missing_code(curves, name):
    y = VISITS["y"].clip(lower=0.1).mask(VISITS.index < 4, 99.9)
    WRITERS[name](VISITS.assign(y=y.astype("float32")), name)
    assert "Left out 4 of" in curves(name, "--lower-limit", "0.1", "--missing", "99.9")
    assert load("results/model.mam").n_at_limits_ == np.sum(y == 0.1) > 0


def test_parquets_own_types(curves):
    table = pl.DataFrame({"id": (VISITS["id"] + 2**60).tolist(), "y": [Decimal(f"{y:.4f}") for y in VISITS["y"]]})
    table = table.with_columns(
        time=pl.Series([datetime.timedelta(days=t) for t in VISITS["time"]]), more=pl.struct("id")
    )
    pl.concat([table, table.clear(1)]).write_parquet("in.parquet")
    assert "of 25 subjects" in curves("in.parquet", "--subjects")
    assert fitted()["id"].tolist() == table["id"].cast(str).to_list()
    assert main(["predict", "results/model.mam", "in.parquet"]) == 0
    assert_allclose(pd.read_csv("results/predicted.csv")["predicted"], fitted()["fitted"])


def test_a_workbook_mixes_stored_and_typed_cells_on_its_second_sheet(curves):
    DATED.to_csv("in.csv", index=False)
    curves("in.csv")
    expected, mixed = fitted()["fitted"], DATED.astype(object)
    mixed.loc[::3, "time"] = DATED["time"].dt.strftime("%d/%m/%Y")
    mixed.loc[::4, "y"] = DATED["y"].map(lambda y: f" {y:.4f}".replace(".", ","))
    with pd.ExcelWriter("in.xlsx") as book:
        pd.DataFrame(["Trial 12"]).to_excel(book, sheet_name="Cover", index=False)
        mixed.to_excel(book, sheet_name="Visits", index=False, startrow=2, startcol=1)
    assert "of 25 subjects" in curves("in.xlsx", "--date-format", "%d/%m/%Y", "--decimal", ",")
    assert_allclose(pd.read_csv("results/fitted.csv", decimal=",")["fitted"], expected)
    assert "That is sheet 'Cover'" in curves("in.xlsx", "--sheet", "Cover")
    assert "'Cover', 'Visits'" in curves("in.xlsx", "--sheet", "visit")


def test_a_row_of_totals_is_left_out_and_negative_numbers_come_back_as_typed(curves, capsys):
    table = pd.DataFrame({"a": np.arange(40.0), "y": -2000 - 100 * np.arange(40.0) + np.cos(np.arange(40))})
    table.loc["Total"] = table.sum()
    table.assign(y=(typed := table["y"].map("{:,.2f}".format))).to_csv("in.csv", index_label="shop")
    assert (
        main(["groups", "in.csv", "--outcome", "y", "--ignore", "shop", "--loss", "squared", "--thousands", ","]) == 0
    )
    assert "Row 41 of column 'y' is the sum of the others. It was left out" in capsys.readouterr().err
    assert fitted()["y"].tolist() == typed.tolist()
    assert_allclose(fitted()["predicted"], np.r_[table["y"][:-1], np.nan], rtol=0.01)


def edited_workbook(table, edit):
    table.to_excel("in.xlsx", index=False)
    book = openpyxl.load_workbook("in.xlsx")
    edit(book)
    book.save("in.xlsx")
    return Path("in.xlsx")


TOWNS = pd.DataFrame({"town": list("aaabbb"), "price": np.arange(6.0)})


def test_cells_merged_down_a_column_are_filled_and_across_are_refused(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    path = edited_workbook(TOWNS, lambda book: book.active.merge_cells("A2:A4"))
    assert read_file(path, Dialect(), []).cells["town"].tolist() == list("aaabbb")
    edited_workbook(TOWNS, lambda book: book.active.merge_cells("A3:B3"))
    assert main(["groups", "in.xlsx", "--outcome", "price"]) == 1
    assert "'price' has cells merged across columns in 1 row (row 2)" in capsys.readouterr().err


@pytest.mark.parametrize("cell", ["#DIV/0!", "=1+1"])
def test_an_error_cell_or_a_formula_with_no_result_is_refused(cell, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    edited_workbook(TOWNS, lambda book: book.active.cell(3, 1, cell))
    assert main(["groups", "in.xlsx", "--outcome", "price"]) == 1
    assert "'town' has a spreadsheet's error" in capsys.readouterr().err


def test_a_hidden_sheet_is_passed_over_and_two_visible_ones_are_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def newer_copy(book):
        book.copy_worksheet(book.active)["B2"] = 99

    def hide_the_first(book):
        newer_copy(book)
        book.worksheets[0].sheet_state, book.active = "hidden", 1

    assert read_file(edited_workbook(TOWNS, hide_the_first), Dialect(), ["price"]).cells["price"].iloc[0] == 99
    with pytest.raises(ValueError, match="Choose one with --sheet"):
        read_file(edited_workbook(TOWNS, newer_copy), Dialect(), ["price"])


@pytest.mark.parametrize("kind", ["xport", "dta", "sav"])
@pytest.mark.parametrize("lost", [13, 80, 803])
def test_a_file_that_is_cut_off_is_refused(kind, lost, tmp_path):
    path = tmp_path / f"in.{kind.replace('xport', 'xpt')}"
    getattr(pyreadstat, f"write_{kind}")(cohort(30)[["id", "time", "y"]], path)
    path.write_bytes(path.read_bytes()[: -lost - 160])
    with pytest.raises(ValueError, match="cut off|Save it again|save it again"):
        read_file(path, Dialect(), [])


@pytest.mark.parametrize(
    ("kind", "display"),
    [
        ("dta", "%tdDD/NN/CCYY"),
        ("dta", "%tdMon_dd"),
        ("xport", "DDMMYYP10."),
        ("xport", "date9."),
        ("xport", "yymmdd10."),
    ],
)
def test_a_date_is_a_date_in_any_display_format(kind, display, tmp_path):
    path = tmp_path / f"in.{kind.replace('xport', 'xpt')}"
    days = pd.DataFrame({"seen": [23011.0, 23012.0]})
    getattr(pyreadstat, f"write_{kind}")(days, path, variable_format={"seen": display})
    assert str(read_file(path, Dialect(), []).cells["seen"].iloc[0]).startswith("2023-01-01")


def test_a_format_that_is_not_read_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"is a \.rds file, which is not read"):
        read_file(tmp_path / "in.rds", Dialect(), [])


def test_an_outcome_merged_down_is_not_several_measurements(curves):
    edited_workbook(VISITS, lambda book: book.active.merge_cells("C2:C6"))
    assert "'y' is merged with the cell above in 4 rows (rows 2, 3, 4" in curves("in.xlsx")


def test_merged_headers_titles_and_notes_are_not_data(tmp_path, monkeypatch):
    def decorate(book):
        sheet = book.active
        sheet.insert_rows(2)
        sheet.insert_rows(1)
        for cells, text in {"A1:B1": "Prices", "D5:F5": "A note", "A10:B10": "Source: a survey"}.items():
            sheet[cells.partition(":")[0]] = text
            sheet.merge_cells(cells)
        sheet.merge_cells("A2:A3")
        sheet.merge_cells("B2:B3")
        sheet["Z60000"].number_format = "0.0"

    monkeypatch.chdir(tmp_path)
    path = edited_workbook(TOWNS, decorate)
    assert read_file(path, Dialect(), ["price"]).cells.to_dict("list") == TOWNS.to_dict("list")
    assert xlsx_sheets(path)["Sheet1"].cells.size < 50


def errors_in(column, text):
    def edit(book):
        for row in range(2, 2 + VISITS["id"].isin(VISITS["id"].unique()[:2]).sum()):
            book.active.cell(row, column, text).data_type = "e"

    return edit


@pytest.mark.parametrize("text", ["#N/A", "#FIELD!", "#GETTING_DATA"])
def test_an_error_is_never_an_id_or_a_level(curves, text):
    edited_workbook(VISITS, errors_in(1, text))
    assert f"'id' has a spreadsheet's error ({text})" in curves("in.xlsx", "--missing", text)
    edited_workbook(VISITS, errors_in(4, text))
    flags = ["--covariates", "arm", "--categorical", "arm"]
    assert ("'arm' is missing" if text == "#N/A" else "'arm' has a spreadsheet's error") in curves("in.xlsx", *flags)
    assert "'arm' is missing" in curves("in.xlsx", *flags, "--missing", text)


def test_an_exported_error_is_not_an_id(curves):
    VISITS.assign(id=VISITS["id"].astype(str).mask(VISITS["id"] < 3, "#N/A")).to_csv("in.csv", index=False)
    assert "'id' has a spreadsheet's error (#N/A)" in curves("in.csv")


@pytest.mark.parametrize("cover", ["Trial 12", None])
def test_a_hidden_sheet_is_named_when_the_visible_one_lacks_the_columns(curves, cover):
    def hide(book):
        book.create_sheet("Cover")["A1"] = cover
        book.worksheets[0].sheet_state = "hidden"
        book.active = 1

    edited_workbook(VISITS, hide)
    assert "A hidden sheet ('Sheet1') is read only if --sheet" in curves("in.xlsx")
    assert "of 25 subjects" in curves("in.xlsx", "--sheet", "Sheet1")
