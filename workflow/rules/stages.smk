# The five stages, and the scores. A source is a data set, or a batch of replications of one design
# in one study; a cell is one (tau, q) on a source, with all its methods.


wildcard_constraints:
    cell="tau_[^/]+",
    dataset=any_of(entry.name for entry in plan.config.datasets),
    study=any_of(study.name for study in plan.config.studies),


rule compile_kernels:
    input:
        needs(KERNELS),
    output:
        record=KERNELS,
    log:
        "results/logs/kernels.log",
    priority: 1
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
    params:
        recipe=recipe,
    message:
        "compile_kernels: about a minute, and only once"
    shell:
        RUN


rule prepare_data:
    input:
        needs("results/stages/{source}/data.json"),
    output:
        "results/stages/{source}/data.parquet",
        record="results/stages/{source}/data.json",
    log:
        "results/logs/{source}/data.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
    params:
        recipe=recipe,
    message:
        "prepare_data: {wildcards.source}"
    shell:
        RUN


rule fit_pilot:
    input:
        needs("results/stages/{source}/{cell}/pilot.json"),
    output:
        "results/stages/{source}/{cell}/pilot.parquet",
        record="results/stages/{source}/{cell}/pilot.json",
    log:
        "results/logs/{source}/{cell}/pilot.log",
    conda:
        ENVIRONMENT
    threads: plan.config.threads
    resources:
        mem_mb=memory,
    params:
        recipe=recipe,
    message:
        "fit_pilot: {wildcards.source}, {wildcards.cell}"
    shell:
        RUN


rule compute_weights:
    input:
        needs("results/stages/{source}/{cell}/weights.json"),
    output:
        "results/stages/{source}/{cell}/weights.parquet",
        record="results/stages/{source}/{cell}/weights.json",
    log:
        "results/logs/{source}/{cell}/weights.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
    params:
        recipe=recipe,
    message:
        "compute_weights: {wildcards.source}, {wildcards.cell}"
    shell:
        RUN


rule select_lambda:
    input:
        needs("results/stages/{source}/{cell}/tuning.json"),
    output:
        "results/stages/{source}/{cell}/tuning.parquet",
        record="results/stages/{source}/{cell}/tuning.json",
    log:
        "results/logs/{source}/{cell}/tuning.log",
    conda:
        ENVIRONMENT
    threads: plan.config.threads
    resources:
        mem_mb=memory,
    params:
        recipe=recipe,
    message:
        "select_lambda: {wildcards.source}, {wildcards.cell}"
    shell:
        RUN


rule fit_final:
    input:
        needs("results/stages/{source}/{cell}/final.json"),
    output:
        "results/stages/{source}/{cell}/final.parquet",
        record="results/stages/{source}/{cell}/final.json",
    log:
        "results/logs/{source}/{cell}/final.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
    params:
        recipe=recipe,
    message:
        "fit_final: {wildcards.source}, {wildcards.cell}"
    shell:
        RUN


rule score_study:
    input:
        needs("results/scores/{study}/scores.json"),
    output:
        expand("results/scores/{{study}}/{table}.parquet", table=STUDY_TABLES),
        record="results/scores/{study}/scores.json",
    log:
        "results/logs/{study}/scores.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
    params:
        recipe=recipe,
    message:
        "score_study: {wildcards.study}"
    shell:
        RUN


rule score_dataset:
    input:
        needs("results/scores/{dataset}/scores.json"),
    output:
        expand("results/scores/{{dataset}}/{table}.parquet", table=DATASET_TABLES),
        record="results/scores/{dataset}/scores.json",
    log:
        "results/logs/{dataset}/scores.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
    params:
        recipe=recipe,
    message:
        "score_dataset: {wildcards.dataset}"
    shell:
        RUN


# Only a file that is missing has a rule, so Snakemake never deletes or replaces a local copy.
for file, entry in plan.downloads.items():

    rule:
        name:
            f"download_{entry.name}"
        output:
            file,
        log:
            f"results/logs/{entry.name}/download.log",
        localrule: True
        conda:
            ENVIRONMENT
        params:
            entry=lambda wildcards, entry=entry: entry.model_dump_json(
                include={"file", "url", "sha256", "response"}
            ),
        shell:
            "python3 -P -m asymlasso.stages.download {params.entry:q} 2>&1 | tee {log:q}"
