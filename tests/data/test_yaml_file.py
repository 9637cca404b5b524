"""A config's values arrive as they were typed."""

import pytest

from asymlasso.data.spec import Dataset
from asymlasso.data.yaml_file import read_yaml
from asymlasso.errors import InputError
from asymlasso.settings import Settings


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "config.yaml").write_text(text, encoding="utf-8")
        return read_yaml(tmp_path / "config.yaml")

    return read


def test_names_and_codes_stay_as_typed(read):
    text = "{file: a.csv, response: NO, missing: [077, -999.90], test: 0.20, levels: {010: "
    dataset = Dataset(**read(text + "[2.1, 2.10, 1e3, 12:30, 2024-01-31, off, None, true]}}"))
    assert (dataset.response, dataset.missing, dataset.test) == ("NO", ("077", "-999.90"), 0.2)
    assert dataset.levels == {
        "010": ("2.1", "2.10", "1e3", "12:30", "2024-01-31", "off", "None", "true")
    }


def test_numbers_and_switches_are_still_values(read):
    keys = read("{tol: 1e-7, max_iter: 0100, refit: no, fused: yes}")
    assert keys["tol"] == 1e-7
    assert Settings(**keys) == Settings(tol=1e-7, max_iter=100, refit=False, fused=True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("seed: 1\ntaus: [0.5]\nseed: 2\n", 'line 3: .* duplicate key "seed"$'),
        ("a: [1, 2\nb: 3\n", "line 2"),
        ("- a\n", "should hold keys"),
        ("a: !!python/name:os.getcwd\n", "line 1"),
    ],
)
def test_bad_config_names_the_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)
