# The run behind docs/defaults.md (`make defaults`). The peers need R with grpreg and conquer.
replications: 50 # four times as many, except in the studies of the constants
taus: [0.5]
datasets: []

methods:
  - { name: default }
  - { name: fused, fused: true }
  - { name: sparse_group, l1_ratio: 0.5 }
  - { name: weighted, function: "examples.variants:weighted" }
  - { name: group_lasso, preset: group_lasso }
  - { name: oracle, model: oracle }
  - { name: grpreg_ebic, title: grpreg (MCP and EBIC), rule: peers }
  - { name: omp, title: scikit-learn (OMP), function: "examples.variants:matching_pursuit" }
  - { name: conquer, rule: peers }
  - { name: rate_half, function: "examples.variants:changed", options: { constant: likelihood.RATE, factor: 0.5 } }
  - { name: rate_double, function: "examples.variants:changed", options: { constant: likelihood.RATE, factor: 2 } }
  - { name: leftover_half, function: "examples.variants:changed", options: { constant: tuning.LEFTOVER, factor: 0.5 } }
  - { name: leftover_double, function: "examples.variants:changed", options: { constant: tuning.LEFTOVER, factor: 2 } }
  - { name: generosity_half, function: "examples.variants:changed", options: { constant: pilot.GENEROSITY, factor: 0.5 } }
  - { name: generosity_double, function: "examples.variants:changed", options: { constant: pilot.GENEROSITY, factor: 2 } }
  - { name: unequal_half, function: "examples.variants:changed", options: { constant: likelihood.UNEQUAL, factor: 0.5 } }
  - { name: unequal_double, function: "examples.variants:changed", options: { constant: likelihood.UNEQUAL, factor: 2 } }
  - { name: smoothing_half, function: "examples.variants:changed", options: { constant: stepwise.SMOOTHING, factor: 0.5 } }
  - { name: smoothing_double, function: "examples.variants:changed", options: { constant: stepwise.SMOOTHING, factor: 2 } }
  - { name: slack_half, function: "examples.variants:changed", options: { constant: stepwise.SLACK, factor: 0.5 } }
  - { name: slack_double, function: "examples.variants:changed", options: { constant: stepwise.SLACK, factor: 2 } }
  - { name: tries_half, function: "examples.variants:changed", options: { constant: stepwise.TRIES, factor: 0.5 } }
  - { name: tries_double, function: "examples.variants:changed", options: { constant: stepwise.TRIES, factor: 2 } }
  - { name: shortlist_half, function: "examples.variants:changed", options: { constant: quadratic.SHORTLIST, factor: 0.5 } }
  - { name: shortlist_double, function: "examples.variants:changed", options: { constant: quadratic.SHORTLIST, factor: 2 } }

designs:
  - name: anchor
    coefficients: [[0.5, 1, 1.5, 1, 0.5], [1, 1, 1, 1, 1], [-1, 0, 1, 2, 1.5], [-1.5, 1, 0.5, 0.5, 0.5]]
    groups: 30
    noise: 3
  - { name: uneven, generator: "examples.designs:uneven" }
  - { name: factors, generator: "examples.designs:factors" }
  - { name: weak, generator: "examples.designs:weak", options: { test_rows: 2000 } }
  - { name: collinear, generator: "examples.designs:collinear", options: { test_rows: 2000 } }
  - name: blocks
    coefficients: [&a [1, -1, 0.5], *a, *a, *a, *a, &o [0, 0, 0], *o, *o, *o, &b [0.5, 1, 1], *b, *b, *b, *b, &c [-1, 1, 0], *c, *c, *c]
    groups: 20
    noise: 2
  - { name: noise, coefficients: [*o], groups: 40, correlation: 0.4 }
  - name: tail
    coefficients: &four [[1, -1, 0.5, 1], [1.2, 0, 0, 1], [-1, -1, 0.5, 0], [0.7, 0.7, 0.7, 0.7]]
    groups: 25
    correlation: 0.4
    noise: 1.5
  - { name: serial, coefficients: *four, groups: 15, correlation: 0.4, noise: 1.5, serial: 0.8 }
  - { name: wide, coefficients: *four, groups: 400, correlation: 0.4 }
  - name: correlated # single columns, of which every tenth is true
    coefficients: [[1], &z [0], *z, *z, *z, *z, *z, *z, *z, *z]
    <<: { repeat: true, groups: 100, shared: 1, correlation: 0.9, noise: 1.5 }
  - name: scale # of Wang, Wu and Li (2012): y = x6 + x12 + x15 + x20 + 0.7 x1 e
    coefficients: [*z, *z, *z, *z, *z, [1], *z, *z, *z, *z, *z, [1], *z, *z, [1], *z, *z, *z, *z, [1]]
    <<: { groups: 400, shared: 1, correlation: 0.5, noise: 0, spread: [[0.7]] }
  - { name: many, coefficients: [*o, [1, -1, 0.5], *o, *o], repeat: true, groups: 100, correlation: 0.4 }
  - { name: graded, coefficients: [[2, 2], [1, -1], [0.5, 0.5], [0.4, -0.4]], groups: 30, correlation: 0.4 }
  - { name: unequal, coefficients: *four, groups: 25, correlation: 0.4, noise: 0.3, spread: [[0, 0, 0, 0], [2, 0, 0, 0]] }
  # Written after the procedure and its constants were fixed.
  - name: survey # factors, and groups of unequal size
    coefficients: [[1.5, -1, 0], [0, 0, 0, 0, 0], [2], [0, 0], [1, 0.5, -1], [0], [0.8, 0.8]]
    <<: { groups: 42, factors: 4, correlation: 0.5 }
  - name: volatility # a time series in which the third group acts on the spread alone
    coefficients: [[1, -0.7], [0.6, 0.6], [0, 0]]
    <<: { groups: 20, serial: 0.6, noise: 0.3, spread: [[0, 0], [0, 0], [2, 0]] }
  - name: genes # many more columns than rows
    coefficients: [[1.5], *z, *z, [-1], *z, *z, [1], *z, *z, *z, [1.2], *z, [-1.5]]
    <<: { groups: 1000, shared: 1, correlation: 0.6 }

