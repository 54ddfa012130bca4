"""YAML as people mean it: 1e-2 is a number, `no` is a word, and a repeated key is a mistake."""

import re
from pathlib import Path
from typing import Any

import yaml

from qenc_cli.config.base import Place
from qenc_cli.errors import InputError

MAX_BYTES = 1_000_000
MAX_VALUES = 200_000
_MAX_DEPTH = 30
_TAG = "tag:yaml.org,2002:"


class _Loader(yaml.SafeLoader):
    pass


_Loader.yaml_implicit_resolvers = {
    first: [(tag, form) for tag, form in resolvers if tag in (f"{_TAG}null", f"{_TAG}merge")]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}
for _kind, _form in {
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9_]*)",
    "float": r"[-+]?((\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE][-+]?\d+)",
}.items():
    _Loader.add_implicit_resolver(
        _TAG + _kind, re.compile(f"^({_form})$"), list("tTfF-+.0123456789")
    )


def _survey(node: yaml.Node, place: Place, lines: dict[Place, int], source: str) -> None:
    """Note each value's line. Aliases are followed, so this also meets the size they unfold to."""
    lines.setdefault(place, node.start_mark.line + 1)
    if len(lines) > MAX_VALUES or len(place) > _MAX_DEPTH:
        raise InputError(
            f"{source}: a config must have at most {MAX_VALUES:,} values, {_MAX_DEPTH} levels "
            "deep, but this one unfolds to more. Check its aliases."
        )
    if isinstance(node, yaml.SequenceNode):
        for index, item in enumerate(node.value):
            _survey(item, (*place, index), lines, source)
    elif isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            inner = (*place, key.value if isinstance(key, yaml.ScalarNode) else id(key))
            line = key.start_mark.line + 1
            if inner in lines:
                raise InputError(
                    f"{source}, line {line}: the key `{key.value}` was already given on line "
                    f"{lines[inner]}. Keep one of the two."
                )
            lines[inner] = line
            _survey(value, inner, lines, source)


def parse(text: str | bytes, source: str) -> tuple[Any, dict[Place, int]]:
    """The document, and the line of each place in it."""
    lines: dict[Place, int] = {}
    try:
        loader = _Loader(text)
        if (root := loader.get_single_node()) is None:
            return None, lines
        _survey(root, (), lines, source)
        return loader.construct_document(root), lines
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        cure = "Indent with spaces." if "'\\t'" in str(error.problem) else "Check the YAML there."
        raise InputError(f"{source}{line}: {error.problem}. {cure}") from None
    except yaml.reader.ReaderError as error:
        raise InputError(
            f"{source}: a config must be UTF-8 text, but is not at byte {error.position}. "
            "Save it as UTF-8."
        ) from None
    except RecursionError:
        raise InputError(f"{source}: a config must be at most {_MAX_DEPTH} levels deep.") from None


def read(path: Path) -> tuple[Any, dict[Place, int]]:
    if (size := path.stat().st_size) > MAX_BYTES:
        raise InputError(f"{path}: a config must be at most {MAX_BYTES:,} bytes, but is {size:,}.")
    return parse(path.read_bytes(), str(path))


def dump(document: Any) -> str:
    return yaml.safe_dump(
        document, sort_keys=False, default_flow_style=None, allow_unicode=True, width=100
    )
