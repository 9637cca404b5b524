"""The pipeline: its config, the functions that its rules call, and the audit."""

from pathlib import Path

PACKAGE = Path(__file__).parents[1]
# A wheel carries these files in template/ (see pyproject.toml); a checkout has them at its top.
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parents[1]
WORKFLOW = TEMPLATE / "workflow/main.smk"  # what a study's Snakefile includes
