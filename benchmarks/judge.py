"""How often a local judge, read by likelihood, agrees with exact match on real replies to BBH."""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import bbh_robust

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="a copy of BBH: the folder that `bbh-robust download` prints")
parser.add_argument("replies", type=Path, nargs="+", help="files that `bbh-robust score` reads")
parser.add_argument("--judge", action="append", help="default: google/flan-t5-base")
arguments = parser.parse_args()

for judge in arguments.judge or ["google/flan-t5-base"]:
    with tempfile.TemporaryDirectory() as out:
        settings = {"data": arguments.data, "metric": "judge", "judge_model": f"hf:{judge}", "out": out, "quiet": True}
        judged = [line for line in bbh_robust.score(*arguments.replies, **settings).cases() if line["parsed_answer"]]
    verdicts = Counter((line["metrics"]["exact"], line["metrics"]["judge"]) for line in judged)
    exact = Counter(line["metrics"]["exact"] for line in judged)
    differing = Counter(line["task"] for line in judged if line["metrics"]["exact"] != line["metrics"]["judge"])
    print(f"{judge} agrees on {1 - differing.total() / len(judged):.1%} of {len(judged)} answers.")
    print(f"  It fails {verdicts[True, False]} of {exact[True]} right answers.")
    print(f"  It passes {verdicts[False, True]} of {exact[False]} wrong answers.")
    print(f"  It differs most on: {differing.most_common(5)}")
    print(f"  It gives no verdict on: {Counter(line['note'] for line in judged if line['note']).most_common()}")
