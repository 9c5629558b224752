"""Reads a config file."""

from pathlib import Path
from typing import Any

import yaml

from bbh_robust.core.errors import UsageError
from bbh_robust.core.textfiles import read_text
from bbh_robust.settings.fields import spelled
from bbh_robust.settings.model import EXAMPLE_MODEL

_MOST_CHARACTERS = 200_000
_MOST_VALUES = 20_000  # Counted with aliases expanded, since a few lines can stand for billions.
_DEEPEST = 20


class _Loader(yaml.SafeLoader):
    """Reads values as a user means them. Plain YAML takes 010 for 8, 1:30 for 90, and an API version for a date."""


def _decimal(loader: _Loader, node: yaml.Node) -> int | str:
    return int(node.value) if node.value.lstrip("+-").replace("_", "").isdecimal() else str(node.value)


_Loader.add_constructor("tag:yaml.org,2002:int", _decimal)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)


def read_mapping(path: Path) -> dict[Any, Any]:
    text = read_text(path)
    if len(text) > _MOST_CHARACTERS:
        raise UsageError(f"{path} is over {_MOST_CHARACTERS:,} characters. Is it the config file?")
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        if root is None:
            raise UsageError(f"{path} holds no settings. Is it the config file?")
        _check_shape(root, path)
        values = loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = " Indent with spaces, not tabs." if "\\t" in str(error.problem) else ""
        raise UsageError(f"{path}{line}: not valid YAML: {error.problem}.{hint}") from None
    except RecursionError:
        raise UsageError(f"{path} is nested over {_DEEPEST} levels deep. Is it the config file?") from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, TypeError):
        raise UsageError(f"{path} is not valid YAML: it holds a control character or a malformed value.") from None
    if not isinstance(values, dict):
        raise UsageError(f"{path} must hold settings, one a line, such as 'model: {EXAMPLE_MODEL}'.")
    return values


def _check_shape(root: yaml.Node, path: Path) -> None:
    pending = [(root, 1)]
    for _ in range(_MOST_VALUES):
        if not pending:
            return
        node, depth = pending.pop()
        if depth > _DEEPEST:
            raise RecursionError
        if isinstance(node, yaml.SequenceNode):
            pending += [(item, depth + 1) for item in node.value]
        elif isinstance(node, yaml.MappingNode):
            pending += [(part, depth + 1) for pair in node.value for part in pair]
            _refuse_repeated_keys(node, path)
    raise UsageError(f"{path} holds over {_MOST_VALUES:,} values. Is it the config file?")


def _refuse_repeated_keys(mapping: yaml.MappingNode, path: Path) -> None:
    seen = set()
    for key, _ in mapping.value:
        name = spelled(key.value) if isinstance(key, yaml.ScalarNode) else id(key)
        if name in seen:
            raise UsageError(f"{path}, line {key.start_mark.line + 1}: '{name}' is set twice. Keep one, or use a list.")
        seen.add(name)
