# What to build is in config.yaml, and how in workflow/rules/. docs/pipeline.md is the guide.
from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")


configfile: Path(workflow.basedir, "config.yaml")


include: "workflow/rules/common.smk"
include: "workflow/rules/stages.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/targets.smk"


rule all:
    default_target: True
    input:
        MANIFEST,
    localrule: True


onsuccess:
    say_where_to_look()


onerror:
    repeat_errors()
