"""Programs, commands and configs written for release 0.1.0 must keep working. Never change v1_interface/.

names.txt there lists its settings, and what `interface` gave under that release. Later versions may only add to those.
"""

import csv
import inspect
import json
import re
import shlex
import shutil
from enum import Enum
from pathlib import Path

import pytest
import typer

import bbh_robust
import perturbations
from bbh_robust.cli import app
from tests.product import lines

RELEASED = Path(__file__).with_name("v1_interface")
PAGES = dict(re.findall(r"(?ms)^## (\S+)\n(.*?)(?=^## |\Z)", (RELEASED / "examples.md").read_text(encoding="utf-8")))
LIMIT = 15  # One case of each fresh task.


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", PAGES[page])


def released(*kinds):
    names = (RELEASED / "names.txt").read_text(encoding="utf-8").splitlines()
    chosen = [name for name in names if name.split()[0] in kinds]
    assert chosen
    return chosen


@pytest.fixture
def brittle(server):
    """A server whose model answers a fresh question rightly as written, and fails it after any edit."""
    originals = bbh_robust.perturb(dataset="fresh", limit=LIMIT, perturb="none", originals=True, quiet=True).variants

    def answer(call):
        if "CORRECT or INCORRECT" in call.prompt:
            return "CORRECT"
        return next((f"Answer: {each.target}" for each in originals if each.input in call.prompt), "Answer: 404")

    server.script = answer
    return server


def exit_code(arguments):
    try:
        return typer.main.get_command(app).main(arguments, "bbh-robust", standalone_mode=False) or 0
    except SystemExit as ending:
        return ending.code or 0


def at_home(text, server):
    """The example with every model on the loopback server."""
    return text.replace("hf:", "").replace("http://localhost:8000/v1", server.url)


def run_example(line, server):
    """Runs a documented command. Options are added only to keep it small, and away from other hosts."""
    command, *arguments = shlex.split(at_home(line, server), comments=True)
    if command in ("run", "score") and "--dataset" not in arguments:
        arguments += ["--dataset", "fresh"]
    if command == "run":
        arguments += ["--api-base", server.url, "--price", "1,1", "--limit", str(LIMIT)]
        if not {"--model", "--config"} & set(arguments):
            arguments += ["--model", "m"]
    if "--judge-model" in arguments:
        arguments += ["--judge-api-base", server.url]
    return exit_code([command, *arguments])


def commands(page):
    return re.findall(r"bbh-robust (.+)", "".join(blocks(page, "sh")).replace("$SLURM_ARRAY_TASK_ID", "3"))


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_the_python_examples_run(page, in_tmp):
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, page, "exec"), names)
    for name, example in names.items():
        if name.startswith("test_"):
            # The example's model always says Yes. That passed a limit on the drop, which was a wrong result.
            with pytest.raises(AssertionError, match="nothing to measure"):
                example(in_tmp)


def test_the_commands_run(brittle, in_tmp):
    shutil.copy(RELEASED / "questions.csv", in_tmp)
    for config in ("robustness.yaml", "study.yaml"):
        shutil.copy(RELEASED / "configs/api-model.yaml", config)
    Path("replies.jsonl").write_text('{"model": "m", "task": "navigate", "index": 0, "reply": "Yes"}\n', "utf-8")
    for page in PAGES:  # In order, since later pages use the README's run.
        for line in commands(page):
            if not line.startswith("download"):
                assert run_example(line, brittle) == 0, line
    assert bbh_robust.load("reports/my-run").result("original").pass_rate == 1
    assert bbh_robust.load("reports/whole").result("original").n == LIMIT
    assert bbh_robust.load("reports/my-questions").result("original").n == 3
    assert lines(Path("regressions.jsonl")) and lines(Path("suite.jsonl"))


def test_the_download_command_runs(reference_data):
    (line,) = commands("datasets.md")
    assert exit_code([*line.split(), "--from", str(reference_data / "bbh")]) == 0
    assert bbh_robust.perturb(dataset="bbh", limit=1, perturb="none", originals=True).variants


CONFIGS = {path.name: path.read_text(encoding="utf-8") for path in sorted(RELEASED.glob("configs/*.yaml"))}
CONFIGS |= {page: f"model: m\n{block}" for page in PAGES for block in blocks(page, "yaml")}


@pytest.mark.parametrize("name", CONFIGS)
def test_the_configs_run(name, brittle):
    Path("config.yaml").write_text(at_home(CONFIGS[name], brittle), encoding="utf-8")
    Path("clinical.txt").write_text(*blocks("perturbations.md", "text"), encoding="utf-8")
    has_gate = "gates:" in CONFIGS[name]  # The brittle model fails any gate.
    assert run_example("run --config config.yaml --out out", brittle) == (1 if has_gate else 0)
    assert bbh_robust.load("out").complete


def test_every_name_argument_flag_and_field_is_still_there(brittle):
    present = set(interface(brittle))
    assert [name for name in released("name", "argument", "flag", "field") if name not in present] == []


def test_every_setting_is_still_known(in_tmp):
    def is_unknown(place, key):
        """No setting takes the value given here, so the error tells whether the key itself is known."""
        setting = {key: [[[0]]]}
        options = {"model": [{"name": "m"} | setting], "gates": [setting]}
        options = {place: options[place]} if place in options else setting
        Path("config.yaml").write_text(json.dumps(options), encoding="utf-8")
        with pytest.raises(bbh_robust.UsageError) as error:
            bbh_robust.run(**(options if place == "keyword" else {"config": "config.yaml"}))
        return "no setting" in str(error.value)

    assert all(is_unknown(place, "made_up") for place in ("keyword", "config", "model", "gates"))
    assert [name for name in released("setting") if is_unknown(*name.split()[1:])] == []


