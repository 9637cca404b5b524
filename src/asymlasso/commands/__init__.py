"""The subcommands that work on one file, without Snakemake."""
