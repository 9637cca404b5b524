# Rscript peers.R METHOD SAMPLES FITS: fit each sample of the list SAMPLES, and write the table FITS.
arguments <- commandArgs(trailingOnly = TRUE)

# Each gives the intercept, then the coefficients. grpreg fits least squares whatever the loss, and
# conquer the tau-th quantile, on folds of its own.
methods <- list(
  grpreg = function(X, y, groups, tau, folds) {
    coef(grpreg::cv.grpreg(X, y, groups, penalty = "grMCP", fold = folds))
  },
  grpreg_ebic = function(X, y, groups, tau, folds) {
    grpreg::select(grpreg::grpreg(X, y, groups, penalty = "grMCP"), "EBIC")$beta
  },
  conquer = function(X, y, groups, tau, folds) {
    penalty <- if (anyDuplicated(groups)) "group" else "scad"
    conquer::conquer.cv.reg(X, y, tau = tau, penalty = penalty, group = groups)$coeff.min
  }
)
method <- methods[[arguments[1]]]
invisible(loadNamespace(sub("_.*", "", arguments[1]))) # not part of the first fit's time

samples <- read.csv(arguments[2], colClasses = c(groups = "character"))
fits <- lapply(split(samples, seq_len(nrow(samples))), function(sample) {
  rows <- read.csv(sample$file, colClasses = "numeric")
  X <- as.matrix(rows[-(1:3)])
  groups <- as.integer(strsplit(sample$groups, " ")[[1]])
  set.seed(1)
  time <- system.time(estimate <- method(X, rows$y, groups, sample$tau, rows$fold), gcFirst = FALSE)
  data.frame(
    sample = sample$sample, term = c("intercept", colnames(X)), estimate = as.vector(estimate),
    seconds = time[["user.self"]] + time[["sys.self"]]
  )
})
write.csv(do.call(rbind, fits), arguments[3], row.names = FALSE)
