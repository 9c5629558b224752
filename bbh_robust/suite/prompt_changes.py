"""The prompt family: the question's words stay, and how it is put changes."""

from bbh_robust.core.records import FRAMING_CHOICES, Variant
from bbh_robust.core.tasks import AnswerKind
from bbh_robust.suite.changes import Change, Changed, Setting
from bbh_robust.suite.options import relabel_options, shuffle_options
from perturbations import CATALOGUE, apply_edits
from perturbations.engine import DEFAULT_RATE, draw_edits
from perturbations.randomness import other_order


def _randomize_options(variant: Variant, setting: Setting) -> Changed | None:
    shuffled = shuffle_options(variant, setting.task, setting.rng)
    return Changed(shuffled) if shuffled else None


def _change_option_labels(variant: Variant, setting: Setting) -> Changed | None:
    relabelled = relabel_options(variant, setting.task, setting.rng)
    return Changed(relabelled) if relabelled else None


def _reword_instruction(variant: Variant, setting: Setting) -> Changed | None:
    if setting.task.kind is AnswerKind.REPLY:  # Its prompts have no instruction.
        return None
    framing = variant.framing._replace(wording=setting.rng.randrange(1, FRAMING_CHOICES))
    return Changed(variant._replace(framing=framing))


def _change_separators(variant: Variant, setting: Setting) -> Changed | None:
    if setting.task.kind is AnswerKind.REPLY:
        return None
    framing = variant.framing._replace(separators=setting.rng.randrange(1, FRAMING_CHOICES))
    return Changed(variant._replace(framing=framing))


def _shuffle_demonstrations(variant: Variant, setting: Setting) -> Changed | None:
    if len(setting.demonstrations) < 2:
        return None
    framing = variant.framing._replace(demonstration_order=other_order(len(setting.demonstrations), setting.rng))
    return Changed(variant._replace(framing=framing))


def _add_typo_to_demonstrations(variant: Variant, setting: Setting) -> Changed | None:
    inputs, words, edited_words = [], 0, 0
    for passage in setting.demonstrations:
        key = (setting.rng.randrange(1 << 48),)
        edits, edited = draw_edits(passage, [CATALOGUE["add_typo"]], variant.rate or DEFAULT_RATE, key)
        inputs.append(apply_edits(passage.text, edits))
        words += passage.marking.word_count
        edited_words += edited
    framing = variant.framing._replace(demonstration_inputs=tuple(inputs))
    return Changed(variant._replace(framing=framing), words, edited_words) if edited_words else None


PROMPT_CHANGES = {
    change.name: change
    for change in (
        Change("randomize_options", _randomize_options, "The options in another order; the target follows."),
        Change("change_option_labels", _change_option_labels, "Labels such as A. or [A] instead of (A)."),
        Change("reword_instruction", _reword_instruction, "The same instruction in other words."),
        Change("change_separators", _change_separators, "Other markers around questions and answers."),
        Change("shuffle_demonstrations", _shuffle_demonstrations, "The worked examples in another order."),
        Change(
            "add_typo_to_demonstrations",
            _add_typo_to_demonstrations,
            "Typos in the worked examples' questions instead.",
            rated=True,
        ),
    )
}
