# What people read: a folder of tables and figures for each study and data set, and two pages.
from asymlasso.stages.report_plan import CLAIMS, PAGE, add_report

add_report(plan)


report: "../report/workflow.rst"


rule report_section:
    input:
        needs("results/report/{section}.json"),
    output:
        report(
            directory("results/report/{section}"),
            patterns=["{exhibit}.png", "{exhibit}.csv"],
            caption="../report/exhibit.rst",
            category="{section}",
        ),
        record="results/report/{section}.json",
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
