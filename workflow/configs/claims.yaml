# The run behind docs/claims.md (`make claims`): the papers' estimator alone, further out in n.
replications: 200
datasets: []

studies:
  - name: theory
    kind: theory
    designs: [fixed, dense]
    errors: [exponential]
    sizes: [100, 400, 1600, 3200]
    taus: [from_law]
    qs: [1.5, 2]
    methods: [paper_rate, oracle]
    replication_factor: 3

  - name: fused_theory
    kind: theory
    designs: [blocks, growing_blocks]
    errors: [cauchy]
    sizes: [100, 400, 1600, 3200]
    taus: [0.5]
    qs: [1]
    methods: [paper_fused_rate, paper_rate, fused_oracle]
    replication_factor: 2

  - name: comparison
    kind: comparison
    designs: [fixed, near_n]
    errors: [exponential, normal_chi2, t3, cauchy]
    sizes: [100]
    taus: [from_law]
    qs: [1, 1.5, 2]
    methods: [paper_bic]

  - name: near_n
    designs: [near_n]
    errors: [exponential]
    sizes: [400]
    taus: [from_law]
    qs: [2]
    methods: [paper_bic]
