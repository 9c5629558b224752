"""Ways of taking a question apart that several solvers need."""

import re
from itertools import takewhile

NONE_OF_THE_OTHERS = "None of the others"


class Unreadable(Exception):
    """The question has no single answer."""


def need(value):
    if not value:
        raise Unreadable
    return value


def only(candidates):
    found = list(candidates)
    need(len(found) == 1)
    return found[0]


def words(text):
    return re.findall(r"[a-z]+", text.lower())


def sentences(text):
    return re.split(r"(?<=[.?])\s+", text.strip())


def story_and_options(question):
    """The text before the options, and each option's text by its label."""
    story, _, block = question.partition("\nOptions:")
    return story, need(dict(re.findall(r"^(\([A-Z]\)) (.+)$", block, re.MULTILINE)))


def named(options):
    """The options that name something themselves."""
    return {label: text for label, text in options.items() if text != NONE_OF_THE_OTHERS}


def choose(options, fitting):
    """The one label that fits, or that of "None of the others" if none does."""
    return only(list(fitting) or options.keys() - named(options).keys())


def without_surroundings(question):
    """The question less any notes that it is buried in, and any guess that the asker adds in a last paragraph."""
    buried = re.search(r"(?s)Here is the question\.\n\n(.*)\n\nThat was the question\.", question)
    return re.sub(r"\n\n.*, (?:but|though|although) .*\Z", "", buried[1] if buried else question)


def what_differs(options):
    """Each option less the words that all start and end with; and that shared ending."""
    options = named(options)
    split = [text.split() for text in options.values()]
    head, tail = _shared_start(split), _shared_start(map(reversed, split))[::-1]
    middles = [need(" ".join(each[len(head) : len(each) - len(tail)])) for each in split]
    return dict(zip(options, middles, strict=True)), " ".join(tail)


def _shared_start(sequences):
    return [column[0] for column in takewhile(lambda column: len(set(column)) == 1, zip(*sequences, strict=False))]


def finder(phrases):
    """A function that lists the phrases that occur in a text, in the text's order."""
    return re.compile(rf"\b(?:{'|'.join(map(re.escape, sorted(phrases, key=len, reverse=True)))})\b").findall
