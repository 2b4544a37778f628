"""Reading the notebooks, and making the copy of one that a reader downloads."""

import json
import re
from pathlib import Path
from typing import Any, TypeAlias

Cell: TypeAlias = dict[str, Any]
Notebook: TypeAlias = dict[str, Any]

ROOT = Path(__file__).resolve().parents[1]
NBS = ROOT / "nbs"

# A string that names a file or folder of the repository, relative to the notebook.
REPOSITORY_PATH = re.compile(r'(f?)"(?:\.\./)+((?:benchmarks|tests)/[\w/.]*)')
# Other people's data, which the repository keeps for its tests and the site does not publish.
UNPUBLISHED = ["tests/oracles/antidepressant.csv"]


def every_notebook() -> list[Path]:
    return sorted(path for path in NBS.rglob("[!.]*.ipynb") if ".ipynb_checkpoints" not in path.parts)


def read(path: Path) -> Notebook:
    return json.loads(path.read_text(encoding="utf-8"))


def as_text(notebook: Notebook) -> str:
    "In the layout that Jupyter and nbdev write."
    return json.dumps(notebook, sort_keys=True, indent=1, ensure_ascii=False) + "\n"


def write(notebook: Notebook, path: Path) -> None:
    path.write_text(as_text(notebook), encoding="utf-8")


def source(cell: Cell) -> str:
    return "".join(cell["source"])


def directives(cell: Cell) -> set[str]:
    return set(re.findall(r"^#\| ?([\w-]+)", source(cell), re.MULTILINE))


def code_cells(notebook: Notebook) -> list[Cell]:
    return [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]


def make_cell(kind: str, text: str, name: str) -> Cell:
    cell: Cell = {"cell_type": kind, "id": name, "metadata": {}, "source": text.splitlines(keepends=True)}
    return cell | {"execution_count": None, "outputs": []} if kind == "code" else cell


def unpacking(files: list[Path]) -> str:
    "Code that holds these files of the repository, and writes them to a temporary folder."
    lines = ["# The files of the repository that this notebook reads.", "import pathlib", "import tempfile", ""]
    lines.append("_files = {")
    for file in files:
        name = file.relative_to(ROOT).as_posix()
        lines.append(f"    {name!r}: {file.read_text(encoding='utf-8')!r},")
    lines += [
        "}",
        "_folder = tempfile.TemporaryDirectory()",
        "for _name, _text in _files.items():",
        "    pathlib.Path(_folder.name, _name).parent.mkdir(parents=True, exist_ok=True)",
        '    pathlib.Path(_folder.name, _name).write_text(_text, encoding="utf-8")',
    ]
    return "\n".join(lines)


def without_unpublished(notebook: Notebook) -> None:
    "Read such a file from the notebook's own folder, and say so."
    for cell in code_cells(notebook):
        for name in (name for name in UNPUBLISHED if name in source(cell)):
            cell["source"] = re.sub(rf"(\.\./)+{name}", Path(name).name, source(cell)).splitlines(keepends=True)
            note = f"To run this notebook, copy `{name}` from the repository into its folder."
            notebook["cells"].insert(1, make_cell("markdown", note, f"needs-{Path(name).stem}"))


def portable(path: Path, published: bool = True) -> Notebook:
    "The notebook, with any files of the repository that it reads packed into it, so that it runs from any folder."
    notebook = read(path)
    if published:
        without_unpublished(notebook)
    files: set[Path] = set()
    for cell in code_cells(notebook):
        for _, name in REPOSITORY_PATH.findall(source(cell)):
            files |= set((ROOT / name).glob("*.csv")) if (ROOT / name).is_dir() else {ROOT / name}
        cell["source"] = REPOSITORY_PATH.sub(r'_folder.name + \1"/\2', source(cell)).splitlines(keepends=True)
    if files:
        packed = make_cell("code", unpacking(sorted(files)), "packed-files")
        packed["metadata"] = {"jupyter": {"source_hidden": True}}
        notebook["cells"].insert(1, packed)
    return notebook
