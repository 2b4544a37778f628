"""The classifier, and curves as its features."""

from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from common import cohort
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.datasets import load_wine

from mam_longitudinal import (
    DataWarning,
    ModalAdditiveClassifier,
    ModalAdditiveRegressor,
    SplineMixedModel,
    TrajectoryFeatures,
    load,
    plots,
)
from mam_longitudinal.cli import main

LABELS = np.array(["bus", "car", "walk"])


def table(rows=700, seed=0):
    """Predictors, labels and their true probabilities."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"km": rng.uniform(-2, 2, rows), "town": rng.choice(["p", "q"], rows)})
    X = X.assign(children=rng.integers(4, size=rows), noise=rng.normal(size=rows))
    f = np.c_[X["children"] - 1.5, 2 * X["km"] * np.where(X["town"] == "p", 1, -1), np.zeros(rows)]
    return X, LABELS[np.argmax(f + rng.gumbel(size=f.shape), axis=1)], softmax(f, axis=1)


@pytest.fixture(scope="module")
def model():
    return ModalAdditiveClassifier().fit(*table()[:2])


@pytest.fixture(autouse=True)
def close():
    yield
    plt.close("all")


def test_the_groups_and_probabilities_are_found_and_saved(model, tmp_path):
    X, _, truth = table(seed=1)
    assert model.groups_ == [("km", "town"), ("children",)]
    assert np.mean(abs(model.predict_proba(X) - truth)) < 0.045
    functions = model.contributions(X, "term").T.groupby(level="label").sum().T + model.intercept_
    assert_allclose(softmax(functions, axis=1), model.predict_proba(X), atol=1e-7)
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert np.array_equal(loaded.predict(X), model.predict(X)) and str(loaded.summary()) == str(model.summary())
    assert loaded.effect("children").equals(model.effect("children")) and "fitted together" in loaded.describe()


def test_two_labels_are_the_regressors_yes_or_no():
    X, y, _ = table(300)
    chances = ModalAdditiveClassifier().fit(X, np.where(y == "car", "car", "another")).predict_proba(X)
    assert_allclose(chances[:, 1], ModalAdditiveRegressor().fit(X, y == "car").predict(X))


def test_the_users_rules_hold_for_all_the_labels_together():
    X, y, _ = table(300)
    additive = ModalAdditiveClassifier(max_group_size=1, force="noise").fit(X, y)
    assert ("noise",) in additive.groups_ and max(len(u.variables) for u in additive._fit.surface.networks.units) == 1
    with pytest.raises(ValueError, match="monotone is for two labels"):
        ModalAdditiveClassifier(monotone={"km": 1}).fit(X, y)
    with pytest.raises(ValueError, match="use ModalAdditiveClassifier"):
        ModalAdditiveRegressor().fit(X, y)


def test_many_shops_and_a_label_of_one_row(tmp_path):
    rng = np.random.default_rng(0)
    shop = rng.integers(50, size=1500)
    f = 1.5 * rng.normal(size=(50, 3))[shop]
    y = np.r_[3, np.argmax(f + rng.gumbel(size=f.shape), axis=1)[1:]]
    X = pd.DataFrame({"shop": shop.astype(str)})
    ModalAdditiveClassifier().fit(X, y).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert model.terms_ == [("shop",)] and np.mean(abs(model.predict_proba(X)[:, :3] - softmax(f, axis=1))) < 0.07
    with pytest.warns(DataWarning, match="not seen"):
        assert_allclose(
            model.predict_proba(pd.DataFrame({"shop": ["new"]}))[0, :3], np.bincount(y)[:3] / 1500, atol=0.1
        )


def test_each_term_gets_a_plot_that_suits_it(model):
    X = table()[0]
    legends = {tuple(text.get_text() for text in ax.get_legend().get_texts()): ax for ax in plots.plot_terms(model, X)}
    assert set(legends) == {tuple(LABELS), ("p", "q")}
    assert [np.sign(np.nanmean(np.diff(line.get_ydata()))) for line in legends["p", "q"].lines] == [1, -1]
    (children,) = (ax for ax in plots.plot_terms(model, X, label="bus") if ax.get_xlabel() == "children")
    assert children.lines[0].get_linestyle() == "None" and list(children.lines[0].get_xdata()) == [0, 1, 2, 3]
    assert len(plots.plot_group(model, "km", X)[0].get_legend().get_texts()) == 2
    last = plots.plot_waterfall(model, X[:1], label="walk").patches[-1]
    assert_allclose(last.get_x() + last.get_width(), model.predict_proba(X[:1])[0, 2])


def test_no_labels_overlap_in_a_long_waterfall_and_a_triple_is_stated():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-1, 1, (600, 10))).add_prefix("a rather long name ")
    y = 5 * X.iloc[:, :3].prod(axis=1) + X.sum(axis=1) + 0.1 * rng.normal(size=600)
    model = ModalAdditiveRegressor().fit(X, y)
    ax = plots.plot_waterfall(model, X[:1], most=12)
    ax.figure.canvas.draw()
    boxes = [text.get_window_extent() for text in (*ax.get_yticklabels(), *ax.texts)]
    assert len(boxes) >= 22 and not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert any("together" in text.get_text() for panel in plots.plot_terms(model, X) for text in panel.texts)


def test_the_command_classifies_and_predicts(tmp_path):
    X, y, _ = table(250)
    X.assign(mode=y).to_csv(tmp_path / "trips.csv", index=False)
    assert main(["groups", str(tmp_path / "trips.csv"), "--outcome", "mode", "--out", str(tmp_path / "out")]) == 0
    assert (
        main(["predict", str(tmp_path / "out/model.mam"), str(tmp_path / "trips.csv"), "--out", str(tmp_path / "out")])
        == 0
    )
    chances = load(tmp_path / "out/model.mam").predict_proba(X)
    for name in ("fitted", "predicted"):
        assert_allclose(pd.read_csv(tmp_path / f"out/{name}.csv").filter(like="chance of"), chances, atol=1e-4)
    assert "log-loss" in (tmp_path / "out/summary.txt").read_text()


@pytest.mark.parametrize("times", [None, [0.2, 0.7]])
def test_features_come_from_the_training_subjects_and_each_subjects_own_visits(times):
    visits = cohort(50)
    X = pd.DataFrame({"id": visits["id"].unique()[::-1], "age": np.arange(50)}, np.arange(100, 150))
    features = TrajectoryFeatures(SplineMixedModel("id", "time", "y"), visits, times).fit(X[:35])
    assert set(features.model_.visits_["id"]) == set(X["id"][:35])
    table = features.transform(X)
    assert list(table) == list(features.get_feature_names_out()) and table["age"].equals(X["age"])
    assert_allclose(features.transform(X[40:41]), table[40:41])
    rows = pd.DataFrame({"id": X["id"], "time": 0.2})
    first = features.model_.predict(rows, visits) if times else features.model_.scores(visits).loc[X["id"]].iloc[:, 0]
    assert_allclose(table.iloc[:, 1], first)
    with pytest.raises(ValueError, match="only in type"):
        features.transform(X.astype({"id": str}))


def drawn(f, rng):
    return np.argmax(f + rng.gumbel(size=f.shape), axis=1)


def test_labels_that_many_columns_separate_get_their_terms():
    X, y = load_wine(return_X_y=True, as_frame=True)
    model = ModalAdditiveClassifier().fit(X, y)
    assert {("proline",), ("flavanoids",)} <= set(model.terms_) and not set(model.pooled_) & set(
        model.not_needed_.index
    )
    assert (model.column_importance_["sd"][model.pooled_] > 0).all()


def test_labels_do_not_share_an_effect_between_near_copies():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"minutes": rng.uniform(0, 20, 900), "b": rng.normal(size=900)})
    X["charge"] = (0.27 * X["minutes"]).round(2)
    model = ModalAdditiveClassifier().fit(X, drawn(np.c_[0.4 * X["minutes"] - 4, X["b"], 3 - 0.3 * X["minutes"]], rng))
    (copy,) = model.near_copies_
    assert len(model.terms_) == 2 and f"same information: {copy}" in str(model.summary())
    assert_allclose(np.ptp(model.effect(model.not_needed_[copy]).query("label == 0")["effect"]), 7.33, rtol=0.2)


def test_many_levels_are_centred_over_the_labels_and_drawn_in_one_order():
    rng = np.random.default_rng(0)
    shop = rng.integers(100, size=2000)
    own = 1.5 * rng.normal(size=(100, 3))
    X = pd.DataFrame({"shop": shop.astype(str)})
    model = ModalAdditiveClassifier().fit(X, drawn(own[shop], rng))
    assert_allclose(model.contributions(X).sum(axis=1), 0, atol=1e-9)
    own -= own.mean(axis=1, keepdims=True)
    band = model.effect("shop")
    truth = (own - own[shop].mean(axis=0))[band["shop"].astype(int), band["label"]]
    assert np.mean((band["lower"] < truth) & (truth < band["upper"])) > 0.9
    (ax,) = plots.plot_terms(model, X)
    assert_allclose(np.prod([line.get_ydata() for line in ax.lines[:3]], axis=0), 1)


def test_spellings_of_a_label_are_one_and_either_of_two_has_a_waterfall():
    X, y, _ = table(200)
    y = np.where(y == "bus", "yes", "no").astype(object)
    y[np.flatnonzero(y == "yes")[:3]] = "Yes "
    with pytest.warns(DataWarning, match="read as one"):
        model = ModalAdditiveClassifier().fit(X, y)
    assert list(model.classes_) == ["no", "yes"]
    assert_allclose(np.exp(model.predict_log_proba(X)), model.predict_proba(X))
    assert_allclose(model.decision_function(X), model.intercept_ + model.contributions(X).sum(axis=1), atol=1e-8)
    for label, chance in zip(model.classes_, model.predict_proba(X[:1])[0], strict=True):
        last = plots.plot_waterfall(model, X[:1], label=label).patches[-1]
        assert_allclose(last.get_x() + last.get_width(), chance)


def command_tables(folder, frame, new):
    """What `groups` and then `predict` write."""
    frame.to_csv(folder / "old.csv", index=False)
    new.to_csv(folder / "new.csv", index=False)
    assert main(["groups", str(folder / "old.csv"), "--outcome", "y", "--out", str(folder / "out")]) == 0
    assert main(["predict", str(folder / "out/model.mam"), str(folder / "new.csv"), "--out", str(folder / "out")]) == 0
    return [pd.read_csv(folder / f"out/{name}.csv") for name in ("fitted", "predicted")]


@pytest.mark.parametrize("labels", [["<18", "18-64", "65+"], ["no", "yes", "no"], ["no", "yes", "No "]])
def test_the_command_gives_each_labels_chance(labels, tmp_path):
    X, y, _ = table(120)
    frame = X[["children"]].assign(y=np.array(labels)[np.searchsorted(LABELS, y)])
    for written in command_tables(tmp_path, frame, frame):
        chances = written.filter(like="chance of ")
        likeliest = written.get("predicted label", written["predicted"])
        assert chances.shape[1] == (3 if "65+" in labels else 2) and "lower" not in written
        assert list(chances.idxmax(axis=1)) == list("chance of " + likeliest)


def test_the_command_scores_new_rows_that_have_the_outcome(tmp_path):
    X = table(150)[0][["km"]]
    y = np.random.default_rng(0).poisson(np.exp(X["km"] / 2))
    y[[3, 5]] = 999, -9
    fitted, new = command_tables(tmp_path, X.assign(y=y), X[:3].assign(y=[1, None, 999]))
    assert list(fitted.index[fitted["outlier"]]) == [3, 5] and new["outlier"].fillna(-1).tolist() == [False, -1, True]


def test_features_hold_the_covariates_part_and_forget_removed_visits():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"id": np.arange(80)})
    visits = X.assign(arm=X["id"] % 2, level=rng.normal(size=80)).merge(pd.DataFrame({"t": range(5)}), how="cross")
    visits["dose"] = rng.normal(size=400)
    visits["y"] = visits["level"] + visits["arm"] * visits["t"] + 0.3 * rng.normal(size=400)
    model = SplineMixedModel("id", "t", "y", covariates="arm", adjust="dose")
    scores = TrajectoryFeatures(model, visits).fit(X[:50]).transform(X[50:]).assign(one=1.0)
    arm = X["id"][50:] % 2
    assert np.std(scores @ np.linalg.lstsq(scores, arm)[0] - arm) < 0.15
    features = TrajectoryFeatures(SplineMixedModel("id", "t", "y"), visits, [0, 4]).fit(X)
    features.set_params(visits=visits[visits["id"] > 0])
    for ids in ([0, 999], [0, 999, 1]):
        with pytest.warns(DataWarning, match="mean curve"):
            found = features.transform(pd.DataFrame({"id": ids}))
        assert_allclose(found.iloc[0], found.iloc[1])
