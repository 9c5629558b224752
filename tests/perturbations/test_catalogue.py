import re

import pytest

from perturbations import CATALOGUE, Protection, perturb, with_lexicon
from perturbations.lexicon import FromLexicon, parse_lexicon
from perturbations.wording import in_words
from perturbations.words import WORD, dictionary, is_offensive, sections

INVENTED = Protection(invented_people=True)
WITH_LEXICON = [name for name, perturbation in CATALOGUE.items() if isinstance(perturbation.propose, FromLexicon)]


def results(text, name, **options):
    return {perturb(text, name, rate=1, seed=seed, **options).text for seed in range(60)}


def test_typos_are_of_four_kinds():
    kinds = {edit.kind for edit in perturb("garden " * 60, "typo", rate=1).edits}
    assert kinds == {"neighbouring key", "swapped letters", "dropped letter", "doubled letter"}


@pytest.mark.parametrize("name", ["add_typo", "add_ocr_typo", "add_misspelling"])
def test_a_slip_never_spells_another_word_or_an_offensive_one(name):
    text = "cat bat form shot count duck lift now then pass ship " * 80
    slips = {edit.replacement for edit in perturb(text, name, rate=1).edits}
    assert len(slips) > 10
    assert [slip for slip in slips if slip in dictionary() or is_offensive(slip)] == []


def test_a_scanner_merges_and_splits_glyphs_and_knows_nlpaugs_table():
    assert {"tumip", "turnlp", "tuknip"} <= results("turnip", "ocr")
    assert "clamp" not in results("damp", "ocr")
    assert {"cloor", "darnp"} <= results("door", "ocr") | results("damp", "ocr")


@pytest.mark.parametrize(("name", "least"), [("dyslexia_word_swap", 300), ("add_abbreviation", 400)])
def test_lexicon_sizes(name, least):
    assert len(CATALOGUE[name].propose.lexicon) >= least


@pytest.mark.parametrize("name", WITH_LEXICON)
def test_lexicons_are_inoffensive_and_every_entry_changes_something(name):
    for word, entries in CATALOGUE[name].propose.lexicon.items():
        for replacement, kind in entries:
            assert replacement != word
            assert kind
            assert not any(map(is_offensive, WORD.findall(replacement.lower()))), replacement


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("abbreviation", "People", "Ppl"),
        ("abbreviation", "send it as soon as possible", "send it asap"),
        ("dyslexia", "The weather", "Teh whether"),
        ("add_speech_to_text_typo", "it could have rained", "it could of rained"),
        ("add_slangs", "a movie", "a flick"),
        ("add_contraction", "It is wet, and we do not go", "It's wet, and we don't go"),
        ("american_to_british", "the color of the theater", "the colour of the theatre"),
        ("british_to_american", "the colour of the theatre", "the color of the theater"),
        ("adjective_synonym_swap", "a big hall", "a large hall"),
        ("number_to_word", "Take 3 steps and then 121.", "Take three steps and then one hundred twenty-one."),
        ("uppercase", "Ask a cat, not Odile", "ASK A CAT, NOT ODILE"),
        ("uppercase", "move x by 5 mm", "MOVE x BY 5 mm"),
        ("lowercase", "Ask Odile about the US and pH", "ask odile about the US and pH"),
        ("lowercase", "Did Bill pay the bill", "did Bill pay the bill"),
        ("lowercase", "A beats B. Why?", "A beats B. why?"),
        ("titlecase", "it's a well-kept lawn", "It's A Well-kept Lawn"),
        ("add_punctuation", "Stop, please?", "Stop,, please??"),
        ("strip_punctuation", "It rains. Is it wet?\nSay so.", "It rains. Is it wet\nSay so"),
        ("strip_all_punctuation", "First, Ann left. Then, it rained.", "First Ann left Then it rained"),
        ("add_new_lines", "mind the gap", "mind\nthe\ngap"),
        ("add_tabs", "mind the gap", "mind\tthe\tgap"),
        ("add_homoglyphs", "bat", "b\u0430t"),
    ],
)
def test_what_each_does(name, text, expected):
    assert expected in results(text, name)


