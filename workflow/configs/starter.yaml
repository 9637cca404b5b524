# What `snakemake` builds. `asymlasso init --full` lays out the papers' whole study instead.

taus: [0.5, 0.9] # asymmetry of the loss, between 0 and 1
qs: [2] # power of the loss: 1 gives quantiles, 2 expectiles
gamma: 1 # a group's weight is the norm of its pilot to the power -gamma
# Any other setting of the estimator can go here too: lam, pilot, penalty, fused, l1_ratio, ...

folds: 5
seed: 2022

# A method is a name for some settings, which replace those above.
methods:
  - { name: default }
  - { name: fused, fused: true } # ties neighbouring groups
  # Unpenalised references.
  - { name: unpenalised, model: full }
  - { name: intercept_only, model: empty }
  - { name: oracle, model: oracle } # on the true groups of a simulation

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

  # Your own data. Without a formula or groups, each other column is a group.
  # - name: mine
  #   file: data/mine.xlsx
  #   response: price
  #   formula: bs(area, df=4) + district + year
  #   missing: [-99]
  #   test: 0.2

# A small simulation, in which the true groups are known. `studies: []` switches it off.
replications: 20
designs:
  - name: fixed
    coefficients: [[1, 1.5, 0.5], [1, 1, 1], [-1.5, 0, 1]] # a row for each true group
    groups: 8
studies:
  - name: selection
    title: Selection and accuracy
    designs: [fixed]
    errors: [exponential]
    sizes: [100]
    methods: [default, oracle]
