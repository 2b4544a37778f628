"""scikit-learn's own checks of a regressor and a classifier. None is exempted."""

import pytest
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, estimator_checks_generator

from mam_longitudinal import ModalAdditiveClassifier, ModalAdditiveRegressor

pytestmark = pytest.mark.filterwarnings("default")
MODELS = [ModalAdditiveRegressor, ModalAdditiveClassifier]


@pytest.mark.parametrize(
    ("estimator", "check"), [pair for model in MODELS for pair in estimator_checks_generator(model())]
)
def test_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", MODELS)
def test_column_names(model):
    check_dataframe_column_names_consistency(model.__name__, model())
