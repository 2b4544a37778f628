"""What several test files share."""

from functools import cache
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

from mam_longitudinal import LowRankMixedModel, ModalTrajectoryModel, SoftLongitudinalImpute, SplineMixedModel
from mam_longitudinal.datasets import make_cohort

ROOT = Path(__file__).parents[1]
COLUMNS = {"subject": "id", "time": "time", "outcome": "y"}
MIXED = [SplineMixedModel, LowRankMixedModel, ModalTrajectoryModel]
every_model = pytest.mark.parametrize("model", [SoftLongitudinalImpute, *MIXED])
every_mixed_model = pytest.mark.parametrize("model", MIXED)


def cohort(subjects=60, seed=0, **options):
    return make_cohort(subjects, random_state=seed, **options)


@cache
def fitted(model):
    """A model fitted to `cohort()`. Tests must not change it."""
    return model(**COLUMNS).fit(cohort())


def rmse(a, b):
    return float(np.sqrt(np.mean((np.asarray(a) - np.asarray(b)) ** 2)))


def no_figure(axes):
    """Stands in for drawing a figure, which is most of a command's time."""
    plt.close("all")
    return b""
