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

# A method is a name for some settings, which replace those above. The report shows its title.
methods:
  - { name: default, title: Default }
  - { name: fused, title: Fused default, fused: true }
  # The papers' estimators, with each way to choose lambda. `rate` is the theory's C n^-a.
  - { name: paper, title: Papers (CV), preset: paper }
  - { name: paper_bic, title: Papers (BIC), preset: paper, lam: bic }
  - { name: paper_ebic, title: Papers (EBIC), preset: paper, lam: ebic }
  - { name: paper_rate, title: Papers (rate), preset: paper, lam: rate }
  - { name: paper_fused_rate, title: Fused paper (rate), preset: paper, lam: rate, fused: true, fusion: 1 }
  - { name: paper_fused_bic, title: Fused paper (BIC), preset: paper, lam: bic, fused: true, fusion: 1 }
  # Unpenalised references. An oracle fits the true groups, and if fused ties the equal ones.
  - { name: oracle, title: Oracle, model: oracle }
  - { name: fused_oracle, title: Tied oracle, model: oracle, fused: true }
  - { name: paper_oracle, title: Oracle (no intercept), model: oracle, preset: paper }
  - { name: paper_fused_oracle, title: Tied oracle (no intercept), model: oracle, preset: paper, fused: true }
  - { name: unpenalised, title: Unpenalised, model: full }
  - { name: intercept_only, title: Intercept only, model: empty }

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
    title: Fixed p
    coefficients: &three [[1, 1.5, 0.5], [1, 1, 1], [-1.5, 0, 1]]
    groups: 8
  - { name: growing, title: Growing p, coefficients: *three, groups: 1.5, growth: 0.5 }
  - { name: near_n, title: 0.9 n columns, coefficients: *three, groups: 0.3, growth: 1 }
  - { name: above_n, title: 1.5 n columns, coefficients: *three, groups: 0.5, growth: 1 }
  - { name: ungrouped, title: Ungrouped, coefficients: [[3], [1.5], [0], [0], [2]], groups: 2, growth: 0.5 }
  # True groups grow in number too, so the error can be no faster than the predicted sqrt(p / n).
  - { name: dense, title: Growing and dense, coefficients: [[1, -1], [0, 0]], repeat: true, groups: 2, growth: 0.25 }
  # One penalty cannot suit a strong and a weak group, so the weights matter.
  - name: graded
    title: Graded signals
    coefficients: [[2, -2, 2], [0, 0, 0], [1, 1, -1], [0, 0, 0], [0.4, -0.4, 0.4]]
    groups: 20
    correlation: 0.8
  # The fifth group widens the errors. It is null at their centre, and true at every other tau.
  - name: location_scale
    title: Location and scale
    coefficients: [[1, 1.5, 0.5], [1, 1, 1], [-1.5, 0, 1], [0, 0, 0], [0, 0, 0]]
    spread: [[0, 0, 0], [0, 0, 0], [0, 0, 0], [0, 0, 0], [2, 0, 0]]
    noise: 0.2
    groups: 10
  - name: blocks
    title: Blocks
    coefficients: &blocks [[1, -1], [1, -1], [1, -1], [1, -1], [0, 0], [0, 0], [2, 1], [2, 1], [2, 1]]
    groups: 12
  - { name: growing_blocks, title: Growing blocks, coefficients: *blocks, repeat: true, groups: 4, growth: 0.25 }
  - { name: no_ties, title: No ties, coefficients: [[1, -1], [2, 1], [-1, 1.5], [0, 0], [0, 0], [1, 1]], groups: 8 }

# A study runs each of its methods on each design, error law, size, tau and q.
studies:
  - name: selection
    title: Selection and accuracy
    kind: selection
    designs: [fixed, growing, near_n, above_n, ungrouped]
    errors: [exponential]
    sizes: [100]
    methods: [default, paper, paper_bic, paper_ebic, oracle, paper_oracle]

  - name: location_scale
    title: Groups that act on the tails
    kind: location_scale
    designs: [location_scale]
    errors: [normal]
    sizes: [400]
    taus: [0.1, 0.25, 0.5, 0.75, 0.9]
    qs: [1, 2]
    methods: [default, oracle]

  - name: losses
    title: Expectile and Lq against quantile, across τ
    kind: comparison
    designs: [fixed, ungrouped]
    errors: [normal, exponential, t3]
    sizes: [100]
    taus: [0.1, 0.25, 0.5, 0.75, 0.9]
    methods: [paper_bic]

  - name: comparison
    title: The losses at the first paper's τ
    kind: comparison
    designs: [fixed, near_n]
    errors: [normal, exponential, normal_chi2, t3, cauchy]
    sizes: [100]
    taus: [from_law] # eq. (15)
    methods: [paper_bic, paper_oracle]

  # With gamma = 2, n^-0.75 meets the conditions of both papers for p fixed or growing as n^0.25.
  - name: theory
    title: The theorems on the adaptive group LASSO
    kind: theory
    designs: [fixed, dense]
    errors: [exponential]
    sizes: [100, 400, 1600]
    taus: [from_law]
    qs: [1.5, 2]
    gamma: 2
    rate_exponent: 0.75
    sweep: { rate_constant: [0.25, 1, 4] }
    methods: [paper_rate, paper_oracle]
    replication_factor: 3

  - name: fused_theory
    title: The theorems on the adaptive fused group LASSO
    kind: theory
    designs: [no_ties, blocks, growing_blocks]
    errors: [cauchy]
    sizes: [100, 400, 1600]
    taus: [0.5]
    qs: [1]
    gamma: 2
    rate_exponent: 0.75
    sweep: { rate_constant: [0.25, 1] }
    methods: [paper_fused_rate, paper_fused_oracle]
    replication_factor: 3

  - name: sensitivity
    title: Sensitivity to γ
    kind: sensitivity
    designs: [graded]
    errors: [exponential]
    sizes: [100]
    taus: [0.5]
    qs: [1, 2]
    gammas: [0, 0.5, 1, 2, 4]
    methods: [default, paper, paper_bic, oracle, paper_oracle]

  - name: fusion
    title: Fused against not fused
    kind: fusion
    designs: [blocks, growing_blocks]
    errors: [normal, cauchy]
    sizes: [60, 400]
    taus: [0.5]
    qs: [1]
    methods: [fused, default, fused_oracle]
