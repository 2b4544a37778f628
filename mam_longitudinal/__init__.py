"""Modal additive models and sparse longitudinal models, for messy data."""

__version__ = "0.1.0"

from .core.progress import set_progress
from .models.classes import LatentClassModel
from .models.validation import compare
from .models.joint import JointModel
from .models.loading import load
from .models.mixed import LowRankMixedModel, SplineMixedModel, mmrm
from .models.modal_trajectory import ModalTrajectoryModel
from .models.regression import SoftLongitudinalRegression
from .models.regressor import ModalAdditiveRegressor, modal_scorer
from .models.mixed import SoftLongitudinalImpute
from .models.validation import VisitSplit
from .tables.checks import DataWarning, TuningWarning
from .tables.visits import visits_from_wide

__all__ = [
    "DataWarning",
    "JointModel",
    "LatentClassModel",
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
    "mmrm",
    "modal_scorer",
    "set_progress",
    "visits_from_wide",
]
