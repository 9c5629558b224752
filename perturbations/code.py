"""Finds code in a text, with or without backticks. Where it is unsure how far code runs, it takes more."""

import re
from collections.abc import Iterator

from perturbations.edits import Span

_NAME = r"[A-Za-z_][\w.]{0,80}+"
_REST = r"(?:[^\n.?]|[.?](?!\s|\Z))*+"  # Of the sentence, or of the line.
_NO_ARTICLE = r"(?!(?:the|an?|this|that|these|those|each|your|among|below|above|here|one|all|any|which|what)\s)"
_COLUMN = rf"(?:\*|{_NAME}(?:\*|\([^()\n]{{0,80}}+\))?)(?: as \w++)?"
_COLUMNS = rf"{_COLUMN}(?:,\s*+{_COLUMN}){{0,50}}+"
_SQL = "|".join((
    rf"(?i:select\s++(?:distinct |top \d++ )?{_NO_ARTICLE}{_COLUMNS}\s++from\s++{_NO_ARTICLE})",
    rf"(?i:insert into {_NAME} ?(?:\(|values|select)|update {_NAME}\s++set {_NAME} ?=|delete from {_NO_ARTICLE}\w)",
    r"(?i:(?:create|alter|drop|truncate) (?:table|view|index) \w++(?: ?[(;]| (?:as|add|drop|on|not|exists)\b|$))",
    rf"(?i:with {_NAME} as ?\()|SELECT\s|[A-Z]++ TABLE |(?:GROUP|ORDER) BY\s",
    rf"WHERE {_NAME} ?(?:[=<>!]|I[SN]\b|LIKE\b)",
))  # fmt: skip
_TOOLS = "git|sudo|docker|kubectl|npm|npx|pip3?|apt-get|conda|chmod|chown|mkdir|grep|awk|sed|ssh|wget|ls|cd|rm|mv|cp"
_SHELL = "|".join((
    rf"(?:{_TOOLS}) (?!(?:is|are|do|does|and|or|in|to|commands?)\b)",
    r"(?:[a-z]++ )?(?:[a-z]|[.~/*])[\w./*]*+(?: --?[A-Za-z]| \| [a-z]{2})",  # Any other, by an option or a pipe.
))  # fmt: skip
_CONDITION = rf"(?:not )?{_NAME}(?: ?(?:[<>]=?|[=!]==?|%) ?| (?:not )?in | is (?:not )?(?=None))\S++"
_PROGRAM = "|".join((
    rf"for \w++(?:, ?\w++)* in (?:{_NAME}[:(]|[\[(])|(?:if|elif|while) (?:{_CONDITION}(?<=:)|(?:not )?{_NAME}:)",
    r"(?:if|for|while|switch) ?\(\w[^()\n]*[;=<>]|lambda(?: \w++(?:, ?\w++)*)?:",
    rf"(?:def|function|fn|func) \w++ ?\(|class [A-Z]\w*+[:(]|from {_NAME} import \w",
    r"import (?:os|sys|re|math|json|random|time|numpy|pandas|collections|itertools|\w++\.\w++|\w++ as \w{1,3})\b",
    rf"(?:const|var|let|int|float|double|char|bool|auto) \w{{2,}}+ ?=|{_NAME} ?[-+*/]?= ?[^\n;=]{{1,80}}+; ?\w",
))  # fmt: skip
_OPERAND = rf"(?:{_NAME}|\d[\d.]*+)"

# Code that starts in a known way and runs to the end of its sentence.
_STATEMENT = re.compile(rf"(?<![\w./*-])(?:{_SQL}|{_SHELL}|{_PROGRAM}){_REST}")
# Code that shows where it ends.
_EXPRESSION = re.compile(
    r"```[\s\S]*?(?:```|\Z)|`[^`\n]+`"
    rf"|\b{_NAME}(?:\((?!s\))(?:[^()\n]|\([^()\n]{{0,200}}+\)){{0,200}}+\)|\[[^\[\]\n]{{0,200}}+\])(?:\.\w++)?"
    rf"|\b{_NAME} ?(?:[-+*/%:!<>=]?==?|=>|->|&&|\|\||\*\*|::) ?{_OPERAND}?(?: ?[-+*/%] ?{_OPERAND}){{0,50}}+"
    r"|\[[^\[\]\n]{0,200}? for \w[^\[\]\n]{0,200}+\]|\{[^{}\n:;]{0,200}+[:;][^{}\n]{0,200}+\}"
)
_CODE_LINE = re.compile(
    r"(?: {4}|\t).+|.*[;{}]$|(?:def|class|import|from \S+ import|function|#include|#!\S*|\$|>>>) .+"
    rf"|\s*(?:{_NAME}(?:, ?{_NAME})*(?:\[.*\])? ?(?:[-+*/%:]?=|<-) ?\S.*(?<![.?])$|{_NAME}\(.*\)$"
    r"|(?:for|while|if|elif|else|try|except|with|finally)\b.*:$|(?:FROM|RUN|COPY|WHERE|JOIN) )"
    r"|  +[\w-]+:(?: .*)?$"
)
_READS_AS_PROSE = re.compile(
    r"\W{0,3}[A-Z](?:[a-z']*+,? (?:.*[.?:]\W?|[a-z][\w ,'-]*+)|[a-z]++[.?:])\s*$"  # It opens like a sentence,
    r"|[\w ,'-]++[.?]\s*$"  # or ends like one,
    r"|\(?[A-Za-z][).] |\s*$"  # or is an option, or blank.
)
_LINE = re.compile(r"[^\r\n]+")
_GAP = re.compile(r"\n[ \t\r]*\n")


def find_code(text: str) -> list[Span]:
    statements = [match.span() for match in _STATEMENT.finditer(text)]
    expressions = [match.span() for match in _EXPRESSION.finditer(text)]
    return [*statements, *expressions, *_blocks(text, {end for _, end in statements})]


def without_code(text: str) -> str:
    characters = list(text)
    for start, end in find_code(text):
        characters[start:end] = " " * (end - start)
    return "".join(characters)


def _blocks(text: str, statement_ends: set[int]) -> Iterator[Span]:
    """In a paragraph with a line of code, every line is code unless it reads as a sentence or as an option."""
    starts = [0, *(gap.end() for gap in _GAP.finditer(text))]
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        lines = list(_LINE.finditer(text, start, end))
        certain = {line.start() for line in lines if _CODE_LINE.match(line[0])}
        if certain or (len(lines) > 1 and any(line.end() in statement_ends for line in lines)):
            yield from (line.span() for line in lines if line.start() in certain or not _READS_AS_PROSE.match(line[0]))
