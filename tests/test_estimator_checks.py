"""scikit-learn's own checks of a regressor. None is exempted."""

import pytest
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, estimator_checks_generator

from mam_longitudinal import ModalAdditiveRegressor

pytestmark = pytest.mark.filterwarnings("default")


@pytest.mark.parametrize(("estimator", "check"), list(estimator_checks_generator(ModalAdditiveRegressor())))
def test_estimator(estimator, check):
    check(estimator)


def test_column_names():
    check_dataframe_column_names_consistency("ModalAdditiveRegressor", ModalAdditiveRegressor())
