"""How the small local models do on a sample of BBH, by prompt style. Run it on an idle machine."""

import argparse
import os
import tempfile
import time

import bbh_robust

CASES = 108
MODELS = (
    "google/flan-t5-small",
    "google/flan-t5-base",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "HuggingFaceTB/SmolLM2-360M-Instruct",
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", help="a copy of BBH: the folder that `bbh-robust download` prints")
parser.add_argument("--model", action="append")
parser.add_argument("--prompt", action="append")
arguments = parser.parse_args()

for prompt in arguments.prompt or ("zero-shot", "direct"):
    for model in arguments.model or MODELS:
        with tempfile.TemporaryDirectory() as home:
            os.environ["BBH_ROBUST_HOME"] = home
            started = time.perf_counter()
            questions = {"data": arguments.data, "limit": CASES, "perturb": "none", "prompt": prompt}
            report = bbh_robust.run(model=f"hf:{model}", out=f"{home}/run", quiet=True, **questions)
            row, seconds = report.result(), time.perf_counter() - started
            readable = sum(line["parsed_answer"] is not None for line in report.cases()) / CASES
        figures = f"{row.pass_rate:.0%} right (chance {row.chance:.0%}), {readable:.0%} readable, {seconds:.0f} s"
        print(f"{model} {prompt}: {figures}", flush=True)
