"""Solvers for the tasks of difficulty 0. Each finds the answer in the story alone, and only then reads the options."""

import re

from tests.solvers.reading import choose, need, only, sentences, story_and_options, words
from tests.solvers.stories import CAPITALISED

VISITS = ("first", "then", "finally")
POSITIONS = ("first", "second", "last")
PLACES = ("left", "middle", "right")


def _sentence_with(told, *wanted):
    return only(sentence for sentence in told if set(wanted) <= set(words(sentence)))


def _last_word(sentence):
    return need(re.search(r" ([a-z]+)[.?]$", sentence))[1]


def object_colours(story):
    _, *told, asked = sentences(story)
    need(re.search(r"\bcolou?r\b", asked))
    return _last_word(_sentence_with(told, _last_word(asked)))


def moved_objects(story):
    _, *told, asked = sentences(story)
    thing = need(re.fullmatch(r"Where .* (\w+) now\?", asked))[1]
    return _last_word(_sentence_with(told, "carries", thing))


def held_objects(story):
    _, *told, asked = sentences(story)
    need(asked.startswith("Where"))
    holder = need(CAPITALISED.match(_sentence_with(told, "holding", _last_word(asked))))[0]
    return _last_word(_sentence_with([each for each in told if "holding" not in words(each)], holder.lower()))


def order_of_visits(story):
    _, *told, asked = sentences(story)
    person = only(CAPITALISED.findall(asked.partition(" ")[2])).lower()
    visits = [_last_word(_sentence_with(told, when, person)) for when in VISITS]
    return only(place for position, place in zip(POSITIONS, visits, strict=True) if position in words(asked))


def places_in_a_row(story):
    _, *told, asked = sentences(story)
    in_this_row = [each for each in told if "another" not in words(each)]
    thing_at = {place: _sentence_with(in_this_row, place).split()[1] for place in PLACES}
    return thing_at[only(word for word in words(asked) if word in PLACES)]


def table_lookup(story):
    _, *lines, asked = story.splitlines()
    header, *rows = (line.split(", ") for line in lines)
    need(header[0] == "name" and all(len(row) == len(header) for row in rows))
    row = only(row for row in rows if row[0].lower() in words(asked))
    return only(cell for column, cell in zip(header, row, strict=True) if column in words(asked))


def _choosing(answer_in):
    def solver(question):
        story, options = story_and_options(question)
        answer = answer_in(story)
        return choose(options, [label for label, text in options.items() if text.split()[-1] == answer])

    return solver


SOLVERS = {
    task.__name__: _choosing(task)
    for task in (held_objects, moved_objects, object_colours, order_of_visits, places_in_a_row, table_lookup)
}
