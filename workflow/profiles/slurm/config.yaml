# snakemake --profile workflow/profiles/slurm. It needs the `slurm` extra: see docs/cluster.md.
executor: slurm
jobs: 200
local-cores: 1
max-jobs-per-timespan: 200/10s
latency-wait: 60
rerun-incomplete: true
retries: 1 # a second attempt asks for twice the memory

# The rules declare their own threads and memory.
default-resources:
  runtime: 60 # minutes for each rule
  # slurm_account: my_account
  # slurm_partition: my_partition

# The four stages of a source are one Slurm job, as they are short beside the wait in a queue.
groups:
  - fit_pilot=source
  - compute_weights=source
  - select_lambda=source
  - fit_final=source
