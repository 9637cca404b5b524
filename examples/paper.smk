# A score, a figure and a manuscript for the study of study.yaml. `snakemake paper` builds them.


rule worst_error:
    input:
        "results/scores/mine/estimates.parquet",
    output:
        "paper/worst_error.csv",
    run:
        import pandas as pd

        fits = pd.read_parquet(input[0])
        fits["worst_error"] = [
            abs(coef - beta).max() for coef, beta in zip(fits.coef, fits.beta)
        ]
        fits.groupby(["strength", "method"]).worst_error.mean().unstack().to_csv(output[0])


rule worst_error_figure:
    input:
        "paper/worst_error.csv",
    output:
        "paper/worst_error.pdf",
    run:
        import pandas as pd
        from matplotlib.figure import Figure

        axes = Figure(figsize=(4, 3), layout="constrained").subplots()
        pd.read_csv(input[0], index_col=0).plot(ax=axes, marker="o", ylabel="largest error")
        axes.figure.savefig(output[0])


rule paper:
    input:
        "results/report/mine/selection.tex",
        "results/report/mine/exact.pdf",
        "paper/worst_error.pdf",
        text="examples/paper.tex",
    output:
        "paper/paper.pdf",
    shell:
        "pdflatex -interaction=batchmode -halt-on-error -output-directory=paper {input.text}"
