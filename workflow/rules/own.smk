# The user's own methods. docs/own.md describes what a function or a rule of theirs must do.


rule fit_function:
    input:
        data=built("results/stages/{source}/data.parquet"),
        recipe=recipe("fit_function"),
    output:
        table=update("results/stages/{source}/own/{method}.parquet"),
        times=update("results/timings/{source}/own/{method}.json"),
        record="results/stages/{source}/own/{method}.json",
    log:
        "results/logs/{source}/own/{method}.log",
    wildcard_constraints:
        method=any_of(each.name for each in conf.methods if each.function),
    resources:
        mem_mb=memory,
    params:
        function="asymlasso.study.own:fit_function",
        settings=lambda w: told.own_fits(conf, w.source, w.method),
        files=files,
    shell:
        CALL


# A task's samples are made anew, with the same seeds. Were they taken from the batch's table, the
# user's rule would run again whenever that gained another size or law.
rule export_samples:
    input:
        file=lambda w: [ancient(data_file(w.source))] if w.source in DATASETS else [],
        recipe=recipe("export_samples"),
    output:
        tasks="results/own/{source}/{part}/samples.csv",
        record="results/own/{source}/{part}/samples.json",
    log:
        "results/logs/{source}/own/{part}.log",
    resources:
        mem_mb=memory,
    params:
        function="asymlasso.study.own:export",
        settings=lambda w: told.tasks(conf, w.source)[w.part] | {"content": CONTENT.get(w.source)},
        files=files,
    shell:
        CALL


# With the outputs of fit_function.
use rule fit_function as import_fits with:
    input:
        data=built("results/stages/{source}/data.parquet"),
        fits=lambda w: task_files(w.source, w.method),
        # These two are here for the record, and so for the audit.
        samples=lambda w: task_files(w.source, w.method, "results/own/{task}/samples.json"),
        scripts=lambda w: [s for s in own_rule(w.method).input if not callable(s) and "{" not in s],
        recipe=recipe("import_fits"),
    wildcard_constraints:
        method=any_of(each.name for each in conf.methods if each.rule),
    params:
        function="asymlasso.study.own:import_fits",
        settings=lambda w: told.own_fits(conf, w.source, w.method),
        files=files,
