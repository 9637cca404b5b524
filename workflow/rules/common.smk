# Connects Snakemake to the plan (src/asymlasso/stages/plan.py), which knows every job's recipe.
import atexit
import os
import re
import sys
import time
from pathlib import Path

from asymlasso.errors import InputError
from asymlasso.stages.config import Config
from asymlasso.stages.plan import DATASET_TABLES, KERNELS, MANIFEST, STUDY_TABLES, Plan
from asymlasso.stages.report_plan import PAGE

try:
    plan = Plan(Config.create(config), home=Path(workflow.basedir))
except InputError as error:
    sys.exit(f"asymlasso: error: {error}")

# Jobs use Snakemake's own Python, whether or not its environment was activated.
os.environ.update(PATH=os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]))
# Snakemake records this with each job. A study laid out by `asymlasso init` has no such file.
ENVIRONMENT = next(map(str, Path(workflow.basedir).glob("environment.yml")), None)
RUN = "python3 -P -m asymlasso.stages {threads} <<< {params.recipe:q} 2>&1 | tee {log:q}"

# Whether a job reruns is decided by its record, not by dates or by Snakemake's own metadata.
# This file is how Snakemake is told: it is always new, and ancient() for jobs that are up to date.
CHANGED = Path(".snakemake/settings-code-or-data-changed")
if workflow.is_main_process:
    CHANGED.parent.mkdir(exist_ok=True)
    CHANGED.write_text(str(time.time_ns()))


onstart:
    # With its rate limit on, Snakemake 9.27 polls once more a second for every finished job, and
    # soon takes a whole core. No option turns the limit off, and local jobs need none.
    if workflow.local_exec:
        workflow.scheduler.job_rate_limiter = None


def needs(record):
    """The input of the rule that writes `record`, which may hold wildcards."""

    def inputs(wildcards):
        job = plan.jobs[record.format(**wildcards)]
        # Never only ancient files of a needed job: Snakemake would not pass its rerun on.
        files = [*job.sources, *(path for need in job.needs for path in need.outputs)]
        return [
            *map(ancient, files),
            *(need.record for need in job.needs),
            ancient(str(CHANGED)) if job.up_to_date() else str(CHANGED),
        ]

    return inputs


def recipe(wildcards, output):
    return plan.jobs[output.record].recipe()


def memory(wildcards, input, attempt):
    """MB for the libraries, and for the largest input once decompressed and copied."""
    largest = max(os.path.getsize(path) for path in input if os.path.exists(path))
    return attempt * (2000 + round(12e-6 * largest))


def any_of(names):
    """A wildcard constraint. It matches nothing if there are no names."""
    return "|".join(map(re.escape, names)) or "(?!)"


def last_words(text):
    """Print at exit, so that it comes after Snakemake's own last lines."""
    atexit.register(print, text, file=sys.stderr)


def say_where_to_look():
    # After a run up to some target, the page may be an older run's.
    place = PAGE if plan.jobs[MANIFEST].up_to_date() else "results"
    last_words(f"Done. Look at {Path(place).resolve()}")


def repeat_errors():
    """The cause of each failure of this run, which has scrolled away by now."""
    for log in Path("results/logs").rglob("*.log"):
        if log.stat().st_mtime >= CHANGED.stat().st_mtime:
            for line in re.findall("^asymlasso: error: .*", log.read_text(), re.MULTILINE):
                last_words(line)
