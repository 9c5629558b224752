"""Reply -> answer -> verdict."""

from bbh_robust.grading.attempt import Attempt, Metric
from bbh_robust.grading.extraction import extract_answer
from bbh_robust.grading.grader import Grader
from bbh_robust.grading.metrics import METRICS
from bbh_robust.grading.voting import majority, variant_key
