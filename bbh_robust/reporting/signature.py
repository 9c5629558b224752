"""Writes out how a run was made."""

import json
from itertools import islice

from bbh_robust.runs.info import Signature

_MOST_OTHER = 8


def signature_fields(signature: Signature) -> dict[str, str]:
    decoding = {
        model: ", ".join(f"{name}={json.dumps(value, default=str)}" for name, value in settings.items()) or "defaults"
        for model, settings in signature.decoding.items()
    }
    same_for_all = len(set(decoding.values())) == 1
    by_model = "; ".join(f"{model}: {settings}" for model, settings in decoding.items())
    # A file may have a thousand tasks, each with its kind of answer. report.json has them all.
    other = {
        name: json.dumps(value, ensure_ascii=False) for name, value in islice(signature.other.items(), _MOST_OTHER)
    }
    return {
        "dataset": f"{signature.dataset} without known defects" if signature.exclude_defects else signature.dataset,
        "revision": signature.revision,
        "prompt": signature.prompt,
        "decoding": next(iter(decoding.values())) if same_for_all else by_model or "unknown",
        "seed": str(signature.seed),
        "rate": ",".join(f"{rate:g}" for rate in signature.rates) or "none",
        "protect": signature.protect,
        **other,
        "variants": str(signature.variants),
        "samples": str(signature.samples),
        "extractor": signature.extractor,
        "metric": ", ".join(signature.metrics),
        "expected": signature.expected,
        "version": signature.version,
    }


def signature_line(signature: Signature) -> str:
    return " | ".join(f"{name}:{value}" for name, value in signature_fields(signature).items())
