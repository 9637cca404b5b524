# The default studies at the scale of a paper. Meant for a cluster: see docs/cluster.md.
replications: 1000
size_factor: 4
job_size: 25
