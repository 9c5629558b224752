"""Buries a question in generated notes on a landscape, in which there are no people, numbers, colours or directions."""

import re
from functools import cache

from bbh_robust.core.records import Variant
from bbh_robust.suite.changes import Changed, Setting, with_insertions
from perturbations import Edit
from perturbations.edits import LinkedKind
from perturbations.randomness import Dice, seeded

_PADDING_WORDS = 3000
_WORDS_BEFORE = (750, 1125, 1500, 1875, 2250)
_TEXTS = 16  # Cases share their notes, which saves a run the time and memory of writing thousands.

_COUNTS_ITS_OWN_TEXT = re.compile(
    r"(?i)\b(?:how many|number of|count the|last|longest|shortest) (?:words?|letters?|characters?|lines?|sentences?)\b"
    r"|\bhow (?:many times|often) does [^.?\n]{1,60} (?:appear|occur)"
)

# Without these lines a question's end could not be told from the notes, and the answer might change.
_OPENING = "Somewhere in these notes there is a question. The notes have nothing to do with it."
_QUESTION_BEGINS = "Here is the question."
_QUESTION_ENDS = "That was the question. The notes go on."
_CLOSING = "Those are all the notes. Now answer the question that was among them."

# Model-written. Changing any text here makes users pay again for replies that they have stored.
_SENTENCES = (
    "The {old} {structure} stands {near} the {place}, where {plant} grows {thickly}.",
    "In {weather}, the {place} smells of {smell} and {smell}.",
    "A {path} winds from the {structure} towards the {place}.",
    "Over the seasons, {plant} has crept across the {material} of the {structure}.",
    "The {structure} was built of {material}, and has been patched with {material}.",
    "Little is known about the {old} {structure} that lies {near} the {place}.",
    "When {weather} sets in, the {path} becomes {ground} and hard to follow.",
    "The ground {near} the {structure} is {ground}, and {plant} does well there.",
    "Faded maps show a {path} {near} the {place}, though {plant} has since hidden it.",
    "The sound of {sound} carries across the {place}, especially in {weather}.",
    "Traces of {material} can still be found {near} the {old} {structure}.",
    "Further along, the {path} dips into the {place} and the air turns {air}.",
    "It is {air} inside the {structure}, with a faint scent of {smell}.",
    "Apart from {sound}, hardly anything disturbs the {place}.",
    "Both {plant} and {plant} spread {thickly} along the edge of the {place}.",
    "Long spells of {weather} have worn the {material} smooth.",
)
_WORDS = {
    slot: words.split(", ")
    for slot, words in {
        "old": "weathered, crumbling, abandoned, ancient, sturdy, narrow, roofless, lonely, modest, restored",
        "structure": "mill, granary, footbridge, kiln, boathouse, watchtower, barn, weir, forge, cottage, quay, well",
        "near": "beside, beyond, near, just past, a little way from, within sight of",
        "place": "marsh, meadow, estuary, valley, heath, quarry, moor, ravine, pasture, lagoon, hillside, woodland",
        "plant": "bracken, moss, heather, gorse, lichen, sedge, clover, bindweed, thistle, hawthorn",
        "thickly": "thickly, freely, in patches, sparsely, in tangles, slowly",
        "weather": "damp weather, drizzle, frost, thick fog, dry weather, sleet, a thaw, stormy weather",
        "smell": "peat, woodsmoke, wet earth, resin, hay, brine, tar, fallen leaves",
        "path": "cart track, footpath, towpath, sunken lane, gravel road, causeway, bridleway",
        "material": "limestone, timber, slate, flint, brickwork, granite, thatch, sandstone",
        "ground": "soft, stony, boggy, uneven, slippery, sandy, rutted",
        "sound": "running water, the wind, distant thunder, creaking timber, rustling reeds, dripping rain",
        "air": "cool, still, musty, mild, damp, chilly",
    }.items()
}


def counts_its_own_text(question: str) -> bool:
    """Such a question could be taken to count any text that we put around it."""
    return _COUNTS_ITS_OWN_TEXT.search(question) is not None


def bury_in_context(variant: Variant, setting: Setting) -> Changed | None:
    if counts_its_own_text(variant.case.input):
        return None
    before, after = _surroundings(setting.rng.randrange(_TEXTS), setting.rng.choice(_WORDS_BEFORE))
    end, kind = len(variant.case.input), LinkedKind.PADDING.value
    return Changed(with_insertions(variant, [Edit(0, 0, before, kind)], [Edit(end, end, after, kind)]))


@cache
def _surroundings(number: int, words_before: int) -> tuple[str, str]:
    dice = seeded("notes", number, words_before)
    before, after = _notes(words_before, dice), _notes(_PADDING_WORDS - words_before, dice)
    return f"{_OPENING}\n\n{before}\n\n{_QUESTION_BEGINS}\n\n", f"\n\n{_QUESTION_ENDS}\n\n{after}\n\n{_CLOSING}"


def _notes(words: int, dice: Dice) -> str:
    """Whole paragraphs, of at least so many words in all."""
    paragraphs = []
    while words > 0:
        paragraphs.append(" ".join(_sentence(template, dice) for template in dice.deal(_SENTENCES, dice.between(4, 7))))
        words -= len(paragraphs[-1].split())
    return "\n\n".join(paragraphs)


def _sentence(template: str, dice: Dice) -> str:
    used: list[str] = []

    def fill(slot: re.Match[str]) -> str:
        used.append(dice.choice([word for word in _WORDS[slot[1]] if word not in used]))
        return used[-1]

    return re.sub(r"\{(\w+)\}", fill, template)
