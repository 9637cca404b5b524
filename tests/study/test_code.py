"""The hash of a function's code changes with all that it uses, and with nothing else."""

import os

import pytest

from asymlasso.errors import InputError
from asymlasso.study.__main__ import execute
from asymlasso.study.code import code_hash
from asymlasso.study.records import write_json

MINE = '''
import numpy as np
from tools import scale, unused

FLOOR = 1

def helper(x):
    """Clip."""
    from tools import late
    return late(np.maximum(x, FLOOR))

def method(x):
    return scale(helper(x))
'''
TOOLS = "def scale(x): return 2 * x\ndef late(x): return 3 * x\ndef unused(x): return 4 * x\n"


@pytest.mark.parametrize(
    "old, new, changes",
    [
        ("FLOOR = 1", "FLOOR = 2", True),
        ("maximum", "minimum", True),
        ("2 * x", "5 * x", True),
        ("3 * x", "5 * x", True),
        ("FLOOR = 1", "FLOOR = 1\nFLOOR += 1", True),
        ("FLOOR = 1", "FLOOR = 1\nnp.seterr(all='raise')", True),
        ("4 * x", "5 * x", False),
        ("FLOOR = 1", "FLOOR   = (1)  # a comment", False),
        ("Clip.", "Clip from below.", False),
        ("FLOOR = 1", "import os, sys\nFLOOR = 1\nOTHER = 2\ndef other(x): return os.sep", False),
    ],
)
def test_an_edit(old, new, changes, tmp_path, monkeypatch):
    hashes = set()
    for name, edited in (("before", old), ("after", new)):
        (folder := tmp_path / name).mkdir()
        (folder / "mine.py").write_text(MINE.replace(old, edited))
        (folder / "tools.py").write_text(TOOLS.replace(old, edited))
        monkeypatch.chdir(folder)
        hashes.add(code_hash("mine:method"))
    assert (len(hashes) == 2) == changes


def test_a_missing_module_is_named():
    with pytest.raises(InputError, match=r"there is no no/such\.py"):
        code_hash("no.such:method")


def test_a_job_refuses_code_that_was_edited_after_the_run_began(tmp_path):
    recipe = {"function": "asymlasso.study.records:record_config", "settings": {"config": {}}}
    write_json(saved := tmp_path / "recipe.json", recipe | {"code": "other", "own_code": None})
    os.utime(saved, (0, 0))
    with pytest.raises(InputError, match="edited during the run"):
        execute({"recipe": [saved]}, {"record": [tmp_path / "record.json"]}, threads=1)
