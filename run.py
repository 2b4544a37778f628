"""Set up .venv if need be, and run a job in it: python run.py demo, test [pytest's arguments] or refresh."""

import os
import subprocess
import sys
import venv
from configparser import ConfigParser
from pathlib import Path

ROOT = Path(__file__).resolve().parent
BIN = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin")
SETTINGS = ConfigParser()
SETTINGS.read(ROOT / "settings.ini", encoding="utf-8")
OLDEST = tuple(map(int, SETTINGS["DEFAULT"]["min_python"].split(".")))

# job: (what to install, what to run)
JOBS = {
    "demo": (".", ["mam-longitudinal", "demo"]),
    "test": (".[dev]", ["pytest", "--numprocesses", "2", "--dist", "worksteal"]),
    "refresh": (".[dev]", ["python", ".ci/refresh.py"]),
}


def main(arguments: "list[str]") -> int:
    if not arguments or arguments[0] not in JOBS:
        sys.exit(__doc__)
    if sys.version_info[:2] < OLDEST:
        sys.exit(
            f"This needs Python {OLDEST[0]}.{OLDEST[1]} or later, and {sys.executable} is {sys.version.split()[0]}."
        )
    requirement, (program, *options) = JOBS[arguments[0]]
    if not any(BIN.glob("pip*")):
        venv.create(BIN.parent, with_pip=True, symlinks=os.name != "nt")  # as `python -m venv` does
    print("Installing into .venv", flush=True)
    install = subprocess.call([BIN / "python", "-m", "pip", "install", "--quiet", "--editable", requirement], cwd=ROOT)
    return install or subprocess.call([BIN / program, *options, *arguments[1:]], cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
