# The run behind docs/claims.md (`make claims`): the papers' estimator alone, further out in n.
replications: 400
datasets: []

studies:
  - name: theory
    kind: theory
    designs: [fixed, dense]
    errors: [exponential]
    sizes: [200, 800, 3200]
    taus: [from_law]
    qs: [1.5, 2]
    gammas: [1, 2] # the limits hold for both, but are reached sooner with the larger
    methods: [paper_rate, oracle]

  - name: fused_theory
    kind: theory
    designs: [blocks, growing_blocks]
    errors: [cauchy]
    sizes: [200, 800, 3200]
    taus: [0.5]
    qs: [1]
    gammas: [1, 2]
    methods: [paper_fused_rate, paper_rate, fused_oracle]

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
    sizes: [100, 400]
    taus: [from_law]
    qs: [2]
    methods: [paper_bic]
