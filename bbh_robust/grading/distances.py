"""The `string` and `embedding` metrics: an answer passes if it is near enough to the expected one."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from bbh_robust.core.errors import UsageError, unknown
from bbh_robust.core.records import Failure
from bbh_robust.grading.attempt import Attempt, Fault, Outcome, Scorer, guarded, one_by_one
from bbh_robust.grading.embeddings import DEFAULT_EMBEDDING_MODEL, Embedder, EmbeddingError, Vector
from bbh_robust.grading.near_misses import Pair, pair_to_measure
from bbh_robust.settings.options import GradingOptions


class _StringDistance(NamedTuple):
    rapidfuzz_name: str
    threshold: float


class _VectorDistance(NamedTuple):
    measure: Callable[[Vector, Vector], float]  # Between vectors of length 1.
    threshold: float


# The first of each is the default. No wrong answer in real replies is a mere misspelling, so those set no bound on a
# threshold. Each lies under the least distance between two different targets of one BBEH free-text task that
# near_misses.py does not keep apart, such as "bean" and "bear" (linguini aside). In the order below, those distances
# are 0.25, 0.25, 0.22, 0.25, 0.15 and 0.09 for strings, and 0.17, 0.59, 0.47 and 0.09 for embeddings.
STRING_DISTANCES = {
    "damerau_levenshtein": _StringDistance("DamerauLevenshtein", 0.2),
    "levenshtein": _StringDistance("Levenshtein", 0.2),
    "indel": _StringDistance("Indel", 0.15),
    "hamming": _StringDistance("Hamming", 0.2),
    "jaro": _StringDistance("Jaro", 0.1),
    "jaro_winkler": _StringDistance("JaroWinkler", 0.06),
}
EMBEDDING_DISTANCES = {
    "cosine": _VectorDistance(lambda a, b: math.dist(a, b) ** 2 / 2, 0.15),
    "euclidean": _VectorDistance(math.dist, 0.55),
    # Scaled, so that one threshold suits vectors of any size.
    "manhattan": _VectorDistance(lambda a, b: sum(_differences(a, b)) / math.sqrt(len(a)), 0.43),
    "chebyshev": _VectorDistance(lambda a, b: max(_differences(a, b)), 0.08),
}
_ROUNDING = 1e-9


def check_distance_options(options: GradingOptions) -> None:
    known = [*STRING_DISTANCES, *EMBEDDING_DISTANCES]
    for name in _distance_names(options):
        if name not in known:
            raise unknown("distance", name, known)
        metric, other = ("string", "embedding") if name in STRING_DISTANCES else ("embedding", "string")
        if other in options.metric and metric not in options.metric:
            raise UsageError(f"'{name}' is a distance of --metric {metric}, not of {other}. Change one of the two.")


def string_scorer(options: GradingOptions) -> Scorer:
    from rapidfuzz import distance

    name = _chosen(list(STRING_DISTANCES), options)
    measure = getattr(distance, STRING_DISTANCES[name].rapidfuzz_name).normalized_distance
    threshold = STRING_DISTANCES[name].threshold if options.threshold is None else options.threshold
    if threshold > 1:
        raise UsageError(
            f"string distances run from 0 (the same) to 1, so --threshold cannot be {threshold:g}. Try 0.2."
        )

    def is_near(attempt: Attempt) -> bool:
        pair = pair_to_measure(attempt)
        return pair if isinstance(pair, bool) else _within(measure(pair.answer, pair.expected), threshold, pair)

    return Scorer("string", (name, f"{threshold:g}"), one_by_one("string", is_near), reads_misspellings=True)


def embedding_scorer(options: GradingOptions) -> Scorer:
    name = _chosen(list(EMBEDDING_DISTANCES), options)
    measure = EMBEDDING_DISTANCES[name].measure
    threshold = EMBEDDING_DISTANCES[name].threshold if options.threshold is None else options.threshold
    model = options.embedding_model or DEFAULT_EMBEDDING_MODEL
    embedder = Embedder(model)

    def score(attempts: Sequence[Attempt]) -> list[Outcome]:
        pairs = [guarded("embedding", pair_to_measure, attempt) for attempt in attempts]
        texts = [text for pair in pairs if isinstance(pair, Pair) for text in (pair.answer, pair.expected)]
        try:
            vectors = embedder.embed(texts)
        except EmbeddingError as error:
            return [Fault(Failure.ADAPTER_ERROR, str(error)) if isinstance(pair, Pair) else pair for pair in pairs]
        return [
            _within(measure(vectors[pair.answer], vectors[pair.expected]), threshold, pair)
            if isinstance(pair, Pair)
            else pair
            for pair in pairs
        ]

    return Scorer("embedding", (name, f"{threshold:g}", model), score, reads_misspellings=True)


def _differences(a: Vector, b: Vector) -> list[float]:
    return [abs(x - y) for x, y in zip(a, b, strict=True)]


def _within(distance: float, threshold: float, pair: Pair) -> bool:
    return distance <= threshold * pair.leeway + _ROUNDING


def _distance_names(options: GradingOptions) -> list[str]:
    return list(dict.fromkeys(name.strip().lower().replace("-", "_") for name in options.distance))


def _chosen(names: Sequence[str], options: GradingOptions) -> str:
    chosen = [name for name in _distance_names(options) if name in names]
    if len(chosen) > 1:
        raise UsageError(
            f"--distance names both {chosen[0]} and {chosen[1]}. A metric takes one: grade again for the other."
        )
    return (chosen or names)[0]
