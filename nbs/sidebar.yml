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
      - section: Modal additive models, as published
        contents:
          - modal/risk.ipynb
          - modal/bandwidth.ipynb
          - modal/inputs.ipynb
          - modal/features.ipynb
          - modal/additive.ipynb
          - modal/half_quadratic.ipynb
          - modal/stepwise.ipynb
          - modal/table.ipynb
          - modal/published.ipynb
          - modal/study.ipynb
      - section: Modal additive models, with no tuning
        contents:
          - modal/radial.ipynb
          - modal/evidence.ipynb
          - modal/noise.ipynb
          - modal/structure.ipynb
          - modal/screen.ipynb
          - modal/moves.ipynb
          - modal/search.ipynb
          - modal/automatic.ipynb
          - modal/findings.ipynb
          - modal/regressor.ipynb
      - section: Soft-Longitudinal-Impute, as published
        contents:
          - longitudinal/basis.ipynb
          - longitudinal/grid.ipynb
          - longitudinal/soft_svd.ipynb
          - longitudinal/soft_impute.ipynb
      - section: Mixed models
        contents:
          - longitudinal/batches.ipynb
          - longitudinal/posterior.ipynb
          - longitudinal/mean.ipynb
          - longitudinal/em.ipynb
          - longitudinal/parametric.ipynb
          - longitudinal/tuning.ipynb
          - longitudinal/mixed_fit.ipynb
          - longitudinal/alternating.ipynb
      - section: Trajectory estimators
        contents:
          - longitudinal/visits.ipynb
          - longitudinal/covariates.ipynb
          - longitudinal/curves.ipynb
          - longitudinal/trajectory.ipynb
          - longitudinal/inference.ipynb
          - longitudinal/mixed.ipynb
          - longitudinal/sli.ipynb
          - longitudinal/regression.ipynb
          - longitudinal/compare.ipynb
      - section: The two joined
        contents:
          - joint/weights.ipynb
          - joint/method.ipynb
          - joint/model.ipynb
      - section: Supporting code
        contents:
          - datasets.ipynb
          - checks.ipynb
          - estimator.ipynb
          - report.ipynb
          - storage.ipynb
          - plots/style.ipynb
          - plots/trajectories.ipynb
          - plots/structure.ipynb
          - files.ipynb
          - jobs.ipynb
          - cli.ipynb
