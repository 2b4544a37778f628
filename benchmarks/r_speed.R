# One fit by an R package, and its CPU seconds: Rscript r_speed.R PEER FILE. r_speed.py calls it.

arguments <- commandArgs(TRUE)
visits <- read.csv(arguments[2], stringsAsFactors = TRUE)
visits <- transform(visits, id = factor(id), visit = factor(time), time = (time - min(time)) / diff(range(time)))
curve <- y ~ splines::ns(time, 3) + (time | id)

peers <- list(
  lmer = list("lme4", function() lmer(curve, visits)),
  glmer = list("lme4", function() glmer(curve, visits, if (max(visits$y) == 1) binomial else poisson)),
  clmm = list("ordinal", function() clmm(ordered(y) ~ splines::ns(time, 3) + (1 | id), data = visits)),
  mmrm = list("mmrm", function() {
    fit <- mmrm(y ~ arm * visit + us(visit | id), visits)
    df_1d(fit, as.numeric(seq_along(coef(fit)) == 2))
  })
)
peer <- peers[[arguments[1]]]
suppressMessages(library(peer[[1]], character.only = TRUE))
used <- system.time(suppressMessages(suppressWarnings(peer[[2]]())))
cat(used[["user.self"]] + used[["sys.self"]])
