website:
  sidebar:
    style: floating
    collapse-level: 2
    contents:
      - text: Start here
        href: index.ipynb
      - section: "Paper 1: modal additive models"
        contents:
          - modal/risk.ipynb
          - modal/inputs.ipynb
          - modal/features.ipynb
          - modal/half_quadratic.ipynb
          - modal/stepwise.ipynb
          - modal/study.ipynb
      - section: "Paper 2: matrix completion"
        contents:
          - longitudinal/basis.ipynb
          - longitudinal/grid.ipynb
          - longitudinal/soft_svd.ipynb
          - longitudinal/soft_impute.ipynb
          - longitudinal/regression.ipynb
          - longitudinal/study.ipynb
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
              - tutorials/labels.ipynb
              - tutorials/two_modes.ipynb
          - guide/choosing.ipynb
          - guide/inputs.ipynb
          - guide/recipes.ipynb
          - guide/command_line.ipynb
          - guide/saving.ipynb
          - guide/parallel.ipynb
          - guide/from_r.ipynb
          - guide/benchmarks.ipynb
          - guide/glossary.ipynb
      - section: Reference
        contents:
          - text: Index
            href: guide/reference.ipynb
          - section: Estimators
            contents:
              - reference/spline_mixed_model.ipynb
              - reference/low_rank_mixed_model.ipynb
              - reference/soft_longitudinal_impute.ipynb
              - reference/soft_longitudinal_regression.ipynb
              - reference/modal_trajectory_model.ipynb
              - reference/joint_model.ipynb
              - reference/latent_class_model.ipynb
              - reference/modal_additive_regressor.ipynb
              - reference/modal_additive_classifier.ipynb
              - reference/trajectory_features.ipynb
          - section: Methods and functions
            contents:
              - reference/trials.ipynb
              - reference/subjects.ipynb
              - reference/population.ipynb
              - reference/fitting.ipynb
              - reference/tables.ipynb
              - reference/functions.ipynb
              - reference/plots.ipynb
              - reference/datasets.ipynb
              - reference/papers.ipynb
      - section: Derivations
        contents:
          - guide/notation.ipynb
          - guide/sources.ipynb
          - section: The mixed model
            contents:
              - engine/batches.ipynb
              - engine/posterior.ipynb
              - engine/model.ipynb
              - engine/design.ipynb
              - engine/mean.ipynb
              - engine/covariance.ipynb
              - engine/kernels.ipynb
              - engine/clusters.ipynb
              - engine/dispersion.ipynb
              - engine/coupling.ipynb
              - engine/baseline.ipynb
              - engine/patterns.ipynb
              - engine/records.ipynb
              - engine/heavy_tails.ipynb
              - engine/bad_records.ipynb
              - engine/follow_up.ipynb
              - engine/hazard.ipynb
              - engine/classes.ipynb
              - engine/completion.ipynb
          - section: Predictions
            contents:
              - engine/curves.ipynb
              - engine/predictive.ipynb
              - engine/prediction.ipynb
              - engine/forecast.ipynb
              - engine/risk.ipynb
          - section: What is chosen from the data
            contents:
              - procedures/mixed.ipynb
              - procedures/tuning.ipynb
              - procedures/prior.ipynb
              - procedures/sharing.ipynb
              - procedures/variances.ipynb
              - procedures/family.ipynb
              - procedures/outcome.ipynb
              - procedures/protocol.ipynb
              - procedures/forecast.ipynb
              - procedures/intervals.ipynb
              - procedures/planning.ipynb
              - procedures/completion.ipynb
              - procedures/modal.ipynb
              - procedures/joint.ipynb
              - procedures/classes.ipynb
              - procedures/table_law.ipynb
          - section: Inference
            contents:
              - inference/estimate.ipynb
              - inference/sandwich.ipynb
              - inference/kenward_roger.ipynb
              - inference/people.ipynb
              - inference/estimating.ipynb
              - inference/scores.ipynb
              - inference/schedule.ipynb
              - inference/fill_in.ipynb
              - inference/grid.ipynb
              - inference/contrasts.ipynb
              - inference/dropout.ipynb
              - inference/power.ipynb
          - section: The structure search
            contents:
              - structure/overview.ipynb
              - structure/evidence.ipynb
              - structure/units.ipynb
              - structure/noise.ipynb
              - structure/screen.ipynb
              - structure/moves.ipynb
              - structure/search.ipynb
              - structure/solve.ipynb
              - structure/outcomes.ipynb
              - structure/softmax.ipynb
              - structure/labels.ipynb
              - structure/terms.ipynb
              - structure/fitted.ipynb
          - section: Families, kernels and algebra
            contents:
              - core/families.ipynb
              - core/records.ipynb
              - core/transforms.ipynb
              - core/box_cox.ipynb
              - core/observation.ipynb
              - core/spread.ipynb
              - core/kernels.ipynb
              - core/robust.ipynb
              - core/linalg.ipynb
      - section: Internals
        contents:
          - section: Reading tables
            contents:
              - tables/checks.ipynb
              - tables/columns.ipynb
              - tables/mistakes.ipynb
              - tables/schema.ipynb
              - tables/visits.ipynb
              - tables/events.ipynb
              - tables/predictors.ipynb
              - tables/rows.ipynb
              - tables/files.ipynb
              - tables/file_columns.ipynb
              - tables/output.ipynb
          - section: The estimators
            contents:
              - models/base.ipynb
              - models/trajectory.ipynb
              - models/fitting.ipynb
              - models/mixed.ipynb
              - models/modal_trajectory.ipynb
              - models/joint.ipynb
              - models/classes.ipynb
              - models/regression.ipynb
              - models/table.ipynb
              - models/regressor.ipynb
              - models/classifier.ipynb
              - models/features.ipynb
              - models/stability.ipynb
              - models/validation.ipynb
              - models/loading.ipynb
              - fitted/cohort.ipynb
              - fitted/table.ipynb
          - section: Reports
            contents:
              - report/text.ipynb
              - report/answers.ipynb
              - report/protocol.ipynb
              - report/power.ipynb
              - report/subjects.ipynb
              - report/summary.ipynb
              - report/describe.ipynb
              - report/events.ipynb
              - report/classes.ipynb
              - report/backtest.ipynb
              - report/findings.ipynb
              - report/table_values.ipynb
          - section: The saved format
            contents:
              - storage/archive.ipynb
              - storage/values.ipynb
              - storage/records.ipynb
              - storage/table_records.ipynb
              - storage/older.ipynb
          - section: Plots, data and the command
            contents:
              - plots/style.ipynb
              - plots/trajectories.ipynb
              - plots/answers.ipynb
              - plots/trial.ipynb
              - plots/terms.ipynb
              - plots/structure.ipynb
              - datasets.ipynb
              - jobs.ipynb
              - cli.ipynb
              - core/progress.ipynb
              - core/docstrings.ipynb
