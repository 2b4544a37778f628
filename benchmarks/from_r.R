# R's side of the guide's "Coming from R". From the repository's root:
#   Rscript benchmarks/from_r.R > benchmarks/results/from_r.csv
# It needs the packages below, and gamlss. The page fits the same data and asserts its numbers against these.

suppressPackageStartupMessages({
  library(mmrm)
  library(emmeans)
  library(lmerTest)
  library(ordinal)
  library(mgcv)
})

results <- NULL
keep <- function(line, package, values) {
  version <- as.character(packageVersion(package))
  results <<- rbind(results, data.frame(line, package, version, quantity = names(values), value = signif(unname(values), 7)))
}
t_test <- function(row) c(estimate = row$estimate, se = row$SE, df = row$df, p = row$p.value)
f_test <- function(row) c(F = row[["F value"]], df2 = row$DenDF, p = row[["Pr(>F)"]])

# mmrm and emmeans: an antidepressant trial at week 6, and chicks on four diets at day 18.

trial <- read.csv("tests/oracles/antidepressant.csv")
trial <- transform(trial, id = factor(id), visit = factor(time), arm = relevel(factor(arm), "control"))
patients <- trial[!duplicated(trial$id), ]
at_week_6 <- function(grid) subset(as.data.frame(grid), visit == "6")
arm_means <- function(grid) with(at_week_6(grid), setNames(emmean, arm))
difference <- function(fit) t_test(at_week_6(pairs(emmeans(fit, ~ arm | visit), reverse = TRUE)))

protocol <- y ~ arm * visit + baseline + us(visit | id)
fit <- mmrm(protocol, trial)
keep("mmrm", "mmrm", difference(fit))
keep("mmrm, sandwich", "mmrm", difference(mmrm(protocol, trial, vcov = "Empirical-Bias-Reduced")))
keep("emmeans, over rows", "emmeans", arm_means(emmeans(fit, ~ arm | visit)))
keep("emmeans, over subjects", "emmeans", arm_means(emmeans(fit, ~ arm | visit, at = list(baseline = mean(patients$baseline)))))

fit <- mmrm(protocol, trial, method = "Kenward-Roger", vcov = "Kenward-Roger-Linear")
keep("Kenward-Roger", "mmrm", difference(fit))
arm_terms <- diag(length(coef(fit)))[grep("arm", names(coef(fit))), ]
keep("Kenward-Roger, F", "mmrm", with(df_md(fit, arm_terms), c(F = f_stat, df2 = denom_df, p = p_val)))
for (form in c("cs", "csh", "ar1", "ar1h", "toep", "toeph", "us")) {
  fit <- mmrm(as.formula(sprintf("y ~ arm * visit + baseline + %s(visit | id)", form)), trial)
  keep(form, "mmrm", c(difference(fit)[c("se", "df")], AIC = AIC(fit), BIC = BIC(fit)))
}
keep("maximum likelihood", "mmrm", c(AIC = AIC(mmrm(protocol, trial, reml = FALSE))))
keep("coef", "mmrm", c(estimate = coef(fit)[["baseline"]], variance = vcov(fit)["baseline", "baseline"]))
cells <- emmeans(fit, ~ arm * visit)
weighted <- function(by_visit) t_test(as.data.frame(contrast(cells, list(sum = kronecker(by_visit, c(-1, 1))))))
keep("average", "emmeans", weighted(c(0, 1, 1, 1) / 3))
keep("weights", "emmeans", weighted(c(-1, 0, 0, 1)))
fit <- mmrm(y ~ arm * severe * visit + us(visit | id), transform(trial, severe = factor(baseline > 18)))
cells <- emmeans(fit, ~ arm * severe | visit)
keep("subgroup means", "emmeans", with(at_week_6(cells), setNames(emmean, paste(severe, arm))))
keep("interaction", "emmeans", t_test(at_week_6(contrast(cells, interaction = "revpairwise"))))
keep("power.t.test", "stats", c(n = ceiling(power.t.test(delta = 3, sd = sqrt(VarCorr(mmrm(protocol, trial))[4, 4]), power = 0.9)$n)))

