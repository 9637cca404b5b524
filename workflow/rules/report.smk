# What people read: a folder of tables and figures for each study and data set, and the pages.
PAGES = ["results/report.json", "results/times.json", *["results/claims.json"] * bool(STUDIES)]
TEMPLATES = [file_hash(path) for path in sorted(PACKAGE.glob("report/templates/*"))]

# Which files a section has depends on its results, so Snakemake knows only its record. That is
# void once one of them is gone.
for path in Path("results/report").glob("*.json"):
    if not all(map(os.path.exists, (read_record(path) or {}).get("outputs", ()))):
        path.unlink()


report: "../report/workflow.rst"


rule report_study:
    input:
        fits=built("results/scores/{name}/fits.parquet"),
        coefficients=built("results/scores/{name}/coefficients.parquet"),
        recipe=recipe("report_study"),
    output:
        record="results/report/{name}.json",
        gallery=report(
            directory("results/.gallery/{name}"),  # a copy, for `snakemake --report`
            patterns=["{exhibit}.png", "{exhibit}.csv"],
            caption="../report/exhibit.rst",
            category="{name}",
        ),
    log:
        "results/logs/{name}/report.log",
    wildcard_constraints:
        name=any_of(STUDIES),
    resources:
        mem_mb=memory,
    params:
        function="asymlasso.report.studies:run",
        settings=lambda w: {"about": told.about(conf, w.name)},
        files=files,
    shell:
        f"{CALL} && cp -R results/report/{{wildcards.name}} {{output.gallery}}"


use rule report_study as report_dataset with:
    input:
        fits=built("results/scores/{name}/fits.parquet"),
        data=stage_tables("data"),
        tuning=stage_tables("tuning"),
        final=stage_tables("final", "own"),
        recipe=recipe("report_dataset"),
    wildcard_constraints:
        name=any_of(DATASETS),
    params:
        function="asymlasso.report.datasets:run",
        settings=lambda w: told.scores(conf, w.name) | {"about": told.about(conf, w.name)},
        files=files,


# Any table or figure by its name, as a target or as the input of another rule.
rule exhibit:
    input:
        "results/report/{name}.json",
    output:
        update("results/report/{name,[^/]+}/{file,[^/]+}"),
    log:
        "results/logs/{name}/{file}.log",
    localrule: True
    shell:
        "test -f {output:q} && touch {output:q} || {{ echo asymlasso: error: there is no {output:q},"
        " only $(ls results/report/{wildcards.name:q}) | tee {log:q}; false; }}"


rule report_page:
    input:
        records=expand("results/report/{name}.json", name=STUDIES + DATASETS),
        verdicts=[ancient("results/verdicts.csv"), "results/claims.json"] * bool(STUDIES),
        recipe=recipe("report_page"),
    output:
        page=report("results/report.html", caption="../report/page.rst", category="All results"),
        record="results/report.json",
    log:
        "results/logs/report.log",
    localrule: True
    params:
        function="asymlasso.report.page:run",
        settings=lambda w: {
            "sections": [f"results/report/{name}" for name in STUDIES + DATASETS],
            "seed": conf.seed,
            "templates": TEMPLATES,
        },
        files=files,
    shell:
        CALL


# Run times differ between runs, so no record holds the hash of these files.
rule report_times:
    input:
        seconds=expand("results/scores/{name}/times.parquet", name=STUDIES + DATASETS),
        records=expand("results/scores/{name}/scores.json", name=STUDIES + DATASETS),
        recipe=recipe("report_times"),
    output:
        times="results/times.html",
        gallery=expand(
            "results/times/{name}.{end}", name=STUDIES + DATASETS, end=["csv", "tex", "png", "pdf"]
        ),
        record="results/times.json",
    log:
        "results/logs/times.log",
    resources:
        mem_mb=memory,
    params:
        function="asymlasso.report.times:run",
        settings=lambda w: {
            "abouts": [told.about(conf, name) for name in STUDIES + DATASETS],
            "templates": TEMPLATES,
        },
        files=files,
    shell:
        CALL


rule claims:
    input:
        fits=built(*(f"results/scores/{name}/fits.parquet" for name in STUDIES)),
        coefficients=built(*(f"results/scores/{name}/coefficients.parquet" for name in STUDIES)),
        recipe=recipe("claims"),
    output:
        page="results/claims.md",
        verdicts="results/verdicts.csv",
        record="results/claims.json",
    log:
        "results/logs/claims.log",
    resources:
        mem_mb=memory,
    params:
        function="asymlasso.report.claims:run",
        settings=lambda w: {
            "studies": [told.about(conf, name) for name in STUDIES],
            "seed": conf.seed,
            "templates": TEMPLATES,
        },
        files=files,
    shell:
        CALL
