"""Solvers for the tasks whose payload is a string of symbols."""

import re

from tests.solvers.reading import Unreadable, need


def _evaluated(expression):
    """Python's own reading. Callers pass nothing but literals, operators and parentheses."""
    try:
        return str(eval(expression.strip(), {"__builtins__": {}}))
    except SyntaxError as error:
        raise Unreadable from error


def boolean_expressions(question):
    *tokens, _is = question.splitlines()[-1].split()
    need(set(tokens) <= {"True", "False", "not", "and", "or", "(", ")"})
    return _evaluated(" ".join(tokens))


def arithmetic(question):
    return _evaluated(need(re.fullmatch(r"([-+*()\d ]+)=", question.splitlines()[-1]))[1])


def dyck_languages(question):
    brackets = question.rpartition(":")[2].replace(" ", "")
    while (shorter := re.sub(r"\(\)|\[]|\{}|<>", "", brackets)) != brackets:
        brackets = shorter
    need(re.fullmatch(r"[(\[{<]+", brackets))
    return " ".join(brackets[::-1].translate(str.maketrans("([{<", ")]}>")))


def word_sorting(question):
    instruction, _, listed = question.rpartition(":")
    need("alphabetical" in instruction)
    return " ".join(sorted(listed.split()))
