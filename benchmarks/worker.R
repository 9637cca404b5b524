# Time one R solver on one job: `Rscript worker.R JOB`. worker.py does the same for Python.

NOT_INSTALLED <- 3 # exit status

if (!requireNamespace("jsonlite", quietly = TRUE)) quit(status = NOT_INSTALLED)
job <- jsonlite::read_json(commandArgs(TRUE)[1], simplifyVector = TRUE)
if (!requireNamespace(job$packages, quietly = TRUE)) quit(status = NOT_INSTALLED)

# Each solver returns a column per lambda, with the intercept in the first row.
solvers <- list(
  gglasso = function(x, y, group) {
    coef(gglasso::gglasso(x, y, group,
      lambda = job$lambdas, pf = rep(1, max(group)), eps = job$tolerance
    ))
  },
  ernet = function(x, y, group) {
    fit <- SALES::ernet(x, y,
      tau = job$tau, lambda = job$lambdas, standardize = FALSE, eps = job$tolerance, maxit = 1e9
    )
    rbind(fit$b0, fit$beta)
  },
  gper = function(x, y, group) {
    fit <- GPER::gper(x, y, group,
      tau = job$tau, lambda = job$lambdas, pf = rep(1, max(group)), eps = job$tolerance
    )
    rbind(fit$b0, fit$beta)
  },
  hrq_glasso = function(x, y, group) {
    hrqglas::hrq_glasso(x, y, group,
      tau = job$tau, lambda = job$lambdas, w.lambda = rep(1, max(group)),
      scalex = FALSE, lambda.discard = FALSE
    )$beta
  },
  hdqr = function(x, y, group) {
    fit <- hdqr::hdqr(x, y, job$tau, lambda = job$lambdas, standardize = FALSE)
    rbind(fit$b0, fit$beta)
  },
  conquer.cv.reg = function(x, y, group) {
    penalty <- if (job$size == 1) "scad" else "group"
    conquer::conquer.cv.reg(x, y, tau = job$tau, penalty = penalty, group = group)$coeff.min
  },
  cv.gglasso = function(x, y, group) {
    coef(gglasso::cv.gglasso(x, y, group, loss = "ls", pred.loss = "L2"))
  },
  cv.hrq_glasso = function(x, y, group) {
    hrqglas::cv.hrq_glasso(x, y, group, tau = job$tau)$beta
  }
)

megabytes <- function(field) {
  line <- grep(field, readLines("/proc/self/status"), value = TRUE)
  as.numeric(gsub("\\D", "", line)) * 1024 / 1e6
}

now <- function() as.numeric(Sys.time())

timed <- function(x, y) {
  group <- (seq_len(ncol(x)) - 1) %/% job$size + 1
  set.seed(1)
  start <- now()
  beta <- solvers[[job[["function"]]]](x, y, group)
  list(seconds = now() - start, beta = beta)
}

main <- function() {
  x <- readBin(job$X, "double", job$rows * job$columns)
  dim(x) <- c(job$rows, job$columns)
  y <- readBin(job$y, "double", job$rows)

  # The warm-up is small, so that it does not set the peak memory.
  timed(x[1:100, seq_len(4 * job$size)], y[1:100])
  gc()
  resident <- megabytes("VmRSS")
  deadline <- now() + job$repeat_for
  result <- timed(x, y)
  peak <- megabytes("VmHWM")
  while (now() < deadline) result$seconds <- min(result$seconds, timed(x, y)$seconds)

  beta <- unname(as.matrix(result$beta))
  jsonlite::write_json(
    list(
      seconds = result$seconds, intercept = beta[1, ], coef = t(beta[-1, ]),
      peak_mb = peak, added_mb = peak - resident,
      version = sprintf("%s %s, R %s", job$packages, packageVersion(job$packages), getRversion())
    ),
    job$out,
    auto_unbox = TRUE, digits = NA
  )
}

tryCatch(suppressWarnings(main()), error = function(error) {
  message(conditionMessage(error))
  quit(status = 1)
})
