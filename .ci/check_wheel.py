"""Builds the wheel, installs it without any extra, and runs the main job outside the checkout."""

import json
import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from bbh_robust.settings.model import EXAMPLE_MODEL  # noqa: E402
from tests.scripted_server import ScriptedServer  # noqa: E402


def call(*command, code=0):
    done = subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8", errors="replace")
    assert done.returncode == code, f"{command} exited with {done.returncode}:\n{done.stdout}\n{done.stderr}"
    return done


with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    os.environ.update(BBH_ROBUST_HOME=scratch, BBH_ROBUST_OFFLINE="1")
    os.environ.pop("BBH_ROBUST_INSTALLER", None)
    call(sys.executable, "-m", "build", "--outdir", "dist", ROOT)
    (wheel,) = Path("dist").glob("*.whl")
    venv.create("env")
    programs = Path("env", "Scripts" if os.name == "nt" else "bin").absolute()
    pip = [sys.executable, "-m", "pip", "--python", programs / "python"]
    call(*pip, "install", "--no-compile", "--constraint", ROOT / "constraints.txt", wheel)

    server = ScriptedServer()
    job = [programs / "bbh-robust", "run", "--dataset", "fresh", "--limit", 15, "--out", "run"]
    call(*job, "--perturb", "all", "--model", "tiny", "--api-base", server.url)
    assert json.loads(Path("run/report.json").read_bytes())["results"][0]["n"] == 15
    Path("app.py").write_text("def answer(prompt):\n    return 'Answer: Yes'\n", encoding="utf-8")
    call(*job[:-1], "own", "--model", "app.py:answer")
    call(job[0], "compare", "run", "own", "--out", "both", "--export", "table.tex")
    assert r"\toprule" in Path("table.tex").read_text(encoding="ascii")
    assert "[figures]" in call(job[0], "report", "run", "--export", "figure.png", code=2).stderr
    os.environ.update(OPENAI_BASE_URL=server.url, OPENAI_API_KEY="made-up")
    call(*job, "--perturb", "dyslexia_word_swap", "--model", EXAMPLE_MODEL)
    assert "[local]" in call(*job, code=2).stderr
    assert len(list(Path("env").rglob("bbh_robust/py.typed"))) == 1
    os.chdir(ROOT)
print(f"{wheel.name} works")
