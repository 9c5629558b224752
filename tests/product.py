"""Uses the product as its users do."""

import json
import os
import subprocess
import sys

import bbh_robust

COMMAND = [sys.executable, "-m", "bbh_robust"]
SMALL = {"dataset": "fresh", "task": "navigate", "limit": 12, "perturb": "typo", "quiet": True}


def flags(**options):
    arguments = []
    for name, value in options.items():
        for each in value if isinstance(value, list) else [value]:
            arguments += [f"--{name.replace('_', '-')}", *([] if each is True else [str(each)])]
    return arguments


def cli(*arguments, env=None, **options):
    command = [*COMMAND, *map(str, arguments), *flags(**options)]
    done = subprocess.run(
        command,
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"BBH_ROBUST_DEBUG": "1"} | (env or {}),
        timeout=300,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def oracle(**options):
    """A model that knows the right answer to each zero-shot question of this suite."""
    targets = {variant.input: variant.target for variant in bbh_robust.perturb(originals=True, **options).variants}
    return lambda prompt: f"Answer: {targets[question_in(prompt)]}"


def question_in(prompt):
    return prompt.rpartition("\n\n")[0]
