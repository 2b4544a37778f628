website:
  sidebar:
    style: floating
    collapse-level: 2
    contents:
      - text: Start here
        href: index.ipynb
      - section: Use
        contents:
          - section: Tutorials
            contents:
              - tutorials/trial.ipynb
              - tutorials/yes_or_no.ipynb
              - tutorials/lab_value.ipynb
              - tutorials/growth_chart.ipynb
              - tutorials/risks.ipynb
              - tutorials/kinds_of_course.ipynb
              - tutorials/several_outcomes.ipynb
              - tutorials/bad_records.ipynb
              - tutorials/messy_table.ipynb
              - tutorials/two_modes.ipynb
          - guide/choosing.ipynb
          - guide/recipes.ipynb
          - guide/command_line.ipynb
          - guide/saving.ipynb
          - guide/parallel.ipynb
          - guide/from_r.ipynb
          - guide/benchmarks.ipynb
          - guide/glossary.ipynb
          - guide/reference.ipynb
      - section: Methods
        contents:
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
              - longitudinal/study.ipynb
          - section: The default procedures
            contents:
              - methods/structure_search.ipynb
              - methods/table_predictions.ipynb
              - methods/soft_impute.ipynb
              - methods/mixed_model.ipynb
              - methods/inference.ipynb
              - methods/forecasts.ipynb
              - methods/modal_trajectory.ipynb
              - methods/joint_model.ipynb
              - methods/latent_classes.ipynb
          - guide/notation.ipynb
      - section: Internals
        contents:
          - section: The derivation of each step
            contents:
              - section: Families, kernels and algebra
                contents:
                  - core/linalg.ipynb
                  - core/kernels.ipynb
                  - core/robust.ipynb
                  - core/observation.ipynb
                  - core/transforms.ipynb
                  - core/censoring.ipynb
                  - core/counts.ipynb
                  - core/grades.ipynb
                  - core/families.ipynb
                  - core/box_cox.ipynb
                  - core/spread.ipynb
                  - core/calibration.ipynb
                  - core/progress.ipynb
                  - core/docstrings.ipynb
              - section: The structure search
                contents:
                  - structure/overview.ipynb
                  - structure/radial.ipynb
                  - structure/cells.ipynb
                  - structure/evidence.ipynb
                  - structure/candidates.ipynb
                  - structure/metric.ipynb
                  - structure/pseudo_outcome.ipynb
                  - structure/mode.ipynb
                  - structure/rules.ipynb
                  - structure/screen.ipynb
                  - structure/dictionary.ipynb
                  - structure/boxes.ipynb
                  - structure/moves.ipynb
                  - structure/state.ipynb
                  - structure/search.ipynb
                  - structure/weak.ipynb
                  - structure/automatic.ipynb
                  - structure/terms.ipynb
                  - structure/quick.ipynb
                  - structure/labels.ipynb
                  - structure/discrete.ipynb
                  - structure/monotone.ipynb
                  - structure/unknown.ipynb
                  - structure/scale.ipynb
                  - structure/fitted.ipynb
                  - structure/branches.ipynb
                  - structure/redundancy.ipynb
                  - structure/solve.ipynb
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
                  - mixed/clusters.ipynb
                  - mixed/reml.ipynb
                  - mixed/driver.ipynb
                  - mixed/tuning.ipynb
                  - mixed/fit.ipynb
                  - mixed/curves.ipynb
                  - mixed/simulation.ipynb
                  - mixed/centiles.ipynb
                  - mixed/alternating.ipynb
                  - mixed/completion.ipynb
              - section: Other outcomes, and forecasts
                contents:
                  - mixed/propagation.ipynb
                  - mixed/heavy_tails.ipynb
                  - mixed/noise.ipynb
                  - mixed/family_choice.ipynb
                  - mixed/predictive.ipynb
                  - mixed/forecast.ipynb
                  - mixed/backtest.ipynb
              - section: Inference
                contents:
                  - inference/schedule.ipynb
                  - inference/estimating.ipynb
                  - inference/sandwich.ipynb
                  - inference/satterthwaite.ipynb
                  - inference/people.ipynb
                  - inference/grid.ipynb
                  - inference/estimate.ipynb
                  - inference/contrasts.ipynb
                  - inference/grades.ipynb
                  - inference/dropout.ipynb
              - section: The modal trajectory model
                contents:
                  - robust/method.ipynb
                  - robust/weights.ipynb
                  - robust/noise.ipynb
                  - robust/effects.ipynb
              - section: Events
                contents:
                  - events/hazard.ipynb
                  - events/estimation.ipynb
                  - events/risk.ipynb
                  - events/accuracy.ipynb
              - section: Latent classes
                contents:
                  - classes/mixture.ipynb
                  - classes/search.ipynb
                  - classes/uncertainty.ipynb
                  - classes/outside.ipynb
          - section: Input, output and estimators
            contents:
              - section: Reading tables
                contents:
                  - tables/checks.ipynb
                  - tables/labels.ipynb
                  - tables/clock.ipynb
                  - tables/outcomes.ipynb
                  - tables/mistakes.ipynb
                  - tables/schema.ipynb
                  - tables/visits.ipynb
                  - tables/wide.ipynb
                  - tables/rows.ipynb
                  - tables/predictors.ipynb
                  - report/findings.ipynb
                  - tables/events.ipynb
                  - fitted/cohort.ipynb
                  - report/table_values.ipynb
                  - report/effects.ipynb
                  - report/text.ipynb
                  - tables/files.ipynb
                  - tables/workbooks.ipynb
                  - tables/file_columns.ipynb
                  - tables/output.ipynb
                  - tables/folder.ipynb
              - section: The saved format
                contents:
                  - storage/values.ipynb
                  - storage/records.ipynb
                  - storage/version1.ipynb
                  - storage/version2.ipynb
                  - storage/version3.ipynb
                  - storage/archive.ipynb
              - section: The estimators
                contents:
                  - models/base.ipynb
                  - models/fitting.ipynb
                  - models/subjects.ipynb
                  - models/answers.ipynb
                  - models/summary.ipynb
                  - models/describe.ipynb
                  - models/trajectory.ipynb
                  - models/mixed.ipynb
                  - models/soft_impute.ipynb
                  - models/regression.ipynb
                  - models/modal_trajectory.ipynb
                  - models/joint_fit.ipynb
                  - models/joint.ipynb
                  - models/class_fit.ipynb
                  - models/class_tables.ipynb
                  - models/classes.ipynb
                  - models/table_fit.ipynb
                  - report/table_summary.ipynb
                  - models/regressor.ipynb
                  - models/stability.ipynb
                  - models/splits.ipynb
                  - models/compare.ipynb
                  - models/backtest.ipynb
                  - models/loading.ipynb
              - section: Plots, data and the command
                contents:
                  - plots/style.ipynb
                  - plots/trajectories.ipynb
                  - plots/answers.ipynb
                  - plots/events.ipynb
                  - plots/classes.ipynb
                  - plots/terms.ipynb
                  - plots/waterfall.ipynb
                  - plots/structure.ipynb
                  - datasets.ipynb
                  - jobs.ipynb
                  - cli.ipynb
                  - manual.ipynb
