"""Turns what a user asks for by name into test types."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from bbh_robust.core.errors import UsageError, unknown
from bbh_robust.core.plugins import find_plugin, plugin_names
from bbh_robust.core.records import ORIGINAL, REPEAT
from bbh_robust.core.textfiles import read_text
from bbh_robust.suite.prompt_changes import PROMPT_CHANGES, PromptChange
from perturbations import CATALOGUE, Perturbation, with_lexicon
from perturbations.catalogue import REFUSED

DEFAULT_PERTURBATIONS = ("add_typo", "dyslexia_word_swap", "add_abbreviation", "add_ocr_typo")

Member = Perturbation | PromptChange
_BUILT_IN: dict[str, Member] = {**CATALOGUE, **PROMPT_CHANGES}
_BY_ALIAS = {alias: member for member in _BUILT_IN.values() for alias in (member.name, *member.aliases)}
_GROUPS = {
    **{
        family: [member.name for member in _BUILT_IN.values() if member.family == family]
        for family in (member.family for member in _BUILT_IN.values())
    },
    "all": list(_BUILT_IN),
    "none": [],
}
_GROUPS["prompt_sensitivity"] = _GROUPS["prompt"]
_SEE = "bbh-robust list perturbations"


@dataclass(frozen=True)
class TestType:
    """One column of a report: a perturbation, several applied together, or with no members the control."""

    __test__ = False  # Its name would have pytest collect it.

    name: str
    perturbations: tuple[Perturbation, ...] = ()
    prompt_changes: tuple[PromptChange, ...] = ()

    @property
    def rated(self) -> bool:
        return any(member.rated for members in (self.perturbations, self.prompt_changes) for member in members)


class Description(NamedTuple):
    name: str
    family: str
    aliases: tuple[str, ...]
    description: str


def describe_perturbations() -> list[Description]:
    return [
        *(Description(member.name, member.family, member.aliases, member.description) for member in _BUILT_IN.values()),
        Description(REPEAT, "control", (), "The question as written, asked again: the model's own noise."),
        *(Description(name, "custom", (), "From an installed plug-in.") for name in plugin_names("perturbations")),
    ]


def resolve_perturbations(
    names: Sequence[str | Perturbation | Callable[..., Any]], lexicons: Mapping[str, Path] | None = None
) -> tuple[TestType, ...]:
    """The test types that names, families and functions ask for, each once. `lexicons` adds to built-in ones."""
    extended = dict(_extend(name, path) for name, path in (lexicons or {}).items())
    test_types: dict[str, TestType] = {}
    requested: dict[str, object] = {}
    for request in _expand(names):
        if request == REPEAT:
            test_type = TestType(REPEAT)
        elif isinstance(request, str):
            members = [_find(name) for name in _split_combination(request)]
            test_type = _combine([extended.get(member.name, member) for member in members])
        else:
            test_type = _combine([_custom(request)])
        is_custom = any(member.family == "custom" for member in test_type.perturbations)
        if requested.setdefault(test_type.name, request) != request and is_custom:
            raise UsageError(f"two different perturbations are named '{test_type.name}'. Give each its own name.")
        test_types.setdefault(test_type.name, test_type)
    return tuple(test_types.values())


def _expand(requests: Sequence[Any]) -> Iterator[Any]:
    for request in requests:
        if not isinstance(request, str):
            yield request
            continue
        for name in filter(None, map(str.strip, request.split(","))):
            yield from _GROUPS.get(name.replace("-", "_"), [name])


def _split_combination(request: str) -> list[str]:
    path, is_file, _ = request.rpartition(".py:")
    if is_file and "+" in path and Path(f"{path}.py").is_file():
        return [request]  # The plus sign is part of a plug-in's path.
    return [name.strip() for name in request.split("+")]


def _find(name: str) -> Member:
    if name in _BY_ALIAS:
        return _BY_ALIAS[name]
    if name in REFUSED:
        raise UsageError(f"{REFUSED[name]} See: {_SEE}")
    if name in _GROUPS or name == REPEAT:
        raise UsageError(f"'{name}' cannot be combined with '+'. Join single perturbations, as in add_typo+uppercase.")
    plugin = find_plugin("perturbations", name)
    if plugin is None:
        raise unknown("perturbation", name, [*_BY_ALIAS, *_GROUPS, REPEAT, *plugin_names("perturbations")], _SEE)
    return _custom(plugin, name.rpartition(":")[2])


def _custom(plugin: Any, name: str | None = None) -> Perturbation:
    if isinstance(plugin, Perturbation):
        perturbation = replace(plugin, name=name or plugin.name)
    elif callable(plugin):
        perturbation = Perturbation.from_function(plugin, name)
    else:
        raise UsageError(f"{name or plugin!r} is not a perturbation. Give a function of a word and a generator.")
    taken = perturbation.name in (*_BY_ALIAS, *_GROUPS, ORIGINAL, REPEAT)
    if taken and perturbation.family == "custom":
        raise UsageError(f"'{perturbation.name}' is the name of a built-in test type. Rename your perturbation.")
    return perturbation


def _combine(members: Sequence[Member]) -> TestType:
    names = [member.name for member in members]
    name = "+".join(names)
    perturbations = tuple(member for member in members if isinstance(member, Perturbation))
    if len(set(names)) < len(names):
        raise UsageError(f"{name} names a perturbation twice. For more edits, raise --rate.")
    if sum(1 for perturbation in perturbations if perturbation.restyle) > 1:
        raise UsageError(f"{name} asks for two letter cases at once. Separate them with a comma.")
    return TestType(name, perturbations, tuple(member for member in members if isinstance(member, PromptChange)))


def _extend(name: str, path: Path) -> tuple[str, Member]:
    member = _BY_ALIAS.get(name)
    if not isinstance(member, Perturbation):
        raise unknown("perturbation with a lexicon named", name, CATALOGUE, _SEE)
    try:
        return member.name, with_lexicon(member, read_text(path))
    except ValueError as error:
        raise UsageError(f"cannot use the lexicon {path}: {error}.") from None