studies:
  - &anchor
    name: anchor
    designs: [anchor]
    errors: [exponential]
    sizes: [200]
    qs: [2]
    methods: [default, oracle, grpreg_ebic, omp]
    replication_factor: 4
  - &uneven { name: uneven, designs: [uneven], errors: [t5], sizes: [300], <<: *anchor }
  - &factors { name: factors, designs: [factors], errors: [gamma2], sizes: [300], <<: *anchor }
  # The peers fit least squares, so they are not run again for each q.
  - { name: anchor_lq, <<: [&lq { qs: [1, 1.5], methods: [default, oracle] }, *anchor] }
  - { name: uneven_lq, <<: [*lq, *uneven] }
  - { name: factors_lq, <<: [*lq, *factors] }
  - { name: anchor_upper, <<: [&upper { sizes: [1000], taus: [0.9], qs: [2] }, *anchor] }
  - { name: uneven_upper, <<: [*upper, *uneven] }
  - { name: factors_upper, <<: [*upper, *factors] }
  - &prediction { name: prediction, designs: [weak, collinear], methods: [default, group_lasso, grpreg_ebic, omp], <<: *anchor }
  - { name: prediction_lq, methods: [default, group_lasso], <<: [*lq, *prediction] }
  - { name: blocks, kind: fusion, designs: [blocks], sizes: [100, 200, 800], qs: [1], methods: [fused, default, grpreg_ebic, omp], <<: *anchor }

  - &noise { name: noise, designs: [noise], sizes: [150], qs: [2], <<: *anchor }
  - &noise_upper { name: noise_upper, taus: [0.9], qs: [1], methods: [default, oracle, grpreg_ebic, omp, conquer], <<: *noise }
  - &tail { name: tail, designs: [tail], errors: [gumbel], sizes: [200], <<: *noise_upper }
  - { name: far_tail, sizes: [400], taus: [0.95], <<: *tail }
  - &serial { name: serial, designs: [serial], errors: [normal], sizes: [400], <<: *noise }
  - &correlated { name: correlated, designs: [correlated], sizes: [200], qs: [1, 2], <<: *serial }
  - &scale { name: scale, designs: [scale], sizes: [300], taus: [0.3], qs: [1], <<: *serial }
  - { name: wide, designs: [wide], sizes: [150], <<: *serial }
  - { name: many_or_graded, designs: [many, graded], <<: *serial }
  - { name: unequal, designs: [unequal], sizes: [300], qs: [1], <<: *serial }
  - { name: cauchy, errors: [cauchy], taus: [0.5], methods: [default, oracle, grpreg_ebic, omp], <<: *tail }

  - { name: survey, designs: [survey], errors: [t3], sizes: [300], taus: [0.1], qs: [1], <<: *anchor }
  - { name: volatility, designs: [volatility], sizes: [600], taus: [0.5, 0.9], qs: [1], <<: *serial }
  - { name: genes, designs: [genes], errors: [gamma2], sizes: [150], taus: [0.75], qs: [1.5], <<: *anchor }

  - { name: variants_noise, methods: &variants [fused, sparse_group, weighted], replication_factor: 1, <<: *noise }
  - { name: variants_tail, methods: *variants, replication_factor: 1, <<: *tail }
  - { name: variants_serial, methods: *variants, replication_factor: 1, <<: *serial }

  - name: constants_noise
    replication_factor: 1
    methods: &changed
      - default
      - rate_half
      - rate_double
      - leftover_half
      - leftover_double
      - generosity_half
      - generosity_double
      - unequal_half
      - unequal_double
      - smoothing_half
      - smoothing_double
      - slack_half
      - slack_double
      - tries_half
      - tries_double
      - shortlist_half
      - shortlist_double
    <<: *noise
  - { name: constants_tail, replication_factor: 1, methods: *changed, <<: *tail }
  - { name: constants_serial, replication_factor: 1, methods: *changed, <<: *serial }
  - { name: constants_correlated, replication_factor: 1, qs: [1], methods: *changed, <<: *correlated }
  - { name: constants_scale, replication_factor: 1, methods: *changed, <<: *scale }
