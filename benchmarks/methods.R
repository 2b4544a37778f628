# The R methods in the benchmark. peers.py runs each in a process of its own: Rscript methods.R NAME FOLDER.

lme4_with <- function(random) function(train, test) {
  fixed <- c("splines::bs(time, 6, Boundary.knots = 0:1)", setdiff(names(test), c("id", "time")))
  fit <- lme4::lmer(reformulate(c(fixed, random), "y"), train, REML = FALSE)
  predict(fit, test, allow.new.levels = TRUE)
}

# A straight line for each subject: the usual way to forecast with lme4.
lme4_line <- function(train, test) predict(lme4::lmer(y ~ time + (time | id), train, REML = FALSE), test)

# An unstructured covariance between scheduled visits, and each held-out visit predicted from the subject's others.
mmrm_visits <- function(train, test) {
  rows <- transform(rbind(train, transform(test, y = NA)), visit = factor(time), id = factor(id))
  fit <- mmrm::mmrm(y ~ visit + us(visit | id), rows[!is.na(rows$y), ])
  tail(predict(fit, rows, conditional = TRUE), nrow(test))
}

# A quadratic mean and a random intercept.
generalised <- function(train, test) {
  formula <- y ~ time + I(time^2) + (1 | id)
  fit <- if (max(train$y) == 1) lme4::glmer(formula, train, binomial) else glmmTMB::glmmTMB(formula, train, glmmTMB::nbinom2)
  predict(fit, test, type = "response", allow.new.levels = TRUE)
}

# Ten time bins, centred on their means, with lambda chosen on a tenth of the cells.
soft_impute <- function(train, test) {
  bin <- function(rows) factor(round(9 * rows$time), 0:9)
  means <- tapply(train$y, bin(train), mean)
  cells <- tapply(train$y - means[bin(train)], list(train$id, bin(train)), mean)
  complete <- function(x, lambda) {
    fit <- softImpute::softImpute(x, rank.max = 9, lambda = lambda, type = "svd", maxit = 500)
    as.matrix(fit$u) %*% (fit$d * t(fit$v))
  }
  hidden <- sample(which(!is.na(cells)), sum(!is.na(cells)) %/% 10)
  lambdas <- softImpute::lambda0(cells) * 0.5^(1:7)
  errors <- sapply(lambdas, function(lambda) mean((complete(replace(cells, hidden, NA), lambda) - cells)[hidden]^2))
  filled <- complete(cells, lambdas[which.min(errors)])
  means[bin(test)] + filled[cbind(match(test$id, as.numeric(rownames(cells))), as.integer(bin(test)))]
}

# One smooth for each column. mgcv is not told any groups.
mgcv_with <- function(family) function(train, test) {
  term <- function(name) {
    distinct <- length(unique(train[[name]]))
    if (is.factor(train[[name]]) || distinct < 6) name else sprintf("s(%s, k = %d)", name, min(10, distinct - 1))
  }
  formula <- reformulate(sapply(names(test), term), "y")
  predict(mgcv::bam(formula, family = family(), data = train, discrete = TRUE), test)
}

methods <- list(
  "lme4 slope" = list("lme4", lme4_with("(time | id)")),
  "lme4 spline" = list("lme4", lme4_with("(0 + splines::bs(time, 4, intercept = TRUE, Boundary.knots = 0:1) | id)")),
  "lme4 line" = list("lme4", lme4_line),
  "mmrm" = list("mmrm", mmrm_visits),
  "glmer" = list("lme4", generalised),
  "glmmTMB" = list("glmmTMB", generalised),
  "softImpute" = list("softImpute", soft_impute),
  "mgcv" = list("mgcv", mgcv_with(gaussian)),
  "mgcv scat" = list("mgcv", mgcv_with(function() mgcv::scat()))
)

arguments <- commandArgs(trailingOnly = TRUE)
method <- methods[[arguments[1]]]
if (!require(method[[1]], character.only = TRUE, quietly = TRUE)) quit(status = 3)
set.seed(0)
table <- read.csv(file.path(arguments[2], "data.csv"), stringsAsFactors = TRUE)
fold <- table$fold
table$fold <- NULL
time <- system.time(predictions <- unlist(lapply(0:max(fold), function(k) {
  method[[2]](table[fold != k, ], table[fold == k, names(table) != "y"])
})))
status <- "/proc/self/status"
peak <- if (file.exists(status)) gsub("\\D", "", grep("VmHWM", readLines(status), value = TRUE)) else "null"
result <- sprintf('{"predictions": [%s], "seconds": %f, "kib": %s}', paste(predictions, collapse = ","), time[[1]] + time[[2]], peak)
writeLines(result, file.path(arguments[2], "result.json"))