fit <- mmrm(y ~ arm * visit + severe + us(visit | id), transform(trial, severe = factor(baseline > 23)))
shares <- as.vector(table(patients$baseline > 23))
keep("emmeans, equal weights", "emmeans", arm_means(emmeans(fit, ~ arm | visit)))
keep("emmeans, subjects' shares", "emmeans", arm_means(emmeans(fit, ~ arm | visit, weights = shares)))

chicks <- transform(subset(as.data.frame(ChickWeight), Time %in% c(6, 12, 18)), visit = factor(Time), id = factor(as.character(Chick)))
means <- emmeans(mmrm(weight ~ Diet * visit + us(visit | id), chicks), ~ Diet | visit)
fourth_against_first <- function(grid) t_test(subset(as.data.frame(grid), visit == "18" & contrast == "Diet4 - Diet1"))
keep("pairs, unadjusted", "emmeans", fourth_against_first(pairs(means, reverse = TRUE, adjust = "none")))
keep("pairs, Tukey", "emmeans", fourth_against_first(pairs(means, reverse = TRUE)))

# lme4 and lmerTest: reaction times without sleep, children's jaws, and dogs' lymph nodes.

fit <- lmer(Reaction ~ Days + (Days | Subject), sleepstudy, REML = FALSE)
covariance <- VarCorr(fit)$Subject
keep("lmer", "lme4", c(logLik = logLik(fit), sigma = sigma(fit), slope = fixef(fit)[[2]]))
keep("predict", "lme4", c(subject = predict(fit)[[10]], population = predict(fit, re.form = NA)[[10]]))
keep("ranef", "lme4", setNames(unlist(ranef(fit)$Subject["308", ]), c("intercept", "slope")))
keep("VarCorr", "lme4", c(intercept = covariance[1, 1], covariance = covariance[1, 2], slope = covariance[2, 2]))
fit <- update(fit, REML = TRUE)
keep("lmer, REML", "lme4", c(sigma = sigma(fit), logLik = logLik(fit)))
spline <- function(time) splines::bs(time, degree = 2, Boundary.knots = c(1, 6))
fit <- lmer(y ~ arm * spline(time) + (spline(time) | id), trial, REML = FALSE, control = lmerControl("bobyqa"))
curves <- predict(fit, data.frame(arm = c("control", "drug"), time = 6), re.form = NA)
keep("lmer, spline", "lme4", c(logLik = logLik(fit), effect = curves[[2]] - curves[[1]]))

fit <- lmer(distance ~ Sex * age + (age | Subject), nlme::Orthodont)
keep("anova, interaction", "lmerTest", f_test(anova(fit)["Sex:age", ]))
keep("anova, main effect", "lmerTest", f_test(anova(fit)["Sex", ]))
keep("contest, both", "lmerTest", f_test(contest(fit, diag(4)[c(2, 4), ])))

pixel <- transform(as.data.frame(nlme::Pixel), id = paste(Dog, Side), Dog = factor(as.character(Dog)))
sides_at_day_10 <- function(fit) {
  row <- contest1D(fit, (names(fixef(fit)) == "SideR") + 10 * (names(fixef(fit)) == "day:SideR"))
  c(estimate = row$Estimate, se = row[["Std. Error"]], df = row$df)
}
keep("random sites", "lmerTest", sides_at_day_10(lmer(pixel ~ day * Side + (day | Dog) + (day | id), pixel)))
keep("fixed sites", "lmerTest", sides_at_day_10(lmer(pixel ~ day * Side + Dog + (day | id), pixel)))

# Yes or no, and grades: the trial's depression score, cut at its usual thresholds. Counts: seizures.

trial <- transform(trial, grade = cut(baseline + y, c(-Inf, 7, 16, 23, Inf), ordered_result = TRUE), well = baseline + y <= 7)
drug_at_week_6 <- function(coefficients) coefficients[["armdrug"]] + coefficients[["armdrug:visit6"]]

fit <- glmer(well ~ arm * visit + (1 | id), trial, binomial("probit"), nAGQ = 15, control = glmerControl("bobyqa"))
latent <- predict(fit, data.frame(arm = c("control", "drug"), visit = "6"), re.form = NA)
keep("glmer, typical subject", "lme4", setNames(pnorm(latent), c("control", "drug")))
keep("glmer, averaged", "lme4", setNames(pnorm(latent / sqrt(1 + VarCorr(fit)$id[1])), c("control", "drug")))

