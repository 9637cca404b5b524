# What people read: a folder of tables and figures for each study and data set, and two pages.
from asymlasso.stages.report_plan import CLAIMS, PAGE, SECTIONS, add_report

add_report(plan)


report: "../report/workflow.rst"


rule report_section:
    input:
        needs(SECTIONS + "/{section}.json"),
    output:
        report(
            directory(SECTIONS + "/{section}"),
            patterns=["{exhibit}.png", "{exhibit}.csv"],
            caption="../report/exhibit.rst",
            category="{section}",
        ),
        record=SECTIONS + "/{section}.json",
    log:
        "results/logs/{section}/report.log",
    wildcard_constraints:
        section=any_of(plan.scores),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
    params:
        recipe=recipe,
    message:
        "report_section: {wildcards.section}"
    shell:
        RUN


rule report_page:
    input:
        needs("results/report.json"),
    output:
        report(PAGE, caption="../report/page.rst", category="All results"),
        record="results/report.json",
    log:
        "results/logs/report.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=500,
    params:
        recipe=recipe,
    message:
        "report_page"
    shell:
        RUN


if plan.config.studies:

    rule claims:
        input:
            needs("results/claims.json"),
        output:
            CLAIMS,
            record="results/claims.json",
        log:
            "results/logs/claims.log",
        conda:
            ENVIRONMENT
        threads: 1
        resources:
            mem_mb=memory,
        params:
            recipe=recipe,
        message:
            "claims"
        shell:
            RUN
