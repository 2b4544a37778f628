"""Import paths that programs rely on."""

import importlib

import pytest

import mam_longitudinal

PUBLIC = """checks.DataWarning checks.TuningWarning joint.model.ModalTrajectoryModel longitudinal.compare.VisitSplit
longitudinal.compare.compare longitudinal.mixed.LowRankMixedModel longitudinal.mixed.SplineMixedModel
longitudinal.regression.SoftLongitudinalRegression longitudinal.sli.SoftLongitudinalImpute storage.load
longitudinal.visits.visits_from_wide modal.regressor.ModalAdditiveRegressor modal.regressor.modal_scorer"""
PAPERS = """modal.risk.modal_risk modal.risk.KERNELS modal.half_quadratic.half_quadratic modal.half_quadratic.Blocks
modal.stepwise.backward_stepwise longitudinal.grid.make_grid longitudinal.grid.to_matrix longitudinal.grid.project
longitudinal.soft_svd.soft_svd longitudinal.soft_impute.soft_impute longitudinal.regression.soft_regression"""


@pytest.mark.parametrize("path", PUBLIC.split() + PAPERS.split())
def test_a_name_is_where_the_first_release_had_it(path):
    module, name = path.rsplit(".", 1)
    found = getattr(importlib.import_module(f"mam_longitudinal.{module}"), name)
    assert found is getattr(mam_longitudinal, name) if path in PUBLIC else found
