"""Sets aside what is not the model's answer to our question: its thinking, and questions that it made up."""

import re
from collections.abc import Callable
from itertools import islice

from bbh_robust.core.tasks import AnswerKind, Task

_THINKING = re.compile(
    r"[<◁](?P<slash>/?)(?:\w{1,8}:)?(?i:think|thinking|thoughts?|scratchpad)[>▷]|\[(?P<square_slash>/?)THINK\]"
    r"|<\|(?:(?P<end>end)|begin)_of_thought\|>"
    # gpt-oss, with its special tokens and without them.
    r"|<\|channel\|>(?:analysis|(?P<final>final))(?:<\|message\|>)?"
    r"|\A\s*(?:assistant)?analysis(?= ?[^a-z\s:])|(?P<bare_final>assistantfinal)"
    r"|<\|channel>thought|(?P<gemma_end><channel\|>)"
)
_END_OF_TURN = re.compile(
    r"</s>|<\|(?:im_end|endoftext|eot_id|end_of_text|return|end|user)\|>|<end_of_turn>|<turn\|>|\[INST\]|\nuser\n"
)
_NEW_QUESTION = re.compile(
    r"(?:^[*#> ]{0,8}|(?<=[.!)] )(?=Q:))(?:(?P<turn>Q|User|Human|(?<=# )Instruction)"
    r"|(?:(?:Next|New|Another) )?(?:Q|[Qq]uestion|QUESTION|Problem)(?: ?#?\d{1,3})?)\*{0,2}:\*{0,2}\s{0,8}"
    r"|^(?=.+\nOptions:\n)",
    re.MULTILINE,
)
_HIDING_SIGNS = (
    *("<", "THINK]", "INST]", "◁", "analysis", "assistantfinal"),
    *("Q", "question", "Problem", "User", "\nuser", "Human", "# In", "Options:"),
)


def may_hide_text(reply: str) -> bool:
    """A quick test that is true of every reply from which something here would be removed."""
    return any(map(reply.__contains__, _HIDING_SIGNS))


def without_thinking(reply: str) -> str:
    """Remove thinking blocks. One with no closing tag runs to the end, and one with no opening tag from the start."""
    kept: list[str] = []
    start: int | None = 0
    for tag in _THINKING.finditer(reply) if may_hide_text(reply) else ():
        if any(tag.groups()):
            kept = kept if start is None else []
            start = tag.end()
        elif start is not None:
            kept.append(reply[start : tag.start()])
            start = None
    return "\n".join(kept if start is None else [*kept, reply[start:]])


def sole_thought(reply: str) -> str:
    """The thinking of a reply that is one closed block of it."""
    reply = reply.strip()
    return reply[7:-8].strip() if reply.startswith("<think>") and reply.endswith("</think>") else ""


def own_turn(text: str, question: str, has_answered: Callable[[str], bool]) -> tuple[str, bool]:
    """The text from after any copy of our question up to the next question, and whether the model ran on."""
    text, *rest = _END_OF_TURN.split(text, maxsplit=1)
    before, copy, after = text.partition(question) if len(question) > 10 else (text, "", "")
    if copy and re.fullmatch(r"\W{0,8}(?:Q|Question)?\W{0,8}", before):
        text = after
    text = re.sub(r"\A\s*A: (?=\S)", "", text)
    for heading in islice(_NEW_QUESTION.finditer(text), 20) if may_hide_text(text) else ():
        asked = re.split(r"\n[*\s]{0,8}(?:A:|Answer)|\n\n", text[heading.end() : heading.end() + 2000], maxsplit=1)[0]
        options = [line for line in asked.split("\n")[1:] if line.startswith(("(", "- "))]
        if not heading[0] and _are_ours(options, question):
            continue
        is_anothers_turn = heading["turn"] and not _are_ours([asked.partition("\n")[0], *options], question)
        if is_anothers_turn or has_answered(text[: heading.start()]):
            return text[: heading.start()], True
    return text, bool(rest)


def _are_ours(lines: list[str], question: str) -> bool:
    """Whether the lines are from our question, in whatever order or spelling of it the model copied them."""
    ours = set(re.findall(r"\w+", question.lower()))
    by_line = (re.findall(r"\w\w+", line.lower()) for line in lines)
    return all(sum(word in ours for word in words) >= 0.7 * len(words) for words in by_line)


def finished_part(text: str, task: Task) -> str:
    """Drop a final answer that the token limit may have shortened, such as 123 to 12, or a list to its first words."""
    if not task.is_open or task.kind is AnswerKind.NUMBER:
        return text if task.kind is AnswerKind.CHOICE else re.sub(r"(?<![^ \n])\S*(?:[\w,/-]|\d\.)\Z", "", text)
    if text.endswith(".") or (text.endswith("}") and "\\boxed" in text):
        return text
    is_column = task.kind is AnswerKind.WORDS and re.search(r"\n(?:\d+. |- )?\S+\n.*\Z", text[-200:])
    return text[: text.rfind("\n\n" if is_column else "\n") + 1]