def interface(server):
    """Everything that a program can rely on, apart from the settings, as one line each."""
    for package in (bbh_robust, perturbations):
        for name in package.__all__:
            yield from names_of(f"{package.__name__}.{name}", getattr(package, name))
    root = typer.main.get_command(app)
    for name, command in {"bbh-robust": root, **root.commands}.items():
        for parameter in command.params:
            is_option = parameter.param_type_name == "option"
            yield from (f"flag {name} {flag}" for flag in (parameter.opts if is_option else ["(argument)"]))
    report = write_every_file(server)
    summary = report.summary
    returned = {
        "Report()": report,
        "Report().signature": report.signature,
        "Report().summary": summary,
        "Report().summary.info": summary.info,
        "Report().summary.warnings[]": summary.warnings[0],
        "Report().summary.gate": summary.gate,
        "Report().summary.gate.checks[]": summary.gate.checks[0],
        "Report().summary.ranking": summary.ranking,
        "perturb()": (suite := bbh_robust.perturb(dataset="fresh", limit=1, quiet=True)),
        "perturb().variants[]": suite.variants[0],
        "perturb().coverage[]": suite.coverage[0],
    }
    for name, value in returned.items():
        yield from (f"name {name}.{member}" for member in members(type(value)) | public(getattr(value, "__dict__", ())))
    yield from output_fields()


def names_of(name, value):
    yield f"name {name}"
    if inspect.isclass(value):
        for member in members(value):
            yield from names_of(f"{name}.{member}", getattr(value, member, None))
    # Programs build these classes themselves. The others only come back from functions.
    is_built = name.startswith("perturbations.") or name in ("bbh_robust.Attempt", "bbh_robust.Model")
    is_function = inspect.isfunction(value) or inspect.ismethod(value)
    if is_function or (inspect.isclass(value) and is_built and not issubclass(value, Enum)):
        for position, parameter in enumerate(inspect.signature(value).parameters.values()):
            yield f"argument {name} {argument(parameter, position)}"
            if parameter.default is not parameter.empty:
                yield f"argument {name} {parameter.name} is optional"


def argument(parameter, position):
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        return parameter.kind.description
    return parameter.name if parameter.kind is parameter.KEYWORD_ONLY else f"{parameter.name} at {position}"


def members(cls):
    """The public fields and methods that this project gave a class."""
    ours = [each for each in cls.__mro__ if each.__module__.startswith(("bbh_robust", "perturbations"))]
    declared = [name for each in ours for name in (*vars(each), *inspect.get_annotations(each))]
    return public(declared) - {"model_config", "model_post_init"}


def public(names):
    return {name for name in names if not name.startswith("_")}


def write_every_file(server):
    """Two models with a gate and a baseline, explained; compared with each other; and fresh compared with BBH."""
    asking = {"api_base": server.url, "price": (1, 1), "quiet": True}
    options = {"model": ["a", "b"], "dataset": "fresh", "limit": LIMIT, **asking}
    bbh_robust.run(**options, perturb="typo", out="baseline")
    test_types = ["typo", "repeat", "randomize_options", "reword_instruction"]
    gate = {"max_drop": 0.1, "min_pass_rate": 0.5, "baseline": "baseline", "gates": [{"max_drop": 0.2}]}
    report = bbh_robust.run(**options, **gate, perturb=test_types, metric=["exact", "string"], seed=0, out="run")
    shutil.copytree("run", "explained")
    bbh_robust.explain("explained", limit=4, quiet=True)
    bbh_robust.compare("run", out="ranking")
    Path("copy/bbh").mkdir(parents=True)
    examples = [{"input": "Do you end where you began? Take 1 step.\nOptions:\n- Yes\n- No", "target": "No"}]
    Path("copy/bbh/navigate.json").write_text(json.dumps({"examples": examples}), encoding="utf-8")
    bbh_robust.run(model="a", dataset="bbh", data="copy", task="navigate", perturb="none", out="bbh", **asking)
    bbh_robust.compare("bbh", "baseline", out="gaps")
    return report


def output_fields():
    def read(path):
        return json.loads(Path(path).read_bytes())

    manifest = read("run/run.json")
    files = {
        "report.json": [read("run/report.json"), read("bbh/report.json")],
        "report.csv": list(csv.DictReader(Path("run/report.csv").read_text(encoding="utf-8").splitlines())),
        "cases.jsonl": lines(Path("run/cases.jsonl")),
        "comparison.json": [read("ranking/comparison.json"), read("gaps/comparison.json")],
        "explain.jsonl": lines(Path("explained/explain.jsonl")),
        "run.json": [dict.fromkeys(manifest) | {"settings": manifest["settings"], "info": manifest["info"]}],
    }
    return {f"field {name} {path}" for name, records in files.items() for each in records for path in paths(each)}


def paths(value, prefix=""):
    """The path of every key in a JSON value, such as ".results[].drop"."""
    if isinstance(value, list):
        for item in value:
            yield from paths(item, f"{prefix}[]")
    elif isinstance(value, dict):
        for key, member in value.items():
            yield f"{prefix}.{key}"
            if key not in ("task_sizes", "failure_counts"):  # Their keys are data, not fields.
                yield from paths(member, f"{prefix}.{key}")
