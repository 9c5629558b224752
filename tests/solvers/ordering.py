"""Solver for logical_deduction: searches all orders, and insists that exactly one fits the clues."""

import re

from tests.solvers.reading import choose, finder, need, only, sentences, story_and_options, what_differs, words

ORDINALS = ["first", "second", "third", "fourth"]
FRONT = re.compile(r"\b(left(most)?|above|ahead|front|less expensive|cheapest|(old|light|short|slow)(er|est))\b")
BACK = re.compile(
    r"\b(right(most)?|below|behind|back|last|(more|most) expensive|(new|heavi|tall|fast)(er|est))\b",
)


def logical_deduction(question):
    story, options = story_and_options(question.replace("The ", "the "))
    things, claim = what_differs(options)
    roster, *clues = sentences(story.rpartition(":")[2])
    everything = {*things.values(), *(_left_out(roster, things.values()) if len(things) < len(options) else ())}
    mentioned = finder(everything)
    places, pairs = {}, []
    for clue in clues:
        if clue.endswith("?") or ("another" in words(clue) and not mentioned(clue)):
            continue
        subject, *other = need(mentioned(clue))
        if other:
            towards_front = only(side for side in (FRONT, BACK) if side.search(clue)) is FRONT
            pair = (subject, only(other))
            pairs.append(pair if towards_front != ("not" in words(clue)) else pair[::-1])
        else:
            places[subject] = _place(clue, len(everything))
    order = only(_orders((), everything, places, pairs))
    return choose(options, (label for label, thing in things.items() if thing == order[_place(claim, len(order))]))


def _left_out(roster, things):
    """The thing whose option became "None of the others"."""
    listed = re.findall(r"(?:^|, )(?:and )?(?:an? )?([^,.]+?)(?: book)?(?=[,.])", roster)
    return [only(thing for thing in listed if thing not in things)]


def _place(phrase, size):
    """Counted from the front. An ordinal with no end to count from is a rank in a contest."""
    ranks = [ORDINALS.index(word) for word in words(phrase) if word in ORDINALS]
    need(ranks or FRONT.search(phrase) or BACK.search(phrase))
    distance = only(ranks) if ranks else 0
    return size - 1 - distance if BACK.search(phrase) else distance


def _orders(placed, waiting, places, pairs):
    if not waiting:
        yield placed
    here = len(placed)
    for thing in [thing for thing, place in places.items() if place == here] or waiting - places.keys():
        if not any(later == thing and earlier in waiting for earlier, later in pairs):
            yield from _orders((*placed, thing), waiting - {thing}, places, pairs)
