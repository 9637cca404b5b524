# The run behind docs/claims.md (`make claims`): the papers' estimator alone, further out in n.
replications: 100 # times each study's factor; a verdict needs 200
job_size: 300
datasets: []

studies:
  # With gamma = 2, n^-0.75 meets the conditions of both papers for p fixed or growing as n^0.25.
  - name: theory
    title: Theorems, expectile and Lq
    kind: theory
    designs: [fixed, dense]
    errors: [exponential]
    sizes: [200, 800, 3200]
    taus: [from_law]
    qs: [1.5, 2]
    gamma: 2
    rate_exponent: 0.75
    sweep: { rate_constant: [0.25, 1, 4] }
    methods: [paper_rate, paper_oracle]
    replication_factor: 3

  - name: fused_theory
    title: Theorems, fused quantile
    kind: theory
    designs: [no_ties, dense, blocks, growing_blocks] # the first two have no true ties
    errors: [cauchy]
    sizes: [200, 800, 3200]
    taus: [0.5]
    qs: [1]
    gamma: 2
    rate_exponent: 0.75
    sweep: { rate_constant: [0.1, 0.25, 1] }
    methods: [paper_fused_rate, paper_fused_oracle]
    replication_factor: 3

  - name: near_n
    title: As many columns as rows
    designs: [near_n]
    errors: [exponential]
    sizes: [100, 200, 400]
    taus: [from_law]
    qs: [2]
    methods: [paper_bic]
    replication_factor: 2

  - name: losses
    title: Asymmetric errors
    kind: comparison
    designs: [fixed, ungrouped]
    errors: [exponential, normal_chi2]
    sizes: [100]
    taus: [0.25, 0.5, from_law, 0.9]
    qs: [1, 1.5, 2]
    methods: [paper_bic]
    replication_factor: 2

  - name: comparison
    title: Heavy tails
    kind: comparison
    designs: [fixed, ungrouped]
    errors: [t3, cauchy]
    sizes: [100]
    taus: [0.5]
    qs: [1.5, 2]
    methods: [paper_bic]
    replication_factor: 2
