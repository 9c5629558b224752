"""The levels of release 0.1.0 make its questions still, so that stored replies and baselines keep their worth."""

from hashlib import sha256

import pytest

import bbh_robust

RELEASED = "core,wording,surface,prompt"


def digest(**options):
    variants = bbh_robust.perturb(perturb=RELEASED, **options).variants
    shown = [(v.case.task, v.case.index, v.perturbation, v.input, v.target, v.framing[:4]) for v in variants]
    return sha256(repr(shown).encode()).hexdigest()[:16]


@pytest.mark.parametrize(
    ("dataset", "options", "made_by_the_release"),
    [
        ("bbh", {"limit": 162, "protect": "strict", "rate": [0.1, 0.6], "prompt": "direct"}, "76835139fab638dd"),
        ("bbh", {"limit": 54, "protect": "payload", "rate": 0.5}, "e0fa73f649a9d07b"),
        ("bbh", {"limit": 54, "protect": "none"}, "e41de961b3814f95"),
        ("bbeh", {"limit": 23, "protect": "strict"}, "408ee1ee530cb2da"),
        ("fresh", {"limit": 60, "protect": "strict", "seed": 7, "variants": 2}, "e2fb06e3f9a99baa"),
    ],
)
def test_a_released_level_makes_the_same_questions(request, dataset, options, made_by_the_release):
    data = None if dataset == "fresh" else request.getfixturevalue("reference_data") / dataset
    assert digest(dataset=dataset, data=data, **options) == made_by_the_release
