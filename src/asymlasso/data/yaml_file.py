"""Reading a config as YAML 1.2. This module stays free of pandas, as the Snakefile imports it."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.constructor import SafeConstructor

from asymlasso.errors import InputError


class _Spelt:
    """A number such as 077 or 2.10, which is spelt as it was typed where a name is wanted."""

    text: str

    def __str__(self) -> str:
        return self.text


class _Int(_Spelt, int):
    pass


class _Float(_Spelt, float):
    pass


class _Constructor(SafeConstructor):
    def construct_number(self, node: Any) -> Any:
        whole = node.tag.endswith("int")
        value = self.construct_yaml_int(node) if whole else self.construct_yaml_float(node)
        if str(value) == node.value:
            return value
        spelt = _Int(value) if whole else _Float(value)
        spelt.text = node.value
        return spelt


_Constructor.add_constructor("tag:yaml.org,2002:int", _Constructor.construct_number)
_Constructor.add_constructor("tag:yaml.org,2002:float", _Constructor.construct_number)
_Constructor.add_constructor("tag:yaml.org,2002:timestamp", _Constructor.construct_yaml_str)


def read_yaml(path: str | Path) -> dict[str, Any]:
    """The file's keys. A repeated key is an error, and NO, 12:30 and 2024-01-31 are text."""
    reader = YAML(typ="safe", pure=True)
    reader.Constructor = _Constructor
    try:
        keys = reader.load(Path(path).read_bytes())
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = str(getattr(error, "problem", None) or error).split(" with value ")[0]
        where = f", line {mark.line + 1}" if mark else ""
        raise InputError(f"{path}{where}: cannot read YAML: {' '.join(cause.split())}") from None
    if not isinstance(keys, dict | None):
        raise InputError(f"{path} should hold keys such as `datasets`")
    return keys or {}
