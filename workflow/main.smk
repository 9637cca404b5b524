# The workflow that every study includes. docs/pipeline.md is the guide.
from snakemake.utils import min_version

min_version("9.27")


include: "rules/common.smk"
include: "rules/stages.smk"
include: "rules/own.smk"
include: "rules/report.smk"


rule record_run:
    input:
        pages=PAGES,
        recipe=recipe("record_run"),
    output:
        table="results/config.json",
        record=MANIFEST,
    log:
        "results/logs/manifest.log",
    localrule: True
    params:
        function="asymlasso.study.records:record_config",
        settings=lambda w: dict(config=conf.results_keys(), files=FILES, overrides=OVERRIDES),
        files=files,
    shell:
        CALL


# `snakemake --cores 2 weights` stops after compute_weights. Each target names all its files, as
# Snakemake would not rebuild a deleted one that only lies on the way.
TARGETS = {
    "data": outputs_of(rules.simulate_data, source=SOURCES),
    "pilots": outputs_of(rules.fit_pilot, source=SOURCES),
    "weights": outputs_of(rules.compute_weights, source=SOURCES),
    "tuning": outputs_of(rules.select_lambda, source=SOURCES),
    "fits": [outputs_of(rules.fit_final, source=SOURCES), own_fits],
    "scores": outputs_of(rules.score_study, name=STUDIES)
    + outputs_of(rules.score_dataset, name=DATASETS),
}
TARGETS["everything"] = [
    *TARGETS.values(),
    expand("results/report/{name}.json", name=STUDIES + DATASETS),
    [rules.report_page.output, rules.report_times.output, rules.claims.output if STUDIES else []],
    rules.record_run.output,
]
for name, paths in TARGETS.items():

    rule:
        name:
            name
        input:
            paths,


onstart:
    if workflow.dag_settings.forceall or workflow.dag_settings.forcerun:
        os.environ.update(ASYMLASSO_REFIT="1")  # a forced job keeps none of its rows


onsuccess:
    # After a run up to some target, the page may be an older run's.
    place = "results/report.html" if written_now(Path(MANIFEST)) else "results"
    last_words(f"Done. Look at {Path(place).resolve()}")


onerror:
    # The cause of each failure of this run, which has scrolled away by now.
    for path in filter(written_now, Path("results/logs").rglob("*.log")):
        for line in re.findall("^asymlasso: error: .*", path.read_text(), re.MULTILINE):
            last_words(line)
