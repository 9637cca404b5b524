# Repeat this run with either of
#   asymlasso fit --config config.yaml --out DIR
#   snakemake --cores all --configfile config.yaml    (in a study from `asymlasso init`)
studies: []
taus:
- 0.5
qs:
- 2.0
folds: 5
seed: 0
gamma: 1.0
lam: 0.0
fused: false
fusion: auto
penalty: adaptive
concavity: null
l1_ratio: 0.0
ridge: 0.0
pilot: unpenalised
cv_rule: paired
refit: true
fit_intercept: true
standardize: true
tol: 1.0e-06
max_iter: 1000
datasets:
- name: data
  file: table.csv
  response: y
  folds:
    scheme: blocked
  reshape:
    unit: day
    variables:
    - x
    aggregate: max
    time: hour
