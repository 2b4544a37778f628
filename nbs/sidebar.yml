website:
  sidebar:
    style: floating
    collapse-level: 1
    contents:
      - text: Start here
        href: index.ipynb
      - section: Tutorials
        contents:
          - tutorials/your_own_table.ipynb
          - tutorials/forecasting.ipynb
          - tutorials/several_outcomes.ipynb
          - tutorials/interactions.ipynb
          - tutorials/bad_records.ipynb
      - section: Guide
        contents:
          - guide/choosing.ipynb
          - guide/command_line.ipynb
          - guide/saving.ipynb
          - guide/clusters.ipynb
          - guide/from_r.ipynb
          - guide/benchmarks.ipynb
          - guide/reference.ipynb
          - guide/notation.ipynb
      - section: Common ground
        contents:
          - core/linalg.ipynb
          - core/kernels.ipynb
          - core/robust.ipynb
          - core/observation.ipynb
          - core/spread.ipynb
          - core/calibration.ipynb
          - core/progress.ipynb
      - section: Modal additive models, as published
        contents:
          - modal/risk.ipynb
          - modal/bandwidth.ipynb
          - modal/inputs.ipynb
          - modal/features.ipynb
          - modal/groups.ipynb
          - modal/additive.ipynb
          - modal/half_quadratic.ipynb
          - modal/stepwise.ipynb
          - modal/published.ipynb
          - modal/study.ipynb
      - section: Soft-Longitudinal-Impute, as published
        contents:
          - longitudinal/basis.ipynb
          - longitudinal/grid.ipynb
          - longitudinal/soft_svd.ipynb
          - longitudinal/soft_impute.ipynb
          - longitudinal/regression.ipynb
      - section: Finding structure, with no tuning
        contents:
          - structure/overview.ipynb
          - structure/radial.ipynb
          - structure/evidence.ipynb
          - structure/metric.ipynb
          - structure/pseudo_outcome.ipynb
          - structure/mode.ipynb
          - structure/rules.ipynb
          - structure/screen.ipynb
          - structure/dictionary.ipynb
          - structure/moves.ipynb
          - structure/state.ipynb
          - structure/search.ipynb
          - structure/automatic.ipynb
          - structure/fitted.ipynb
      - section: Mixed models
        contents:
          - mixed/overview.ipynb
          - mixed/batches.ipynb
          - mixed/posterior.ipynb
          - mixed/mean.ipynb
          - mixed/covariates.ipynb
          - mixed/em.ipynb
          - mixed/parametric.ipynb
          - mixed/blend.ipynb
          - mixed/tuning.ipynb
          - mixed/fit.ipynb
          - mixed/curves.ipynb
          - mixed/bands.ipynb
          - mixed/alternating.ipynb
          - mixed/completion.ipynb
      - section: The two joined
        contents:
          - joint/method.ipynb
          - joint/weights.ipynb
          - joint/noise.ipynb
          - joint/effects.ipynb
      - section: Reading tables
        contents:
          - tables/checks.ipynb
          - tables/clock.ipynb
          - tables/schema.ipynb
          - tables/visits.ipynb
          - tables/wide.ipynb
          - tables/rows.ipynb
          - tables/findings.ipynb
          - tables/fits.ipynb
          - tables/summary.ipynb
          - tables/files.ipynb
      - section: The saved format
        contents:
          - storage/values.ipynb
          - storage/records.ipynb
          - storage/version1.ipynb
          - storage/archive.ipynb
      - section: The estimators
        contents:
          - models/base.ipynb
          - models/cohort.ipynb
          - models/subjects.ipynb
          - models/population.ipynb
          - models/likelihood.ipynb
          - models/mixed.ipynb
          - models/soft_impute.ipynb
          - models/regression.ipynb
          - models/modal_trajectory.ipynb
          - models/table_fit.ipynb
          - models/regressor.ipynb
          - models/stability.ipynb
          - models/splits.ipynb
          - models/compare.ipynb
          - models/loading.ipynb
      - section: Plots, data and the command
        contents:
          - plots/style.ipynb
          - plots/trajectories.ipynb
          - plots/structure.ipynb
          - datasets.ipynb
          - jobs.ipynb
          - cli.ipynb
          - aliases.ipynb
