"""Renames the people in a question, the same way throughout."""

from collections import defaultdict
from collections.abc import Iterator
from random import Random

from perturbations.edits import Edit, LinkedKind
from perturbations.marking import Marking
from perturbations.passage import Passage
from perturbations.protection import Reason
from perturbations.randomness import in_random_order
from perturbations.words import OPENERS, parts, sections

_NAMES = {gender: " ".join(lines).split() for gender, lines in sections("first_names.txt").items()}
_GENDER = {name: gender for gender, names in _NAMES.items() for name in names}
FIRST_NAMES = frozenset(_GENDER)
_WHAT_PEOPLE_DO = frozenset({"says", "said", "tells", "told", "lies", "claims", "thinks", "saw", "woke"})
_GENDERED = frozenset({"he", "him", "his", "himself", "she", "her", "hers", "herself"})


def rename_people(passage: Passage, rng: Random) -> Iterator[Edit]:
    """Each person is renamed everywhere or nowhere, keeps their gender, and gets a name that nobody else has."""
    if not passage.protection.invented_people:
        return
    marking, kind = passage.marking, LinkedKind.NEW_NAME.value
    present = {part for word in marking.vocabulary for part in parts(word)}
    has_pronouns = not present.isdisjoint(_GENDERED)
    unused = {
        gender: (name for name in in_random_order(names, rng) if name.lower() not in present)
        for gender, names in _NAMES.items()
    }
    for name, places in _mentions(marking).items():
        if name in _GENDER:
            gender = _GENDER[name]
        elif not has_pronouns and name.lower() not in OPENERS and any(_acts(marking, i) for i in places):
            gender = rng.choice(list(_NAMES))
        else:
            continue
        if all(_stands_alone(passage, name, i) for i in places) and (new := next(unused[gender], None)):
            edits = [Edit(marking.starts[i], marking.starts[i] + len(name), new, kind) for i in places]
            if all(map(passage.allows, edits)):
                yield from edits


def _mentions(marking: Marking) -> dict[str, list[int]]:
    """Where each capitalised word stands, as itself, in capitals or inside another word."""
    places = defaultdict(list)
    for i, word in enumerate(marking.words):
        for part in parts(word):
            if len(part) > 1 and part[0].isupper():
                places[part.capitalize()].append(i)
    return places


def _acts(marking: Marking, i: int) -> bool:
    return marking.gaps[i + 1] == " " and not _WHAT_PEOPLE_DO.isdisjoint(marking.words[i + 1 : i + 2])


def _stands_alone(passage: Passage, name: str, i: int) -> bool:
    """Not part of a longer name, such as "Christmas Eve" or "Jane Eyre"."""
    marking = passage.marking
    for neighbour, gap in ((i - 1, marking.gaps[i]), (i + 1, marking.gaps[i + 1])):
        if gap == " " and 0 <= neighbour < len(marking.words):
            capitalised = marking.words[neighbour][0].isupper()
            if capitalised and passage.reasons(marking.starts[neighbour]) & Reason.NAME:
                return False
    return marking.words[i] in (name, f"{name}'s", f"{name}’s")
