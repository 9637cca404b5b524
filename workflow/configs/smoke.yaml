# Every rule and every kind of study, at the smallest size. The numbers mean nothing.
taus: [0.5, 0.9]
qs: [2]
folds: 3
replications: 3

studies:
  - name: selection
    kind: selection
    designs: [above_n]
    errors: [exponential]
    sizes: [40]
    taus: [0.9]
    methods: [default, paper, oracle, paper_oracle]
  - name: comparison
    kind: comparison
    designs: [fixed]
    errors: [exponential, t3]
    sizes: [60]
    taus: [from_law]
    qs: [1, 1.5]
    fit_intercept: false
    methods: [default, paper_bic, oracle]
  - name: theory
    kind: theory
    designs: [dense]
    errors: [normal]
    sizes: [50, 100]
    taus: [0.5]
    gamma: 2
    rate_exponent: 0.75
    sweep: { rate_constant: [0.5, 2] }
    methods: [paper_rate, paper_oracle]
  - name: location_scale
    kind: location_scale
    designs: [location_scale]
    errors: [normal]
    sizes: [60]
    methods: [default, oracle]
  - name: sensitivity
    kind: sensitivity
    designs: [fixed]
    errors: [normal]
    sizes: [60]
    taus: [0.5]
    gammas: [1, 2]
    methods: [default, oracle]
  - name: fusion
    kind: fusion
    designs: [blocks]
    errors: [cauchy]
    sizes: [60, 120]
    taus: [0.5]
    qs: [1]
    methods: [fused, default, fused_oracle]
