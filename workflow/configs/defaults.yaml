# The run behind docs/defaults.md (`make defaults`). The peers need R with grpreg and conquer.
replications: 200
job_size: 50
taus: [0.5]
datasets: []

methods:
  - { name: default }
  - { name: fused, fused: true }
  - { name: group_lasso, preset: group_lasso }
  - { name: oracle, model: oracle }
  - { name: grpreg_ebic, title: grpreg (MCP and EBIC), rule: peers }
  - { name: conquer, rule: peers }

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

studies:
  - &anchor { name: anchor, designs: [anchor], errors: [exponential], sizes: [200], methods: &peers [default, oracle, grpreg_ebic, conquer] }
  - &uneven { name: uneven, designs: [uneven], errors: [t5], sizes: [300], methods: *peers }
  - &factors { name: factors, designs: [factors], errors: [gamma2], sizes: [300], methods: *peers }
  - { name: anchor_upper, <<: [&upper { sizes: [1000], taus: [0.9], qs: [2] }, *anchor] }
  - { name: uneven_upper, <<: [*upper, *uneven] }
  - { name: factors_upper, <<: [*upper, *factors] }
  - { name: prediction, designs: [weak, collinear], errors: [exponential], sizes: [200], methods: [default, group_lasso, grpreg_ebic, conquer] }
  - { name: blocks, kind: fusion, designs: [blocks], errors: [exponential], sizes: [100, 200, 800], qs: [1], methods: [fused, default, grpreg_ebic, conquer] }
  - &noise { name: noise, designs: [noise], errors: [exponential], sizes: [150], qs: [2], methods: *peers }
  - { name: noise_upper, taus: [0.9], qs: [1], <<: *noise }
  - &tail { name: tail, designs: [tail], errors: [gumbel], sizes: [200], taus: [0.9], qs: [1], methods: *peers }
  - { name: far_tail, sizes: [400], taus: [0.95], <<: *tail }
  - { name: serial, designs: [serial], errors: [normal], sizes: [400], qs: [2], methods: *peers }
  - { name: correlated, designs: [correlated], errors: [normal], sizes: [200], qs: [1, 2], methods: *peers }
  - { name: scale, designs: [scale], errors: [normal], sizes: [300], taus: [0.3], qs: [1], methods: *peers }
  - { name: wide, designs: [wide], errors: [normal], sizes: [150], qs: [2], methods: *peers }
