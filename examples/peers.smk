# Methods in another language. It runs only for a method such as {name: grpreg, rule: peers}.
rule peers:
    input:
        samples="results/own/{task}/samples.csv",
        script=os.path.relpath(Path(workflow.basedir, "examples/peers.R")),
    output:
        "results/own/{task}/{method,grpreg|grpreg_ebic|conquer}.csv",
    log:
        "results/logs/{task}/{method}.log",
    shell:
        "Rscript {input.script:q} {wildcards.method} {input.samples:q} {output:q} 2>&1 | tee {log:q}"
