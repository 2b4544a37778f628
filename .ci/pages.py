"""Run by Quarto before rendering, on nbdev's copies of the notebooks.

It shows the imports that a page's visible code needs, and links public names to the reference.
"""

import ast
import os
import re
from pathlib import Path

import reference
from notebooks import NBS, Cell, code_cells, directives, every_notebook, make_cell, read, source, write

# Pages on which any public name is linked. On the others a word such as `test` may be a variable, or R's.
LINKED = re.compile(r"index|tutorials/|guide/(?!from_r)|reference/|\w+/study")
# A name in backticks, alone or as a call. Links, headings and blocks of code are matched too, to be passed over.
MENTION = re.compile(
    r"```.*?```|^#[^\n]*|\[[^\]\n]*\][({][^\n)}]*[)}]"
    r"|`(?:(?:ml|model|plots|datasets)\.)?(?P<name>\w+)(?:\([^`\n]*\))?`|`[^`\n]*`",
    re.DOTALL | re.MULTILINE,
)


def import_statements(cell: Cell) -> list[ast.Import | ast.ImportFrom]:
    "All of its statements if it only imports, and otherwise none."
    statements = ast.parse(source(cell)).body
    imports = [own for own in statements if isinstance(own, ast.Import | ast.ImportFrom)]
    return imports if len(imports) == len(statements) else []


def needed_imports(hidden: list[Cell], visible: list[Cell]) -> str:
    trees = [ast.parse(source(cell)) for cell in visible]
    used = {node.id for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Name)}
    lines = []
    for statement in (statement for cell in hidden for statement in import_statements(cell)):
        statement.names = [own for own in statement.names if (own.asname or own.name.split(".")[0]) in used]
        lines += [ast.unparse(statement)] if statement.names else []
    return "\n".join(sorted(lines, key=lambda line: ("mam_longitudinal" in line, line.startswith("from"), line)))


def targets(page: str, text: str) -> dict[str, str]:
    "The link for each name. A method or attribute is that of the estimator which the page names most."
    folder = "../" * page.count("/") + "reference/"
    names = [name for name in reference.names() if name.kind != "argument"]
    if not LINKED.match(page):
        names = [name for name in names if name.name in reference.ml.__all__ and name.name[0].isupper()]
    if not page.startswith(("guide/", "index")):
        names.sort(key=lambda name: -max((text.count(owner) for owner in name.owners), default=0))
    if page.startswith("reference/"):
        names.sort(key=lambda name: page != f"reference/{name.page}")
    return {name.name: f"{folder}{name.page}.ipynb#{name.anchor}" for name in reversed(names)}


def linked(text: str, links: dict[str, str]) -> str:
    "Link each name's first mention in a paragraph or a table's row. In a list of arguments, link only classes."

    def in_block(block: str) -> str:
        seen = set()

        def link(match: re.Match) -> str:
            name = match["name"]
            if name not in links or name in seen or ("]{#" in block and not name[0].isupper()):
                return match[0]
            seen.add(name)
            return f"[{match[0]}]({links[name]})"

        return MENTION.sub(link, block)

    return "".join(map(in_block, re.split(r"(```.*?```|\n(?=[|\n-]))", text, flags=re.DOTALL)))


def names_used(cells: list[Cell], links: dict[str, str]) -> str:
    "A tutorial's last line: the entries of what its code calls."
    code = "\n".join(map(source, cells))
    called = [name for name in dict.fromkeys(re.findall(r"(\w+)\(", code)) if name in links]
    return "## In the reference\n\n" + " · ".join(f"[`{name}`]({links[name]})" for name in called)


def prepare(page: str, staged: Path) -> None:
    copy = read(staged)
    if copy["metadata"].get("prepared"):
        return
    original = read(NBS / f"{page}.ipynb")
    code = code_cells(original)
    hidden = [
        cell
        for cell in code
        if {"hide", "default_exp"} & directives(cell) or ("export" in directives(cell) and import_statements(cell))
    ]
    visible = [cell for cell in code if cell not in hidden and "echo" not in directives(cell)]
    cells = [cell for cell in copy["cells"] if cell.get("id") not in {cell["id"] for cell in hidden}]
    imports = needed_imports(hidden, visible)
    if imports:
        first = [cell.get("id") for cell in cells].index(visible[0]["id"])
        cells.insert(first, make_cell("code", f"#| code-fold: show\n#| code-summary: Imports\n{imports}", "imports"))

    links = targets(page, "\n".join(map(source, original["cells"])))
    for cell in cells:
        if cell["cell_type"] == "markdown":
            cell["source"] = linked(source(cell), links).splitlines(keepends=True)
    if page.startswith("tutorials/"):
        cells.append(make_cell("markdown", names_used(visible, links), "names-used"))
    write(copy | {"cells": cells, "metadata": copy["metadata"] | {"prepared": True}}, staged)


if __name__ == "__main__":
    for path in every_notebook():
        staged = Path(os.environ["QUARTO_PROJECT_DIR"], path.relative_to(NBS))
        if staged.exists() and staged.resolve() != path:  # never the source, if Quarto was started in nbs/
            prepare(path.relative_to(NBS).with_suffix("").as_posix(), staged)
