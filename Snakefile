# What to build is in config.yaml. The rules come with the installed package.
from pathlib import Path

from asymlasso.study import WORKFLOW


configfile: Path(workflow.basedir, "config.yaml")


include: WORKFLOW
include: "examples/peers.smk"  # methods in R, for the configs that name them


# Add rules of your own below, and their results to these inputs: see examples/paper.smk.
rule all:
    default_target: True
    input:
        rules.everything.input,
