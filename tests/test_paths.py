"""The module paths of the two papers' functions, which the reference lists."""

import importlib

import pytest

PAPERS = """modal.risk.modal_risk modal.risk.KERNELS modal.half_quadratic.half_quadratic modal.half_quadratic.Blocks
modal.stepwise.backward_stepwise longitudinal.grid.make_grid longitudinal.grid.to_matrix longitudinal.grid.project
longitudinal.soft_svd.soft_svd longitudinal.soft_impute.soft_impute longitudinal.regression.soft_regression"""


@pytest.mark.parametrize("path", PAPERS.split())
def test_a_papers_function_is_where_the_reference_says(path):
    module, name = path.rsplit(".", 1)
    assert hasattr(importlib.import_module(f"mam_longitudinal.{module}"), name)
