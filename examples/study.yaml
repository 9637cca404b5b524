# An overlay with a method, a generator and a sweep of one's own. docs/own.md walks through it.
taus: [0.5, 0.9]
qs: [1]
replications: 10
datasets: []

methods:
  - { name: default }
  - { name: oracle, model: oracle }
  - { name: ridge, function: "examples.mine:ridge" }
  - { name: conquer, rule: peers } # needs R with conquer; list it below to use it
designs:
  - { name: widening, generator: "examples.mine:draw", options: { strength: [0.5, 2] } }
studies:
  - { name: mine, designs: [widening], sizes: [200], methods: [default, ridge, oracle] }
