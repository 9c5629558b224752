"""Solvers for the tasks of difficulty 0. They know no list of things: those come from the question and its options."""

import re

from tests.solvers.reading import finder, need, only, sentences, story_and_options, words
from tests.solvers.stories import CAPITALISED

VISITS = ("first", "then", "finally")
POSITIONS = ("first", "second", "last")
PLACES = ("left", "middle", "right")


def _read(question):
    """The sentences that tell the story, the one that asks, and the label of each option's last word."""
    story, options = story_and_options(question)
    *told, asked = sentences(story)
    labels = {text.split()[-1]: label for label, text in options.items()}
    need(len(labels) == len(options))
    return told, asked, labels


def _option_in(sentence, labels):
    return labels[only(finder(labels)(sentence))]


def _sentence_with(word, told):
    return only(sentence for sentence in told if word in words(sentence))


def _facts(told, labels):
    """The sentences that name an option."""
    return [sentence for sentence in told if finder(labels)(sentence)]


def object_colours(question):
    told, asked, labels = _read(question)
    need("colour" in words(asked))
    return _option_in(_sentence_with(words(asked)[-1], _facts(told, labels)), labels)


def moved_objects(question):
    told, asked, labels = _read(question)
    thing = need(re.fullmatch(r"Where .* (\w+) now\?", asked))[1]
    return _option_in(_sentence_with(thing, [each for each in told if "carries" in words(each)]), labels)


def held_objects(question):
    told, asked, labels = _read(question)
    thing = need(re.fullmatch(r"Where .* (\w+)\?", asked))[1]
    holder = need(CAPITALISED.match(_sentence_with(thing, [each for each in told if "holding" in words(each)])))[0]
    return _option_in(_sentence_with(holder.lower(), _facts(told, labels)), labels)


def order_of_visits(question):
    told, asked, labels = _read(question)
    person = CAPITALISED.findall(asked)[-1:]
    own = [each for each in _facts(told, labels) if set(person) & set(CAPITALISED.findall(each))]
    order = [_option_in(_sentence_with(when, own), labels) for when in VISITS]
    return only(label for position, label in zip(POSITIONS, order, strict=True) if position in words(asked))


def places_in_a_row(question):
    told, asked, labels = _read(question)
    thing_at = {place: _option_in(_sentence_with(place, _facts(told, labels)), labels) for place in PLACES}
    return thing_at[only(word for word in words(asked) if word in PLACES)]


def table_lookup(question):
    story, options = story_and_options(question)
    _, *lines, asked = story.splitlines()
    header, *rows = (line.split(", ") for line in lines)
    need(header[0] == "name" and all(len(row) == len(header) for row in rows))
    row = only(row for row in rows if row[0].lower() in words(asked))
    cell = only(cell for column, cell in zip(header, row, strict=True) if column in words(asked))
    return only(label for label, text in options.items() if text == cell)


SOLVERS = {
    solver.__name__: solver
    for solver in (held_objects, moved_objects, object_colours, order_of_visits, places_in_a_row, table_lookup)
}
