# The checked config, and the helpers that the rules share.
import atexit
import json
import os
import re
import sys
import time
from pathlib import Path

import yaml

from asymlasso.errors import InputError
from asymlasso.study import PACKAGE, params as told
from asymlasso.study.code import HOME, code_hash
from asymlasso.study.config import Config, named
from asymlasso.study.records import MANIFEST, digest, file_hash, read_json, read_record, write_json

STARTED = time.time()
CALL = "python3 -P -m asymlasso.study <<< {params.files:q} 2>&1 | tee {log:q}"

# Jobs use Snakemake's own Python, whether or not its environment was activated.
os.environ.update(PATH=os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]))
os.environ[HOME] = os.path.relpath(workflow.basedir)

# The files are read again as YAML 1.2. What `config` has besides comes from --config or Python.
overlays = list(workflow.overwrite_configfiles)
FILES = [*map(os.path.relpath, workflow.configfiles[len(overlays) :] + overlays)]
plain = {k: v for file in FILES for k, v in (yaml.safe_load(Path(file).read_bytes()) or {}).items()}
OVERRIDES = {key: value for key, value in config.items() if plain.get(key, ...) != value}


def data_file(name):
    """In the working directory, else beside the Snakefile, else where it will be downloaded."""
    entry = conf.owner(name)
    for path in (entry.file, os.path.relpath(Path(workflow.basedir, entry.file))):
        if os.path.isfile(path):
            return path
    if not entry.url:
        raise InputError(f"config: {name}.file: there is no file {entry.file!r}")
    return entry.file


try:
    conf = Config.read(FILES, OVERRIDES)
    STUDIES, DATASETS = ([each.name for each in part] for part in (conf.studies, conf.datasets))
    SOURCES = [source for name in STUDIES + DATASETS for source in told.sources(conf, name)]
    # A data file counts by its content, whatever its date.
    CONTENT = {name: file_hash(data_file(name)) or conf.owner(name).sha256 for name in DATASETS}
    told.check_functions(conf)
except InputError as error:
    sys.exit(f"asymlasso: error: {error}")


def any_of(names):
    """A wildcard constraint. It matches nothing if there are no names."""
    return "|".join(map(re.escape, names)) or "(?!)"


wildcard_constraints:
    source=any_of(SOURCES),


def built(*tables):
    """Tables of earlier rules. Their records, which hold their hashes, say when they changed.

    An input must never be only ancient(): while its rule reruns, Snakemake checks no later job.
    """
    records = (re.sub(r"(?<=^results/scores/)([^/]+)/.*", r"\1/scores", each) for each in tables)
    records = dict.fromkeys(each.removesuffix(".parquet") + ".json" for each in records)
    return [*map(ancient, tables), *records]


def recipe(name):
    """An input with the parameters of the rule `name` and the content hash of its code.

    The file is named by its own hash. So a change to either reruns the job, whatever the dates and
    even after .snakemake/ was deleted, and the function reads its settings there.
    """

    def save(wildcards):
        job = getattr(rules, name)
        function, settings = job.params.function, job.params.settings(wildcards)
        own, seed = settings.get("function"), conf.seed if len(wildcards) else None
        content = dict(function=function, settings=settings, seed=seed, code=code_hash(function))
        content |= dict(own_code=own and code_hash(own), home=own and os.environ[HOME])
        path = Path("results/recipes", name, *wildcards, f"{digest(content)[:16]}.json")
        if digest(read_json(path)) != digest(content):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_json(path, content)
        if not os.path.exists(str(job.output.record).format(**wildcards)):
            # After a failure Snakemake puts the last table back, and takes it for current as long
            # as every input has the same bytes.
            with open(path, "a") as file:
                file.write("\n")
        return path.as_posix()

    return save


def files(wildcards, input, output, threads):
    """The rule's named inputs and outputs, which its function gets as arguments."""
    inputs, outputs = (
        {name: [paths] if isinstance(paths, str) else list(paths) for name, paths in each.items()}
        for each in (input, output)
    )
    return json.dumps(dict(inputs=inputs, outputs=outputs, threads=threads))


def stage_files(name, pattern, *stages):
    """For each source of a study or data set, a file of each stage. "own" is each own method."""
    own = [f"own/{m}" for m in conf.owner(name).methods if named(conf.methods, m).own]
    stages = [each for stage in stages for each in (own if stage == "own" else [stage])]
    return expand(pattern, source=told.sources(conf, name), stage=stages)


def stage_tables(*stages):
    return lambda w: built(*stage_files(w.name, "results/stages/{source}/{stage}.parquet", *stages))


def timings(wildcards):
    stages = "pilot", "weights", "tuning", "final", "own"
    return [
        *map(ancient, stage_files(wildcards.name, "results/timings/{source}/{stage}.json", *stages))
    ]


def own_rule(method):
    name = named(conf.methods, method).rule
    if not hasattr(rules, name):
        sys.exit(f"asymlasso: error: config: {method}.rule: there is no rule {name!r}")
    return getattr(rules, name)


def task_files(source, method, pattern=None):
    """For each of a method's tasks, this file. By default, its fit table."""
    pattern, parts = str(pattern or own_rule(method).output[0]), told.tasks(conf, source, method)
    return [pattern.format(task=f"{source}/{part}", method=method) for part in sorted(parts)]


def own_fits(wildcards):
    """Every file of the user's methods."""
    for source in SOURCES:
        for method in (named(conf.methods, name) for name in conf.owner(source).methods):
            if method.own:
                yield from outputs_of(rules.fit_function, source=source, method=method.name)
            if method.rule:
                yield from task_files(source, method.name)


def outputs_of(rule, **values):
    return expand([str(path) for path in rule.output], **values)


def memory(wildcards, input, attempt):
    """MB for the libraries, and for 8 copies of the numbers that a job reads or simulates."""
    if not workflow.non_local_exec:  # counting has a cost, and only a cluster asks
        return 2000
    from asymlasso.study.artifacts import count_values

    if input.get("file"):
        values = told.coded_values(conf.owner(wildcards.source), data_file(wildcards.source))
    elif tables := [path for path in input if path.endswith(".parquet")]:
        values = sum(map(count_values, filter(os.path.exists, tables)))
    else:
        values = told.simulated_values(conf, wildcards.source)
    return attempt * (2000 + round(8 * 8e-6 * values))


def written_now(path):
    return path.exists() and path.stat().st_mtime >= STARTED


def last_words(text):
    """Print at exit, so that it comes after Snakemake's own last lines."""
    atexit.register(print, text, file=sys.stderr)
