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


def task_settings(wildcards):
    """All that decides a task's samples. Other samples of the batch may come and go."""
    made_by = "read_dataset" if wildcards.source in DATASETS else "simulate"
    origin = [CONTENT.get(wildcards.source), code_hash(f"asymlasso.study.data:{made_by}")]
    return told.tasks(conf, wildcards.source)[wildcards.part] | {"origin": origin}


rule export_samples:
    input:
        whole_batch=ancient("results/stages/{source}/data.parquet"),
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
        settings=task_settings,
        files=files,
    shell:
        CALL


def own_rule(wildcards):
    name = named(conf.methods, wildcards.method).rule
    if not hasattr(rules, name):
        sys.exit(f"asymlasso: error: config: {wildcards.method}.rule: there is no rule {name!r}")
    return getattr(rules, name)


def for_each_task(pattern, wildcards):
    tasks = [
        f"{wildcards.source}/{p}" for p in told.tasks(conf, wildcards.source, wildcards.method)
    ]
    return [str(pattern).format(task=task, method=wildcards.method) for task in sorted(tasks)]


# With the outputs of fit_function.
use rule fit_function as import_fits with:
    input:
        data=built("results/stages/{source}/data.parquet"),
        fits=lambda w: for_each_task(own_rule(w).output[0], w),
        # These two are here for the record, and so for the audit.
        samples=lambda w: for_each_task("results/own/{task}/samples.json", w),
        scripts=lambda w: [s for s in own_rule(w).input if isinstance(s, str) and "{" not in s],
        recipe=recipe("import_fits"),
    wildcard_constraints:
        method=any_of(each.name for each in conf.methods if each.rule),
    params:
        function="asymlasso.study.own:import_fits",
        settings=lambda w: told.own_fits(conf, w.source, w.method),
        files=files,
