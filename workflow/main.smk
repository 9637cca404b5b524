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


# A target for each stage: `snakemake --cores 2 weights` stops after compute_weights.
for target, pattern, sources in (
    ("data", "stages/{}/data", SOURCES),
    ("pilots", "stages/{}/pilot", SOURCES),
    ("weights", "stages/{}/weights", SOURCES),
    ("tuning", "stages/{}/tuning", SOURCES),
    ("fits", "stages/{}/final", SOURCES),
    ("scores", "scores/{}/scores", STUDIES + DATASETS),
):

    rule:
        name:
            target
        input:
            [f"results/{pattern.format(source)}.json" for source in sources],


onsuccess:
    # After a run up to some target, the page may be an older run's.
    place = "results/report.html" if written_now(Path(MANIFEST)) else "results"
    last_words(f"Done. Look at {Path(place).resolve()}")


onerror:
    # The cause of each failure of this run, which has scrolled away by now.
    for path in filter(written_now, Path("results/logs").rglob("*.log")):
        for line in re.findall("^asymlasso: error: .*", path.read_text(), re.MULTILINE):
            last_words(line)
