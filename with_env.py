"""Runs a command in .venv, which it first makes and fills with the pinned versions. Needs only Python 3.11 or newer.

python3 with_env.py bbh-robust run --perturb dyslexia_word_swap
python3 with_env.py pytest
"""

import hashlib
import os
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")


def install(extras: str) -> None:
    recipe = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    done = ENVIRONMENT / f"installed-{extras}-{hashlib.sha256(recipe + bytes(ROOT)).hexdigest()[:12]}"
    if done.exists():
        return
    print(f"Installing into {ENVIRONMENT}. This takes a few minutes, once.", file=sys.stderr, flush=True)
    if not list(PROGRAMS.glob("pip*")) and subprocess.call([sys.executable, "-m", "venv", str(ENVIRONMENT)]):
        sys.exit("Error: could not make a virtual environment. On Debian and Ubuntu, install python3-venv.")
    pip = [str(PROGRAMS / "python"), "-m", "pip", "install", "-c", "constraints.txt", "-e", f".[{extras}]"]
    log = ENVIRONMENT / "install.log"
    with log.open("wb") as file, subprocess.Popen(pip, cwd=ROOT, stdout=file, stderr=file) as installing:
        while not finished(installing):
            print(".", end="", file=sys.stderr, flush=True)
    print(file=sys.stderr)
    if installing.returncode:
        ending = "\n".join(log.read_text(encoding="utf-8", errors="replace").splitlines()[-10:])
        sys.exit(f"{ending}\nError: pip failed. All that it said is in {log}.")
    done.touch()


def finished(process: "subprocess.Popen[bytes]") -> bool:
    try:
        process.wait(timeout=3)
    except subprocess.TimeoutExpired:
        return False
    return True


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036  # This file is run by whatever Python the machine has.
        sys.exit("Error: bbh-robust needs Python 3.11 or newer. Run this with such a Python.")
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    name = sys.argv[1]
    install("local" if name == "bbh-robust" else "local,test")
    os.environ["PATH"] = f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"
    if not list(PROGRAMS.glob(name)) + list(PROGRAMS.glob(f"{name}.exe")):
        sys.exit(f"Error: no program '{name}' in {PROGRAMS}. Try bbh-robust, pytest or python.")
    command = [str(PROGRAMS / name), *sys.argv[2:]]
    if os.name == "posix":
        os.execv(command[0], command)
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the command's to handle.
    sys.exit(subprocess.call(command))


if __name__ == "__main__":
    main()
