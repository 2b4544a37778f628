"""Every notebook runs, and the package is what the notebooks export."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from common import ROOT

NOTEBOOKS = sorted(path for path in (ROOT / "nbs").rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts)


def cells(notebook, kind):
    every = json.loads(notebook.read_text(encoding="utf-8"))["cells"]
    return ["".join(cell["source"]) for cell in every if cell["cell_type"] == kind]


def runs():
    """Each notebook without its slow cells, and whole if it has any."""
    for notebook in NOTEBOOKS:
        name, every = notebook.relative_to(ROOT / "nbs").as_posix(), cells(notebook, "code")
        quick = [cell for cell in every if not cell.startswith("#| slow")]
        yield pytest.param(notebook, quick, id=name)
        if quick != every:
            yield pytest.param(notebook, every, id=f"{name}, whole", marks=pytest.mark.slow)


@pytest.mark.parametrize(("notebook", "code"), list(runs()))
@pytest.mark.filterwarnings("always")  # several show a warning on purpose
def test_a_notebook_runs(notebook, code, tmp_path, monkeypatch):
    """The cells are plain Python, so they run without a kernel, each notebook in a fresh namespace."""
    (script := tmp_path / "cells.py").write_text("\n\n".join(code), encoding="utf-8")
    monkeypatch.chdir(notebook.parent)
    try:
        runpy.run_path(str(script), run_name="__main__")
    finally:
        plt.close("all")


def test_the_package_equals_a_fresh_export(tmp_path):
    def modules(root):
        return {
            path.relative_to(root): path.read_text(encoding="utf-8") for path in root.glob("mam_longitudinal/**/*.py")
        }

    shutil.copytree(ROOT / "nbs", tmp_path / "nbs")
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    for path, text in modules(ROOT).items():
        if path.name == "__init__.py":
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(text, encoding="utf-8")
    subprocess.run(
        [Path(sys.executable).with_name("nbdev-export")], cwd=tmp_path, check=True, env=os.environ | {"IN_TEST": ""}
    )
    assert modules(tmp_path) == modules(ROOT), "Run nbdev-export."


def test_the_readme_is_the_index():
    def words(text):
        return set(re.findall(r"[a-z0-9]{3,}", re.sub(r"^:::.*|\]\(.*?\)", "", text, flags=re.MULTILINE).lower()))

    index = " \n".join(cells(ROOT / "nbs/index.ipynb", "markdown")[1:])
    index = re.sub(r'when-format="html"}.*?:::', "}", index, flags=re.DOTALL)
    assert not words(index) - words((ROOT / "README.md").read_text(encoding="utf-8")), "Run nbdev-readme."
