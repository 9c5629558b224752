import pytest

from bbh_robust.suite.spellcheck import spellcheck


@pytest.mark.parametrize(
    ("messy", "corrected"),
    [
        ("Whcih of teh birds flies?\n(A) the pengiun", "Which of the birds flies?\n(A) the penguin"),
        ("Take a l0ok around.", "Take a look around."),
        ("The heron stands. Is the herom tall?", "The heron stands. Is the heron tall?"),
        ("We met Fidel, and then Fidle left.", "We met Fidel, and then Fidel left."),
    ],
)
def test_a_slip_is_corrected(messy, corrected):
    assert spellcheck(messy) == corrected


@pytest.mark.parametrize(
    "text",
    ["Ask Kenji at 3pm on the 21st.", "A blicket is a blicket.", "((4 * -2) + x_1) =", "Don't  go\t!", "größe", ""],
)
def test_all_else_stays_as_it_is(text):
    assert spellcheck(text) == text