def test_a_replacement_in_capitals_stays_in_capitals():
    assert perturb("GOVERNMENT", "abbreviation", level="none").text == "GOVT"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("dyslexia", "meat, meet"),
        ("add_contraction", "say what it is."),
        ("add_contraction", "a cat is not only fur"),
        ("adjective_synonym_swap", "the big box holds the big key"),
        ("adjective_synonym_swap", "the big box and the large box"),
        ("adjective_synonym_swap", "an easy walk"),
        ("number_to_word", "on June 5 we saw Apollo 13 again"),
        ("number_to_word", "in 1984 at 5 pm it cost $5 or 2.5 or 007 coins"),
        ("number_to_word", "what is 3 + 4 here"),
        ("number_to_word", "take 20 one-cent coins"),
        ("number_to_word", "add the digits of 25 together"),
        ("swap_entities", "Did Mary reign before Elizabeth?"),
        ("strip_all_punctuation", "buy cheese, cake, 2.5, 3, 5!"),
        ("strip_all_punctuation", "No, the sailors, who swam"),
        ("strip_all_punctuation", "Ann lies. Ben says so"),
        ("add_tabs", "tree name\tleaf shape"),
        ("add_new_lines", "- a list item here"),
        ("uppercase", "Which words here begin with a capital letter?"),
        ("add_context", "What is the first word of this question?"),
    ],
)
def test_not_applicable_where_the_meaning_could_change(name, text):
    assert results(text, name) == {text}


def test_numbers_in_words_keep_their_value():
    assert len({in_words(number) for number in range(1000)}) == 1000
    assert [in_words(number) for number in (0, 13, 40, 99, 700)] == [
        "zero", "thirteen", "forty", "ninety-nine", "seven hundred",
    ]  # fmt: skip


def test_people_are_renamed_consistently_and_keep_their_gender():
    names = {gender: " ".join(lines).split() for gender, lines in sections("first_names.txt").items()}
    text = "Alice gave Bob her hat on Christmas Eve. Who has Alice's hat?\nOptions:\n(A) Bob\n(B) Alice"
    pattern = r"(\w+) gave (\w+) her hat on Christmas Eve. Who has \1's hat\?\nOptions:\n\(A\) \2\n\(B\) \1"
    for new in results(text, "swap_entities", protection=INVENTED):
        she, he = re.fullmatch(pattern, new).groups()
        assert she in set(names["female"]) - {"Alice"}
        assert he in set(names["male"]) - {"Bob"}


@pytest.mark.parametrize(
    "text", ["Jane read Jane Eyre", "Jane waved. JANE!", "Zorba says that she lies", "Jane is in «Jane»"]
)
def test_a_person_who_cannot_be_renamed_everywhere_is_renamed_nowhere(text):
    assert results(text, "swap_entities", protection=Protection(("«.*»",), invented_people=True)) == {text}


def test_every_added_sentence_can_be_used_and_none_shares_a_subject_with_the_question():
    def added(text):
        return {perturb(text, "add_context", seed=seed).text.removesuffix(f" {text}") for seed in range(300)}

    sentences = set(sections("context.txt")["sentences"])
    assert added("Why?") == sentences
    assert sentences - added("Why a kiln?") == {"Pottery is fired in a kiln."}


@pytest.mark.parametrize("name", ["adjective_antonym_swap", "randomize_age"])
def test_perturbations_that_change_the_answer_say_so(name):
    with pytest.raises(ValueError, match="changes the right answer"):
        perturb("text", name)


def test_a_users_entries_join_the_lexicon_and_stay_protected():
    extended = with_lexicon(CATALOGUE["add_abbreviation"], "# Ours\nblood pressure: bp\ngovernment: gov\nzinc: zero")
    assert perturb("blood pressure zinc people", extended, rate=1).text == ("bp zinc ppl")
    assert perturb("government", extended).text == "gov"
    assert perturb("government", "abbreviation").text == "govt"


@pytest.mark.parametrize("text", ["", "word", "word:", ": x", "a: b,,c", '{"a": "b"}', "same = same", "a = "])
def test_a_malformed_lexicon_is_refused(text):
    with pytest.raises(ValueError, match="word: replacement"):
        parse_lexicon(text)
