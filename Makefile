PYTHON ?= python3
# The environment's programs come first, so that rules find them without activation.
RUN := PATH="$(CURDIR)/.venv/bin:$$PATH"

.PHONY: all test lint claims defaults lock

all: .venv/installed
	@$(RUN) snakemake --cores all --rerun-incomplete --quiet reason

test: .venv/installed
	$(RUN) python -c 'from asymlasso.solver import compile_kernels; compile_kernels()'
	$(RUN) pytest --numprocesses auto --dist loadgroup

lint: .venv/installed
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) snakefmt --check Snakefile workflow examples
	@# Jobs run in Snakemake's own environment, so the advice to give each rule another is left out.
	! $(RUN) snakemake --lint 2>&1 | grep -E '^ +\* |Error|asymlasso: error' | grep -v 'conda environment'

claims: .venv/installed
	$(RUN) snakemake claims --cores all --configfile workflow/configs/claims.yaml --directory .claims
	cp .claims/results/claims.md docs/claims.md

defaults: .venv/installed
	$(RUN) snakemake --cores all --configfile workflow/configs/defaults.yaml --directory .defaults
	$(RUN) python benchmarks/defaults_tables.py .defaults

lock:
	$(RUN) uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock

.venv/installed: requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --constraint requirements.lock uv
	.venv/bin/uv pip install --python .venv --compile-bytecode --requirements requirements.lock --editable .
	touch $@
