"""Slips in a DataFrame that would give a plausible, wrong answer, and tables from other libraries."""

import zipfile

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from common import COLUMNS, cohort
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

import mam_longitudinal as ml
from mam_longitudinal import DataWarning, ModalAdditiveRegressor, SplineMixedModel, plots
from mam_longitudinal.tables.schema import learn_schema
from mam_longitudinal.tables.visits import read_records

VISITS = cohort(60)[["id", "time", "y"]].assign(arm=lambda v: np.where(v["id"] % 2, "drug", "placebo"))
MIXED = pytest.mark.parametrize("model", [SplineMixedModel, ml.LowRankMixedModel, ml.ModalTrajectoryModel])
EVERY = pytest.mark.parametrize("model", [SplineMixedModel, ml.ModalTrajectoryModel, ml.SoftLongitudinalImpute])


def answers(no, yes):
    return VISITS.assign(y=np.where(VISITS["y"] + (VISITS["arm"] == "placebo") > VISITS["y"].median(), yes, no))


@pytest.mark.parametrize("dtypes", [["float32"], ["float32", "float64"], ["Float32"]])
def test_single_precision_is_at_its_limits(dtypes):
    y = VISITS["y"].clip(0.1, 0.7)
    single = VISITS.assign(y=y.astype(dtypes[0]).astype(dtypes[-1]))
    assert (
        SplineMixedModel(**COLUMNS, lower_limit=0.1, upper_limit=0.7).fit(single).n_at_limits_
        == y.isin([0.1, 0.7]).sum()
    )


@MIXED
@pytest.mark.parametrize("limit", [{"lower_limit": 1000}, {"upper_limit": -1000}])
def test_a_limit_beyond_every_value(model, limit):
    with pytest.raises(ValueError, match=f"Every value in column 'y' is at or past {next(iter(limit))}"):
        model(**COLUMNS, **limit).fit(VISITS)


@pytest.mark.parametrize(("no", "yes"), [("worse", "better"), ("well", "ill")])
def test_the_alphabet_chooses_with_a_warning_and_the_user_without(no, yes):
    model = SplineMixedModel(**COLUMNS, family="binary", covariates="arm")
    with pytest.warns(DataWarning, match=f"{no!r} is taken as the event.*event_label"):
        default = model.fit(answers(no, yes)).contrast("arm")
    chosen = model.set_params(event_label=yes).fit(answers(no, yes)).contrast("arm")
    assert repr(no) in default.columns.name and repr(yes) in chosen.columns.name
    assert_allclose(default["estimate"] * chosen["estimate"], 1, rtol=0.02)
    assert chosen["estimate"].item() > 1
    with pytest.raises(ValueError, match="event_label is 'cured', and column 'y' holds"):
        model.set_params(event_label="cured").fit(answers(no, yes))


@pytest.mark.parametrize(("no", "yes"), [("not improved", "improved"), ("no", "Yes")])
def test_a_known_pair_is_read_by_its_words(no, yes):
    contrast = SplineMixedModel(**COLUMNS, family="binary", covariates="arm").fit(answers(no, yes)).contrast("arm")
    assert repr(yes) in contrast.columns.name and contrast["estimate"].item() > 1


def test_every_table_and_plot_names_the_event(tmp_path):
    visits = answers("no", "yes")
    SplineMixedModel(**COLUMNS, family="binary", covariates="arm").fit(visits).save(tmp_path / "model.mam", True)
    model = ml.load(tmp_path / "model.mam")
    tables = [method("arm") for method in (model.contrast, model.adjusted_means, model.effect, model.effect_interval)]
    tables += [model.mean_curve(), model.mean_interval(), model.residuals(), model.predict_interval(visits)]
    tables += [model.test("arm").to_frame().T, model.tipping_point("arm"), model.features()]
    assert [k for k, table in enumerate(tables) if "for 'yes'" not in " ".join(filter(None, table.columns.names))] == []
    panels = [plots.plot_visits(model), plots.plot_effect(model, "arm"), plots.plot_means(model, "arm")]
    panels += [plots.plot_subjects(model)[0], plots.plot_components(model)[0]]
    assert all("chance of yes" in panel.get_ylabel() for panel in panels)
    plt.close("all")


def test_the_regressors_event():
    visits = answers("well", "ill")
    X, model = visits[["arm"]], ModalAdditiveRegressor(family="binary")
    with pytest.warns(DataWarning, match="'well' is taken as the event"):
        well = model.fit(X, visits["y"]).predict(X)
    assert_allclose(model.set_params(event_label="ill").fit(X, visits["y"]).predict(X), 1 - well, atol=1e-3)
    assert model.effect("arm").columns.name == plots.plot_terms(model, X)[0].get_ylabel() == "odds ratio for 'ill'"
    plt.close("all")