seizures <- MASS::epil[c("subject", "trt", "period", "y")]
before <- with(subset(MASS::epil, period == 1), data.frame(subject, trt, period = 0, y = base))
seizures <- transform(rbind(before, seizures), weeks = ifelse(period == 0, 8, 2), visit = factor(period))
fit <- glmer.nb(y ~ trt * visit + offset(log(weeks)) + (1 | subject), seizures, control = glmerControl("bobyqa"))
latent <- predict(fit, data.frame(trt = c("placebo", "progabide"), visit = "4", weeks = 1), re.form = NA)
keep("glmer.nb, typical subject", "lme4", setNames(exp(latent), c("placebo", "progabide")))
keep("glmer.nb, averaged", "lme4", setNames(exp(latent + VarCorr(fit)$subject[1] / 2), c("placebo", "progabide")))

fit <- clmm(grade ~ arm * visit + (1 | id), data = trial, nAGQ = 15)
keep("clmm, logit", "ordinal", c("odds ratio" = exp(drug_at_week_6(fit$beta))))
fit <- clmm(grade ~ arm * visit + (1 | id), data = trial, link = "probit", nAGQ = 15)
latent <- fit$beta[["visit6"]] + drug_at_week_6(fit$beta)
below <- pnorm((fit$alpha - latent) / sqrt(1 + fit$ST$id[1]^2))
keep("clmm, probit, averaged", "ordinal", setNames(diff(c(0, below, 1)), paste("grade", 0:3)))
keep("clmm, thresholds", "ordinal", setNames(diff(fit$alpha), c("first gap", "second gap")))
fit <- clm(grade ~ arm, data = subset(trial, time == 6))
keep("clm, completers", "ordinal", c("odds ratio" = exp(fit$beta[[1]])))

# mgcv: the mean absolute error in every fifth row, which is held out.

held_out <- function(line, formula, table, ...) {
  held <- seq_len(nrow(table)) %% 5 == 0
  fit <- gam(formula, data = table[!held, ], method = "REML", ...)
  errors <- predict(fit, table[held, ], type = "response") - table[held, all.vars(formula)[1]]
  keep(line, "mgcv", c("held-out error" = mean(abs(errors))))
  invisible(fit)
}
earthquakes <- transform(quakes, deep = 1 * (depth > 300))
held_out("te", depth ~ te(lat, long) + s(mag), earthquakes)
held_out("scat", depth ~ te(lat, long) + s(mag), earthquakes, family = scat())
fit <- held_out("select, ti", mag ~ s(stations) + s(depth) + s(lat) + s(long) + ti(lat, long), earthquakes, select = TRUE)
keep("terms", "mgcv", c("SD of one term" = sd(predict(fit, type = "terms")[, "s(stations)"])))
held_out("binomial", deep ~ s(mag) + s(stations), earthquakes, family = binomial)
held_out("nb", y ~ s(period, k = 4) + s(subject, bs = "re") + offset(log(weeks)), transform(seizures, subject = factor(subject)), family = nb())
held_out("cc", degrees ~ s(month, bs = "cc"), data.frame(degrees = c(nottem), month = 0:11), knots = list(month = c(0, 12)))
every_chick <- transform(as.data.frame(ChickWeight), id = factor(as.character(Chick)))
held_out("re", weight ~ s(Time) + s(id, bs = "re") + s(id, Time, bs = "re"), every_chick)

# gamlss: centiles of the chicks' weights. It is attached last, as it masks names of the others.

suppressPackageStartupMessages(library(gamlss))
fit <- gamlss(weight ~ pb(Time), sigma.formula = ~ pb(Time), family = BCCGo, data = every_chick, n.cyc = 200, trace = FALSE)
invisible(capture.output(centiles <- centiles.pred(fit, xname = "Time", xvalues = 12, cent = c(10, 50, 90))))
keep("centiles", "gamlss", setNames(unlist(centiles[-1]), c("10th", "50th", "90th")))
keep("z-scores", "gamlss", c("chick 1, day 12" = residuals(fit)[[7]]))

write.csv(results, stdout(), row.names = FALSE)
