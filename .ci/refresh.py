"""Bring what is generated up to date: the reference, every notebook's stored outputs, and the README."""

import argparse
import base64
import os
import re
import sys
import traceback
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

os.environ["MPLBACKEND"] = "agg"

import outputs  # noqa: E402
import reference  # noqa: E402
from notebooks import NBS, ROOT, code_cells, directives, every_notebook, read, source, write  # noqa: E402

FIGURES = "index_files"


def store(path: Path) -> list[str]:
    "Run a notebook whole and store its outputs. Give whatever is still wrong with it."
    notebook = read(path)
    if not code_cells(notebook):
        return []
    try:
        today = outputs.run(path, draw=True)
    except Exception:
        return [traceback.format_exc(limit=-4)]
    for cell in code_cells(notebook):
        cell.update(outputs=today[cell["id"]], execution_count=None)
    notebook["metadata"]["stored_on"] = outputs.machine()
    write(notebook, path)
    return outputs.problems(path, today)


def readme() -> dict[str, bytes]:
    "The home page as Markdown, and its figures, by their paths."
    parts = ["<!-- Made from nbs/index.ipynb by .ci/refresh.py. -->"]
    files: dict[str, bytes] = {}
    for cell in read(NBS / "index.ipynb")["cells"]:
        if cell["cell_type"] == "markdown":
            parts.append(source(cell))
        elif not {"hide", "echo"} & directives(cell):
            code = re.sub(r"^#\|.*\n", "", source(cell), flags=re.MULTILINE)
            parts.append(f"```python\n{code}\n```")
        for output in cell.get("outputs", []):
            data = output.get("data", {})
            if "image/png" in data:
                name = f"{FIGURES}/figure-{len(files) + 1}.png"
                files[name] = base64.b64decode(data["image/png"])
                parts.append(f"![{re.findall('fig-alt: (.*)', source(cell))[0]}]({name})")
            elif "text/markdown" in data:
                parts.append("".join(data["text/markdown"]))
            else:
                lines = "".join(data.get("text/plain") or output["text"]).splitlines()
                parts.append("\n".join(f"    {line}".rstrip() for line in lines))
    text = re.sub(r"\]\(([\w/]+\.ipynb)", r"](nbs/\1", "\n\n".join(parts))
    text = re.sub(r"`(CHANGELOG\.md|CONTRIBUTING\.md|CITATION\.cff|NOTICE)`", r"[\1](\1)", text)
    return files | {"README.md": f"{text}\n".encode()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", type=Path, help="run only these; by default all")
    parser.add_argument("--reference", action="store_true", help="run no notebook")
    parser.add_argument("--jobs", type=int, default=1, help="how many notebooks run at once")
    args = parser.parse_args()

    pages = reference.notebooks()
    for path in set((NBS / "reference").glob("*.ipynb")) - set(pages):
        path.unlink()
    for path, notebook in pages.items():
        path.parent.mkdir(exist_ok=True)
        write(notebook, path)

    paths = [] if args.reference else [path.resolve() for path in args.notebooks] or every_notebook()
    failed = []
    with ProcessPoolExecutor(args.jobs) as pool:
        for path, found in zip(paths, pool.map(store, paths), strict=True):
            print(path.relative_to(ROOT), *found, sep="\n    ", flush=True)
            if found:
                failed.append(path.relative_to(ROOT))

    for name, content in readme().items():
        (ROOT / name).parent.mkdir(exist_ok=True)
        (ROOT / name).write_bytes(content)
    if failed:
        print("\nFailed:", *failed)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
