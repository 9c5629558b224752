"""Sets aside what is not the model's answer to our question: its thinking, and questions that it made up."""

import re
from collections.abc import Callable
from itertools import islice

_THINKING = re.compile(
    r"[<◁](?P<slash>/?)(?:\w{1,8}:)?(?:think|thinking|thoughts?|scratchpad)[>▷]|\[(?P<square_slash>/?)(?-i:THINK)\]"
    r"|<\|(?:(?P<end>end)|begin)_of_thought\|>|<\|channel\|>(?:analysis|(?P<final>final))(?:<\|message\|>)?",
    re.IGNORECASE,
)
_END_OF_TURN = re.compile(
    r"</s>|<\|(?:im_end|endoftext|eot_id|end_of_text|return|end|user)\|>|<end_of_turn>|\[INST\]|\nuser\n"
)
_QUESTION = re.compile(
    r"(?:^[*#> ]{0,8}|(?<=[.!)] )(?=Q:))"
    r"(?:(?P<turn>Q ?\d{0,3}|User|Human|(?<=# )Instruction)"
    r"|(?:(?:Next|New|Another) )?(?:[Qq]uestion|QUESTION|Problem)(?: #?\d{1,3})?)"
    r"\*{0,2}:\*{0,2}\s{0,8}",
    re.MULTILINE,
)
_END_OF_QUESTION = re.compile(r"\n[*\s]{0,8}(?:A:|Answer|Assistant)|\n\n")
_MOST_ECHOES = 4
_OPENING = 25  # The questions of one task mostly share this many first characters.
_HIDING_SIGNS = ("<", "THINK]", "INST]", "◁", "Q", "question", "Problem", "User", "\nuser", "Human", "# In", "Options:")


def may_hide_text(reply: str, question: str) -> bool:
    """A quick test that is true of every reply from which something here would be removed."""
    return any(map(reply.__contains__, _HIDING_SIGNS)) or f"\n{question[:_OPENING]}" in reply


def without_thinking(reply: str) -> str:
    """Remove thinking blocks. One with no closing tag runs to the end, and one with no opening tag from the start."""
    kept: list[str] = []
    start: int | None = 0
    for tag in _THINKING.finditer(reply):
        if any(tag.groups()):
            kept = kept if start is None else []
            start = tag.end()
        elif start is not None:
            kept.append(reply[start : tag.start()])
            start = None
    return "\n".join(kept if start is None else [*kept, reply[start:]])


def without_run_on(text: str, question: str, has_answer: Callable[[str], bool]) -> str:
    """The text up to the end of the model's turn, or up to the first question that is not ours."""
    text = _without_unheaded_question(_END_OF_TURN.split(text, maxsplit=1)[0], question, has_answer)
    for count, heading in enumerate(islice(_QUESTION.finditer(text), _MOST_ECHOES + 1)):
        asked = _END_OF_QUESTION.split(text[heading.end() : heading.end() + 2000], maxsplit=1)[0]
        is_ours = _repeats(asked, question) if heading["turn"] else _rephrases(asked, question)
        if count == _MOST_ECHOES or not is_ours or has_answer(text[: heading.start()]):
            return text[: heading.start()]
    return text


def _without_unheaded_question(text: str, question: str, has_answer: Callable[[str], bool]) -> str:
    """A base model may go on to a question with no heading, which opens as ours does, or has options."""
    starts = [text.find(f"\n{question[:_OPENING]}")] if len(question) > _OPENING else []
    if (options := text.find("\nOptions:\n")) > 0:
        starts.append(text.rfind("\n", 0, options))
    for start in sorted(start for start in starts if start > 0):
        asked = _END_OF_QUESTION.split(text[start + 1 : start + 2000], maxsplit=1)[0]
        if not _repeats(asked, question) and has_answer(text[:start]):
            return text[:start]
    return text


def without_echo(text: str, question: str) -> str:
    """The text without a copy of the question, or the three-shot prompts' "A:", at its start."""
    before, copy, after = text.partition(question) if len(question) > 10 else (text, "", "")
    is_echo = copy and re.fullmatch(r"\W{0,8}(?:Q|Question)?\W{0,8}", before)
    return re.sub(r"\A\s*A: (?=\S)", "", after if is_echo else text)


def _repeats(asked: str, question: str) -> bool:
    """Whether `asked` has our first line and our options. Many questions differ only in their options."""
    first, *rest = asked.split("\n")
    ours = "".join(question.lower().split())
    lines = [first, *(line for line in rest if line.startswith("("))]
    return all("".join(line.lower().split()) in ours for line in lines)


def _rephrases(asked: str, question: str) -> bool:
    words = re.findall(r"\w+", asked.split("\n")[0].lower())
    ours = set(re.findall(r"\w+", question.lower()))
    return sum(word in ours for word in words) >= 0.6 * len(words)