@EVERY
@pytest.mark.parametrize(("name", "schedule"), [("ward", True), ("Site", False)])
def test_ids_that_restart_at_each_site(model, name, schedule):
    time = VISITS.groupby("id").cumcount() if schedule else VISITS["time"]
    with pytest.raises(ValueError, match=f"'{name}' takes several values within id .*10 in all.*ids restart"):
        model(**COLUMNS).fit(VISITS.assign(**{name: (VISITS["id"] - 1) // 10}, id=VISITS["id"] % 10, time=time))


@EVERY
def test_history_under_an_id_of_another_type(model):
    own = VISITS[VISITS["id"] == 3]
    with pytest.raises(ValueError, match="'id' has one id written in two ways"):
        model(**COLUMNS).fit(VISITS).predict(own, history=own.assign(id="3"))


def test_labels_are_not_read_as_numpy_type_codes(recwarn):
    visits = VISITS.assign(arm=np.where(VISITS["id"] % 2, "a", "b"))
    SplineMixedModel(**COLUMNS, covariates="arm").fit(visits)
    assert not recwarn.list


@pytest.mark.parametrize("twin", ["drug ", "Drug", "drug\u00a0"])
def test_one_label_in_two_spellings(twin):
    visits = VISITS.assign(arm=VISITS["arm"].mask(VISITS["id"] % 10 == 1, twin))
    clean = SplineMixedModel(**COLUMNS, covariates="arm").fit(VISITS)
    with pytest.warns(DataWarning, match="'arm' has .* one level"):
        model = SplineMixedModel(**COLUMNS, covariates="arm").fit(visits)
    pd.testing.assert_frame_equal(model.contrast("arm"), clean.contrast("arm"))
    assert_allclose(clean.predict(visits), clean.predict(VISITS))
    y = VISITS["y"] + 5 * (VISITS["arm"] == "drug")
    with pytest.warns(DataWarning, match="'arm' has .* one level"):
        regressor = ModalAdditiveRegressor().fit(visits[["arm"]], y)
    assert len(np.unique(regressor.predict(visits[["arm"]]))) == 2


def test_an_unknown_level_has_a_band_that_holds_the_known_ones():
    model = SplineMixedModel(**COLUMNS, covariates="arm").fit(VISITS.assign(y=VISITS["y"] + 20 * (VISITS["id"] % 2)))
    rows = pd.DataFrame({"id": [901, 902, 903], "time": 0.5, "arm": ["drug", "placebo", "other"]})
    with pytest.warns(DataWarning):
        band, known = model.predict_interval(rows).iloc[2], model.predict(rows)[:2]
    assert band["lower"] < known.min() and known.max() < band["upper"]


@EVERY
def test_copies_count_once(model):
    copied = pd.concat([VISITS, VISITS.sample(8, random_state=0), VISITS.iloc[[5] * 10]], ignore_index=True)
    with pytest.warns(DataWarning, match="duplicate .*18 in all"):
        fit = model(**COLUMNS).fit(copied)
    assert_allclose(fit.predict(VISITS), model(**COLUMNS).fit(VISITS).predict(VISITS))
    assert "count once: 18" in str(fit.summary())


def test_replicates_that_tie_by_chance_all_count():
    twice = pd.concat([VISITS, VISITS], ignore_index=True)
    twice["y"] = (twice["y"] + np.random.default_rng(0).normal(0, 0.5, len(twice))).round()
    assert twice.duplicated().sum() > 50
    assert SplineMixedModel(**COLUMNS, family="gaussian").fit(twice).n_visits_ == len(twice)


@EVERY
@pytest.mark.parametrize(
    ("last", "message"),
    [
        ({"id": "Total", "y": 1.0}, "'id' is 'Total'.*row of totals"),
        ({"y": (VISITS["y"] + 5).sum()}, "'y' is the sum of its other values"),
        ({"id": "7 "}, "'id' has one id written in two ways"),
        ({"time": 9999.0}, "'time' has 9999.*far from all its other times"),
    ],
)
def test_a_slip_in_one_row_is_refused(model, last, message):
    visits = VISITS.assign(id=VISITS["id"].astype(str), y=VISITS["y"] + 5)
    visits.loc[len(visits)] = {"id": "99", "time": 0.5, "y": 5.0, "arm": "drug"} | last
    with pytest.raises(ValueError, match=message):
        model(**COLUMNS).fit(visits)


@pytest.mark.parametrize("method", [None, "ml"])
def test_six_sites_give_few_degrees_of_freedom_without_smoothing(method):
    site = VISITS["id"] % 6
    visits = VISITS.assign(site=site, y=VISITS["y"] + 2 * np.sin(2.0 * site))
    model = SplineMixedModel(**COLUMNS, covariates="arm", cluster="site", n_basis=2, smoothing=0, shrinkage=0)
    assert 3 < model.set_params(method=method).fit(visits).contrast("arm")["df"].item() < 7


def test_a_row_of_totals():
    table = VISITS[["time", "y"]].assign(y=VISITS["y"] + 5)
    totalled, model = pd.concat([table, table.sum().to_frame("Total").T]), ModalAdditiveRegressor(loss="squared")
    with pytest.warns(DataWarning, match="Row Total of column 'y' is the sum of the others. It was left out"):
        predicted = model.fit(totalled[["time"]], totalled["y"]).predict(table[["time"]])
    assert_allclose(predicted, model.fit(table[["time"]], table["y"]).predict(table[["time"]]))


@EVERY
def test_a_pipeline_scores_the_same_under_metadata_routing(model):
    plain = (pipeline := make_pipeline(model(**COLUMNS)).fit(VISITS)).score(VISITS)
    with sklearn.config_context(enable_metadata_routing=True):
        assert pipeline.score(VISITS) == plain
    assert_allclose(
        pipeline.score(VISITS, sample_weight=1.0 * (VISITS["id"] < 9)), pipeline.score(VISITS.query("id < 9"))
    )


def test_polars_lazy_frames_structs_and_long_ids():
    table = pl.DataFrame(VISITS.to_dict("list")).with_columns(pl.col("id") + 2**60, more=pl.struct("id", "time"))
    model = SplineMixedModel(**COLUMNS).fit(table.lazy())
    assert_allclose(model.predict(table.lazy()), SplineMixedModel(**COLUMNS).fit(VISITS).predict(VISITS))
    assert ModalAdditiveRegressor().fit(table.select("time").lazy(), table["y"]).groups_ == [("time",)]
    with pytest.raises(ValueError, match="Column 'more'"):
        SplineMixedModel(**COLUMNS, covariates="more").fit(table)
    with pytest.raises(ValueError, match="'id' is missing in 1 row"):
        model.fit(pl.concat([table, table.clear(1)]))


def study(n=60, times=(0, 1, 2, 3, 4), seed=0, jitter=0.0):
    rng = np.random.default_rng(seed)
    who = np.arange(n).repeat(len(times))
    time = np.tile(times, n) + jitter * rng.random(len(who))
    y = 10 + rng.normal(size=n)[who] + rng.normal(0, 0.5, len(who))
    return pd.DataFrame({"id": who, "time": time, "y": y, "age": rng.normal(50, 9, n)[who]})


def read(table, covariates=None, **given):
    """The number of records that would be fitted."""
    return len(read_records(learn_schema(table, *COLUMNS.values(), covariates, **given), table, []).visits)


def two_series(n, correlation, seed):
    first, second = study(n, seed=seed), study(n, seed=seed + 100)
    y = correlation * first["y"] + np.sqrt(1 - correlation**2) * second["y"]
    return pd.concat([first.assign(part="a"), first.assign(part="b", y=y)], ignore_index=True)


@pytest.mark.filterwarnings("ignore:.*fitted as one subject")
@pytest.mark.parametrize("seed", range(5))
def test_one_persons_series_are_fitted(seed):
    assert read(two_series(12, 0.63, seed).drop(columns="age"), "part") == 120  # a cross-over trial
    assert read(two_series(60, 0.1, seed)) == 600  # two eyes that hardly agree, of people who have one age
    pupils = study(100, seed=seed)
    moved = pupils.assign(school=pupils["time"] > 1, y=pupils["y"].where(pupils["time"] > 1, study(100, seed=9)["y"]))
    assert read(moved.drop(columns="age")) == 500
    rng = np.random.default_rng(seed)
    assert read(pupils.assign(clinic=rng.choice(["in", "out"], 500), y=rng.random(500) < 0.15), family="binary") == 500


@pytest.mark.parametrize("sizes", [(40, 40), (60, 10)])
@pytest.mark.parametrize(("covariates", "way_on"), [("Zentrum", "count time from"), (None, "take the column out")])
def test_ids_that_restart_at_irregular_times(sizes, covariates, way_on):
    sites = [study(n, seed=k, jitter=0.5).assign(Zentrum=f"Z{k}") for k, n in enumerate(sizes)]
    with pytest.raises(ValueError, match=f"'Zentrum' takes several values within id .*ids restart.*{way_on}"):
        read(pd.concat(sites, ignore_index=True).astype({"id": str}), covariates)


def test_ids_that_restart_and_share_an_arm():
    sites = [study(10, seed=k).assign(site=f"s{k}", arm=lambda t: t["id"] % 2) for k in range(12)]
    visits = pd.concat(sites, ignore_index=True).assign(y=lambda t: t["y"] + 2 * t["arm"])
    with pytest.raises(ValueError, match="'site' takes several values within id .*ids restart"):
        read(visits, ["arm"])


def test_too_few_series_to_tell_are_fitted_as_the_table_says():
    with pytest.warns(DataWarning, match="'part' takes several values .* fitted as one subject"):
        assert read(two_series(8, 0.3, 0).drop(columns="age")) == 80


@pytest.mark.parametrize(("far", "seen"), [(-28, 60), (-28, 20), (36, 5), (36, 1)])
def test_a_visit_long_before_or_after_the_rest_is_fitted(far, seen):
    visits = study(times=(far, *np.arange(11) / 2)).query("time != @far or id < @seen")
    assert read(visits) == len(visits)


@pytest.mark.parametrize(("start", "far", "seen"), [(0, -99, 30), (0, 999, 60), (2015, 0, 4), (0, 20240131, 1)])
def test_a_placeholder_time_is_refused(start, far, seen):
    with pytest.raises(ValueError, match=f"'time' has {far}.*placeholder"):
        read(study(times=(far, *(start + np.arange(11) / 2))).query("time != @far or id < @seen"))


@pytest.mark.parametrize("store", [np.float32, "{:.15g}".format, lambda value: str(np.float32(value))])
@pytest.mark.parametrize("rows", [8, 300])
def test_copies_that_lost_digits_count_once(store, rows):
    visits = study(jitter=0.8).drop(columns="age")
    copies = visits[:rows].map(lambda value: float(store(value)))
    with pytest.warns(DataWarning, match="duplicate"):
        assert read(pd.concat([visits, copies])) == 300


@pytest.mark.parametrize("family", ["count", "binary"])
def test_part_of_a_discrete_table_copied(family):
    visits, rng = study(80), np.random.default_rng(1)

    def drawn():
        counts = rng.poisson(np.exp(visits["y"] - 10))
        return visits.assign(y=counts if family == "count" else counts > 0)

    once = drawn()
    for copies in (once[1:], once.query("id < 60")):
        with pytest.warns(DataWarning, match="duplicate"):
            assert read(pd.concat([once, copies]), family=family) == 400
    assert read(pd.concat([once, drawn()]), family=family) == 800


@pytest.mark.parametrize("given", [{"weight": "w"}, {"exposure": "w", "family": "count"}])
def test_rows_that_differ_in_weight_or_exposure_are_not_copies(given):
    visits = study().round({"y": 0} if "family" in given else 9)
    assert read(pd.concat([visits.assign(w=1.0), visits.assign(w=5.0)]), **given) == 600


@pytest.mark.parametrize("label", ["All patients", "Gesamt", "999"])
def test_a_row_of_totals_for_each_time(label):
    visits = study().astype({"id": str})
    sums = visits.groupby("time", as_index=False)["y"].sum().round(1).assign(id=label)
    with pytest.raises(
        ValueError, match=f"'y' is the sum of the other subjects' values at each time, for id '{label}'"
    ):
        read(pd.concat([visits, sums], ignore_index=True))


def test_initials_that_spell_a_total_are_a_subject():
    visits = study(4)
    assert read(visits.assign(id=np.array(["ALL", "ANN", "SUM", "JFK"])[visits["id"]])) == 20


def test_a_saved_table_hides_people_whatever_their_column_is_called(tmp_path):
    visits = study(25, times=range(6))
    X = pd.DataFrame({"Kennung": "MRN" + visits["id"].astype(str)})
    ModalAdditiveRegressor().fit(X, visits["y"]).save(tmp_path / "model.mam")
    with zipfile.ZipFile(tmp_path / "model.mam") as archive:
        assert b"MRN" not in archive.read("model.json")


def test_years_written_as_dates_are_not_placeholders():
    visits = study(times=(1970, *range(2010, 2016))).assign(time=lambda v: v["time"].astype(int).astype(str))
    visits = visits.assign(time=pd.to_datetime(visits["time"])).query("time > '2000' or id < 20")
    assert read(visits) == len(visits)
