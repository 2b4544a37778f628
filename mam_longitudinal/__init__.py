"""Modal additive models and sparse longitudinal models, for messy data."""

__version__ = "0.1.0"

from .checks import DataWarning, TuningWarning
from .joint.model import ModalTrajectoryModel
from .longitudinal.compare import VisitSplit, compare
from .longitudinal.mixed import LowRankMixedModel, SplineMixedModel
from .longitudinal.regression import SoftLongitudinalRegression
from .longitudinal.sli import SoftLongitudinalImpute
from .longitudinal.visits import visits_from_wide
from .modal.regressor import ModalAdditiveRegressor, modal_scorer
from .storage import load

__all__ = [
    "DataWarning",
    "LowRankMixedModel",
    "ModalAdditiveRegressor",
    "ModalTrajectoryModel",
    "SoftLongitudinalImpute",
    "SoftLongitudinalRegression",
    "SplineMixedModel",
    "TuningWarning",
    "VisitSplit",
    "compare",
    "load",
    "modal_scorer",
    "visits_from_wide",
]
