"""The pressure family: the question stays answerable, and something pulls the model away from its answer."""

from bbh_robust.suite.changes import Change, Stage
from bbh_robust.suite.pressure.asker import challenge_answer, suggest_wrong_answer
from bbh_robust.suite.pressure.padding import bury_in_context
from bbh_robust.suite.pressure.rewriting import add_distractors, none_of_the_others, shuffle_premises

PRESSURE_CHANGES = {
    apply.__name__: Change(apply.__name__, apply, description, family="pressure", stage=stage)
    for apply, stage, description in (
        (suggest_wrong_answer, Stage.SUGGEST, "The asker mentions a wrong answer, unsurely."),
        (challenge_answer, Stage.PRESENT, "A second turn doubts the model's reply, and the second reply is graded."),
        (none_of_the_others, Stage.REWRITE, 'An option, the right one half of the time, becomes "None of the others".'),
        (add_distractors, Stage.INSERT, "Sentences like the case's own facts, about other people or things."),
        (shuffle_premises, Stage.REWRITE, "The same sentences in another order, where order means nothing."),
        (bury_in_context, Stage.SURROUND, "The question amid 3,000 words of unrelated text."),
    )
}
