import inspect
import re
import shlex
from pathlib import Path

import pytest
import typer

from bbh_robust.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"))


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


@pages_with("python")
def test_every_python_example_runs(page, in_tmp):
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, str(page), "exec"), names)
    for name, example in names.items():
        if name.startswith("test_") and inspect.isfunction(example):
            example(in_tmp)


@pages_with("sh")
def test_every_command_has_only_options_that_exist(page):
    commands = typer.main.get_command(app).commands
    for line in re.findall(r"bbh-robust (.+)", "".join(blocks(page, "sh")).replace("\\\n", "")):
        name, *arguments = shlex.split(line, comments=True)
        assert commands[name].make_context(name, arguments).params


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.+)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
