"""Solver for object_counting, with its own knowledge of what belongs to which kind."""

import re

from tests.solvers.reading import need, only, sentences, words

COUNTS = {"a": 1, "an": 1, "two": 2, "three": 3, "four": 4, "five": 5}
MEMBERS = {
    "animals": "bear cat chicken cow dog donkey duck fish frog goat horse mice mouse pig rabbit sheep snail snake",
    "birds": "eagle flamingo heron magpie ostrich owl parrot peacock pelican pigeon puffin sparrow swan vulture "
    "woodpecker",
    "clothing": "bathrobe blouse coat dress jacket kilt kimono parka poncho raincoat shirt skirt sock sweater vest",
    "flowers": "bluebell buttercup carnation daffodil dahlia daisy lily marigold pansy peony poppy rose sunflower "
    "tulip",
    "fruits": "apple banana blackberry cherry grape mango nectarine orange peach pear plum raspberry strawberry",
    "furnishings": "bed car chair couch desk fridge lamp microwave oven stove table toaster",
    "insects": "ant beetle bumblebee butterfly cicada cockroach dragonfly earwig flea grasshopper hornet moth termite "
    "wasp",
    "instruments": "accordion cello clarinet drum flute guitar harp piano trombone trumpet violin",
    "tools": "axe chisel clamp crowbar drill hacksaw hammer pitchfork rake sander screwdriver shovel trowel wrench",
    "vegetables": "broccoli cabbage carrot cauliflower celery garlic leek lettuce onion potato turnip yam",
}
SOMEONE_ELSE = re.compile(r"[A-Z][a-z]+ (?:has|drew) ")
EVERYTHING = ("objects", "things")
KIND_OF = {
    form: kind
    for kind, members in MEMBERS.items()
    for noun in members.split()
    for form in (noun, f"{noun}s", f"{noun}es", f"{noun[:-1]}ies")
}


def object_counting(question):
    *story, asked = (each for each in sentences(question) if not SOMEONE_ELSE.match(each))
    kind = only(word for word in words(asked) if word in MEMBERS or word in EVERYTHING)
    total, count = 0, None
    for word in words(only(story)):
        if word in COUNTS:
            count = COUNTS[word]
        elif word in KIND_OF:
            total += need(count) * (kind in (KIND_OF[word], *EVERYTHING))
            count = None
    return str(total)
