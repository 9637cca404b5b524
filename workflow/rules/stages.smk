# The five stages. A source is a data set, or a batch of replications of one design in one study.
# A job handles all its cells and methods, and keeps those rows of its last table that still hold:
# update() tells Snakemake not to delete that table first.


rule compile_kernels:
    input:
        recipe=recipe("compile_kernels"),
    output:
        record="results/kernels.json",
    log:
        "results/logs/kernels.log",
    priority: 1
    resources:
        mem_mb=2000,
    params:
        function="asymlasso.solver:compile_kernels",
        settings=lambda w: {},
        files=files,
    shell:
        CALL


rule simulate_data:
    input:
        recipe=recipe("simulate_data"),
    output:
        table="results/stages/{source}/data.parquet",
        record="results/stages/{source}/data.json",
    log:
        "results/logs/{source}/data.log",
    wildcard_constraints:
        source=any_of(set(SOURCES) - set(DATASETS)),
    resources:
        mem_mb=memory,
    params:
        function="asymlasso.study.data:simulate",
        settings=lambda w: told.simulation(conf, w.source),
        files=files,
    shell:
        CALL


# With the outputs of simulate_data.
use rule simulate_data as prepare_data with:
    input:
        file=lambda w: ancient(data_file(w.source)),
        recipe=recipe("prepare_data"),
    wildcard_constraints:
        source=any_of(DATASETS),
    params:
        function="asymlasso.study.data:read_dataset",
        settings=lambda w: told.dataset(conf, w.source) | {"content": CONTENT[w.source]},
        files=files,


rule fit_pilot:
    input:
        data=built("results/stages/{source}/data.parquet"),
        kernels=rules.compile_kernels.output,
        recipe=recipe("fit_pilot"),
    output:
        table=update("results/stages/{source}/pilot.parquet"),
        times=update("results/timings/{source}/pilot.json"),
        record="results/stages/{source}/pilot.json",
    log:
        "results/logs/{source}/pilot.log",
    threads: conf.threads
    resources:
        mem_mb=memory,
    params:
        function="asymlasso.study.fitting:pilot",
        settings=lambda w: told.fits(conf, w.source, "pilot"),
        files=files,
    shell:
        CALL


rule compute_weights:
    input:
        data=built("results/stages/{source}/data.parquet"),
        pilot=built("results/stages/{source}/pilot.parquet"),
        recipe=recipe("compute_weights"),
    output:
        table=update("results/stages/{source}/weights.parquet"),
        times=update("results/timings/{source}/weights.json"),
        record="results/stages/{source}/weights.json",
    log:
        "results/logs/{source}/weights.log",
    resources:
        mem_mb=memory,
    params:
        function="asymlasso.study.fitting:weights",
        settings=lambda w: told.fits(conf, w.source, "weights"),
        files=files,
    shell:
        CALL


rule select_lambda:
    input:
        data=built("results/stages/{source}/data.parquet"),
        pilot=built("results/stages/{source}/pilot.parquet"),
        weights=built("results/stages/{source}/weights.parquet"),
        recipe=recipe("select_lambda"),
    output:
        table=update("results/stages/{source}/tuning.parquet"),
        times=update("results/timings/{source}/tuning.json"),
        record="results/stages/{source}/tuning.json",
    log:
        "results/logs/{source}/tuning.log",
    threads: conf.threads
    resources:
        mem_mb=memory,
    params:
        function="asymlasso.study.fitting:tuning",
        settings=lambda w: told.fits(conf, w.source, "tuning"),
        files=files,
    shell:
        CALL


rule fit_final:
    input:
        data=built("results/stages/{source}/data.parquet"),
        pilot=built("results/stages/{source}/pilot.parquet"),
        weights=built("results/stages/{source}/weights.parquet"),
        tuning=built("results/stages/{source}/tuning.parquet"),
        recipe=recipe("fit_final"),
    output:
        table=update("results/stages/{source}/final.parquet"),
        times=update("results/timings/{source}/final.json"),
        record="results/stages/{source}/final.json",
    log:
        "results/logs/{source}/final.log",
    resources:
        mem_mb=memory,
    params:
        function="asymlasso.study.fitting:final",
        settings=lambda w: told.fits(conf, w.source, "final"),
        files=files,
    shell:
        CALL


rule score_study:
    input:
        data=stage_tables("data"),
        final=stage_tables("final", "own"),
        times=timings,
        recipe=recipe("score_study"),
    output:
        fits="results/scores/{name}/fits.parquet",
        coefficients="results/scores/{name}/coefficients.parquet",
        estimates="results/scores/{name}/estimates.parquet",
        seconds="results/scores/{name}/times.parquet",
        record="results/scores/{name}/scores.json",
    log:
        "results/logs/{name}/scores.log",
    wildcard_constraints:
        name=any_of(STUDIES),
    resources:
        mem_mb=memory,
    params:
        function="asymlasso.study.scores:score_study",
        settings=lambda w: told.scores(conf, w.name) | {"batches": told.sources(conf, w.name)},
        files=files,
    shell:
        CALL


rule score_dataset:
    input:
        data=stage_tables("data"),
        tuning=stage_tables("tuning"),
        final=stage_tables("final", "own"),
        times=timings,
        recipe=recipe("score_dataset"),
    output:
        fits="results/scores/{name}/fits.parquet",
        coefficients="results/scores/{name}/coefficients.parquet",
        candidates="results/scores/{name}/tuning.parquet",
        predictions="results/scores/{name}/predictions.parquet",
        counts="results/scores/{name}/counts.parquet",
        seconds="results/scores/{name}/times.parquet",
        record="results/scores/{name}/scores.json",
    log:
        "results/logs/{name}/scores.log",
    wildcard_constraints:
        name=any_of(DATASETS),
    resources:
        mem_mb=memory,
    params:
        function="asymlasso.study.analyses:score_dataset",
        settings=lambda w: told.scores(conf, w.name),
        files=files,
    shell:
        CALL


# Only a file that is missing has a rule, so Snakemake never deletes or replaces a local copy.
for entry in (each for each in conf.datasets if not os.path.exists(data_file(each.name))):

    rule:
        name:
            f"download_{entry.name}"
        output:
            entry.file,
        log:
            f"results/logs/{entry.name}/download.log",
        localrule: True
        params:
            entry=lambda w, e=entry: e.model_dump_json(
                include={"file", "url", "sha256", "response"}
            ),
        shell:
            "python3 -P -m asymlasso.study.download {params.entry:q} 2>&1 | tee {log:q}"
