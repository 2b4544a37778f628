"""Every notebook runs from an empty folder and shows what it has stored, and the package is what they export."""

import ast
import os
import re
import shutil
import subprocess
import sys
from configparser import ConfigParser
from pathlib import Path

import outputs
import pages
import pytest
import refresh
from common import ROOT
from notebooks import NBS, code_cells, directives, every_notebook, make_cell, read, source


def runs():
    """Each notebook without its slow cells, and whole if it has any."""
    for notebook in every_notebook():
        name = notebook.relative_to(NBS).as_posix()
        cells = code_cells(read(notebook))
        if cells:
            yield pytest.param(notebook, False, id=name)
        if any("slow" in directives(cell) for cell in cells):
            yield pytest.param(notebook, True, id=f"{name}, whole", marks=pytest.mark.slow)


@pytest.mark.parametrize(("notebook", "slow"), list(runs()))
def test_a_notebook_runs_and_shows_what_is_stored(notebook, slow):
    problems = outputs.problems(notebook, outputs.run(notebook, slow))
    assert not problems, "\n".join(problems)


TABLE = "estimate se p\n" + "drug -2.87 1.10 0.010\n" * 12


@pytest.mark.parametrize(
    ("today", "stale_here", "stale_elsewhere"),
    [
        (TABLE, False, False),
        (TABLE.replace("-2.87", "-2.88"), False, False),
        (TABLE.replace("-2.87", "-2.95").replace("1.10", "1.13"), True, False),
        (TABLE.replace("drug -2.87 1.10", "dose 4.00 9.00", 2), True, False),
        (TABLE.replace("-2.87", "-2.1").replace("1.10", "1.5"), True, True),
        ("", True, True),
    ],
    ids=["equal", "last digit", "third digit", "two rows", "every row", "no output"],
)
def test_what_counts_as_stale(today, stale_here, stale_elsewhere):
    cell = make_cell("code", "print(table)", "a") | {"outputs": outputs.stream("stdout", TABLE)}
    shown = {"a": outputs.stream("stdout", today)}
    assert bool(outputs.stale([cell], shown, outputs.SAME_MACHINE)) == stale_here
    assert bool(outputs.stale([cell], shown, outputs.OTHER_MACHINE)) == stale_elsewhere
    timed = cell | {"source": "#| timed\nprint(table)"}
    assert bool(outputs.stale([timed], shown, outputs.SAME_MACHINE)) == (not today)


def test_the_notebooks_import_only_what_their_extra_installs():
    settings = ConfigParser()
    settings.read(ROOT / "settings.ini", encoding="utf-8")
    listed = " ".join(settings["DEFAULT"][f"{part}requirements"] for part in ("", "files_", "notebook_"))
    installed = {*re.findall(r"[a-z]\w+", listed), "sklearn", "mam_longitudinal", *sys.stdlib_module_names}
    imported = set()
    for cell in (cell for notebook in every_notebook() for cell in code_cells(read(notebook))):
        for node in ast.walk(ast.parse(source(cell))):
            imported |= {own.name for own in node.names} if isinstance(node, ast.Import) else set()
            imported |= {node.module} if isinstance(node, ast.ImportFrom) else set()
    assert not {name.split(".")[0].lower() for name in imported} - installed


def test_a_page_shows_the_imports_that_its_visible_code_uses():
    hidden = [make_cell("code", "#| hide\nimport numpy as np\nfrom scipy import linalg, stats", "a")]
    assert pages.needed_imports(hidden, [make_cell("code", "stats.norm", "b")]) == "from scipy import stats"


def test_a_name_is_linked_to_the_entry_of_the_pages_estimator():
    links = pages.targets("tutorials/x", "ModalAdditiveRegressor")
    text = pages.linked("`predict(X)`, `predict`, [`modes`](a.ipynb), `depth`\n```\n`modes`\n```", links)
    first = "[`predict(X)`](../reference/modal_additive_regressor.ipynb#predict)"
    assert text == first + ", `predict`, [`modes`](a.ipynb), `depth`\n```\n`modes`\n```"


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
    for name, content in refresh.readme().items():
        assert (ROOT / name).read_bytes() == content, "Run python .ci/refresh.py --reference."
