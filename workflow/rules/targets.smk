# Included last, once every other job is in the plan.
plan.add_manifest()


rule record_run:
    input:
        needs(MANIFEST),
    output:
        "results/config.json",
        record=MANIFEST,
    log:
        "results/logs/manifest.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=500,
    params:
        recipe=recipe,
    message:
        "record_run"
    shell:
        RUN


# A target for each stage: `snakemake --cores 2 weights` stops after compute_weights.
rule data:
    input:
        plan.records("data"),
    localrule: True


rule pilots:
    input:
        plan.records("pilot"),
    localrule: True


rule weights:
    input:
        plan.records("weights"),
    localrule: True


rule tuning:
    input:
        plan.records("tuning"),
    localrule: True


rule fits:
    input:
        plan.records("final"),
    localrule: True


rule scores:
    input:
        plan.records("scores"),
    localrule: True
