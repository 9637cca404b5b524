# What `snakemake` builds. docs/config.md explains every key.
# An overlay (--configfile workflow/configs/smoke.yaml) replaces the top-level keys that it names.

taus: [0.25, 0.5, 0.9] # asymmetry of the loss, between 0 and 1
qs: [1, 1.5, 2] # power of the loss: 1 gives quantiles, 2 expectiles
gamma: 1 # a group's weight is the norm of its pilot to the power -gamma
# Any other setting of docs/method.md can go here too: lam, pilot, penalty, fused, l1_ratio, ...

folds: 5
seed: 2022
replications: 30 # of each simulated cell, times its study's replication_factor
size_factor: 1 # multiplies every simulated sample size

# These two change how the work is split, never its result.
job_size: 200 # at most this many replications in one job
threads: 1 # for the folds of one job

# A method is a name for some settings, which replace those above.
methods:
  - { name: default }
  - { name: paper, preset: paper } # the papers' estimator, with cross-validated lambda
  - { name: paper_rate, preset: paper, lam: rate } # the same, at the theory's n^(-1/2 - gamma/4)
  - { name: paper_bic, preset: paper, lam: bic }
  - { name: fused, fused: true }
  - { name: paper_fused_rate, preset: paper, lam: rate, fused: true, fusion: 1 }
  - { name: paper_fused_bic, preset: paper, lam: bic, fused: true, fusion: 1 }
  # Unpenalised references.
  - { name: oracle, model: oracle } # on the true groups
  - { name: fused_oracle, model: oracle, fused: true } # on the true blocks, tied
  - { name: unpenalised, model: full }
  - { name: intercept_only, model: empty }

datasets:
  - name: nox
    title: Daily maximum of log NOx beside a Swiss motorway
    file: data/NOxEmissions.csv
    response: LNOx
    # A row for each day, and a group (emissions, wind speed) for each hour.
    reshape: { unit: julday, variables: [LNOxEm, sqrtWS], aggregate: max, label: hour }
    folds: blocked # days depend on the days before them
    test: 0.25 # the last quarter of the days
    methods: [default, fused, unpenalised, intercept_only]

# A design has p = groups * n^growth groups. The first have these coefficients and the rest are 0,
# unless `repeat` continues the pattern.
designs:
  - name: fixed
    coefficients: &three [[1, 1.5, 0.5], [1, 1, 1], [-1.5, 0, 1]]
    groups: 8
  - { name: growing, coefficients: *three, groups: 1.5, growth: 0.5 }
  - { name: near_n, coefficients: *three, groups: 0.3, growth: 1 } # 0.9 n columns
  - { name: above_n, coefficients: *three, groups: 0.5, growth: 1 } # 1.5 n columns
  - { name: ungrouped, coefficients: [[3], [1.5], [0], [0], [2]], groups: 2, growth: 0.5 }
  # True groups grow in number too, so the error can be no faster than the predicted sqrt(p / n).
  - { name: dense, coefficients: [[1, -1], [0, 0]], repeat: true, groups: 2, growth: 0.25 }
  - name: blocks
    coefficients: &blocks [[1, -1], [1, -1], [1, -1], [1, -1], [0, 0], [0, 0], [2, 1], [2, 1], [2, 1]]
    groups: 12
  - { name: growing_blocks, coefficients: *blocks, repeat: true, groups: 4, growth: 0.25 }

# A study runs each of its methods on each design, error law, size, tau and q.
studies:
  - name: selection
    title: Selection and accuracy
    kind: selection
    designs: [fixed, growing, near_n, above_n, ungrouped]
    errors: [exponential]
    sizes: [100]
    methods: [default, paper, oracle]

  - name: comparison
    title: Expectile and Lq against quantile
    kind: comparison
    designs: [fixed, near_n]
    errors: [normal, exponential, normal_chi2, t3, cauchy]
    sizes: [100]
    taus: [from_law] # eq. (15)
    fit_intercept: false
    methods: [default, paper_bic, oracle]

  - name: theory
    title: The theorems on the adaptive group LASSO
    kind: theory
    designs: [fixed, dense]
    errors: [exponential]
    sizes: [100, 200, 400, 800]
    taus: [from_law]
    methods: [paper_rate, paper_bic, oracle]
    replication_factor: 4

  - name: fused_theory
    title: The theorems on the adaptive fused group LASSO
    kind: theory
    designs: [blocks, growing_blocks]
    errors: [cauchy]
    sizes: [100, 200, 400, 800]
    taus: [0.5]
    qs: [1]
    methods: [paper_fused_rate, paper_fused_bic, fused_oracle]
    replication_factor: 4

  - name: sensitivity
    title: Sensitivity to gamma
    kind: sensitivity
    designs: [growing]
    errors: [exponential]
    sizes: [100]
    taus: [0.5]
    gammas: [0.5, 1, 2, 4]
    methods: [default, paper_rate, oracle]

  - name: fusion
    title: Fused against not fused
    kind: fusion
    designs: [blocks, growing_blocks]
    errors: [normal, exponential, cauchy]
    sizes: [60, 400]
    taus: [0.5]
    qs: [1]
    methods: [fused, default, fused_oracle]
