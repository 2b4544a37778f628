"""Figures of fitted models. Each draws on `ax` if it is given, and returns the axes."""

from .answers import (
    plot_centiles,
    plot_classes,
    plot_dropout,
    plot_grades,
    plot_means,
    plot_patient,
    plot_risk_calibration,
)
from .structure import plot_density, plot_group, plot_path, plot_stability
from .terms import plot_importance, plot_modes, plot_terms, plot_waterfall
from .trajectories import (
    plot_calibration,
    plot_components,
    plot_effect,
    plot_pairs,
    plot_residuals,
    plot_subjects,
    plot_tuning,
    plot_visits,
)
from .trial import plot_forest, plot_power

__all__ = [
    "plot_calibration",
    "plot_centiles",
    "plot_classes",
    "plot_components",
    "plot_density",
    "plot_dropout",
    "plot_effect",
    "plot_forest",
    "plot_grades",
    "plot_group",
    "plot_importance",
    "plot_means",
    "plot_modes",
    "plot_pairs",
    "plot_path",
    "plot_patient",
    "plot_power",
    "plot_residuals",
    "plot_risk_calibration",
    "plot_stability",
    "plot_subjects",
    "plot_terms",
    "plot_tuning",
    "plot_visits",
    "plot_waterfall",
]
