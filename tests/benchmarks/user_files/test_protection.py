import pytest

from bbh_robust.suite import build_suite, resolve_perturbations


def with_typos(load, question, target="42", **options):
    dataset = load([{"input": question, "target": target}], "quiz.json", **options)
    return build_suite(dataset, resolve_perturbations(["add_typo"]), rates=[1.0]).variants[-1].input


@pytest.mark.parametrize(
    "kept",
    [
        '"gentle morning rain"',
        "“gentle morning\nrain”",
        "«douce pluie»",
        "'the farmer's gentle rain'",
        "`print total`",
        "\n```\nwhile running:\n```\n",
        "\n    return total\n",
        "\nlet total = price;\n",
        "\nimport random\n",
        "round(price, digits)",
        '<table border="1">',
        r"$\alpha width$",
        "\n| fruit | price |\n",
        ": badger, polar bear, otter and stoat.",
        "\n1. soft wood\n2. iron\n",
        "\n- wood\n- iron\n",
        "mammal or a fish?",
        "https://example.org/some/page?view=full&sort=name",
        "www.example.org/?view=full",
    ],
)
def test_quotes_code_lists_and_urls_are_kept_while_the_prose_changes(load, kept):
    changed = with_typos(load, f"Please consider {kept} and explain.")
    assert kept in changed
    assert "consider" not in changed
    assert "explain" not in changed


def test_apostrophes_and_prices_open_nothing(load):
    assert "cheese" not in with_typos(load, "It's $5 for cheese and $6 for the farmers' bread, isn't it?")


def test_a_question_about_a_letter_is_left_alone(load):
    assert with_typos(load, "How often is 'r' found in strawberry?") == "How often is 'r' found in strawberry?"


def test_an_answer_can_still_be_copied_from_its_question(load):
    assert "walrus" in with_typos(load, "Which swims, the walrus or the camel?", "walrus")


@pytest.mark.parametrize("pattern", [r"gentle \w+ rain", r"(?i)(GENTLE|soft) \w+ rain", r"gen(t)le win\1er rain"])
def test_a_users_pattern_keeps_its_whole_match(load, pattern):
    changed = with_typos(load, "Describe gentle winter rain briefly.", protect_patterns=(pattern,))
    assert "gentle winter rain" in changed
    assert "briefly" not in changed
