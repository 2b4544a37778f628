"""Fail if the built site has a broken link, lacks a figure, a page or its footer, or fetches from another host."""

import json
import re
import sys
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

NOTEBOOKS = Path(__file__).parents[1] / "nbs"


class Page(HTMLParser):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self.ids: set[str] = set()
        self.links: list[str] = []
        self.fetched: list[str] = []
        self.figures, self.text = 0, path.read_text(encoding="utf-8")
        self.feed(self.text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        found = {name: value for name, value in attrs if value}
        self.ids.add(found.get("id", ""))
        self.links += [found[name] for name in ("href", "src") if name in found]
        self.fetched += [found[name] for name in ("href", "src", "data") if name in found and tag != "a"]
        self.figures += tag == "img"


def problems(site: Path) -> list[str]:
    pages, found = {path: Page(path) for path in site.rglob("*.html")}, []
    for path, page in pages.items():
        for link in (link for link in map(urlsplit, page.links) if not link.scheme and not link.netloc):
            target = ((site if link.path.startswith("/") else path.parent) / unquote(link.path).lstrip("/")).resolve()
            target = target if link.path else path
            if not target.exists() or (target in pages and unquote(link.fragment) not in pages[target].ids):
                found.append(f"{path}: broken link {link.geturl()}")
        found += [f"{path}: fetches {link}" for link in page.fetched if urlsplit(link).netloc]
        if "Apache-2.0" not in page.text:
            found.append(f"{path}: no footer, so _quarto.yml was not read")
        if 'class="math' in page.text:
            found.append(f"{path}: a formula was not converted to MathML")
    for path in site.rglob("*.css"):
        if re.search(r"(?:url\(|@import)\s*[\"']?(?:https?:)?//", path.read_text(encoding="utf-8")):
            found.append(f"{path}: fetches from another host")
    for notebook in NOTEBOOKS.rglob("[!.]*.ipynb"):
        if ".ipynb_checkpoints" in notebook.parts:
            continue
        name = notebook.relative_to(NOTEBOOKS).with_suffix(".html")
        cells = json.loads(notebook.read_text(encoding="utf-8"))["cells"]
        figures = sum("image/png" in output.get("data", {}) for cell in cells for output in cell.get("outputs", []))
        if site / name not in pages or pages[site / name].figures < figures:
            found.append(f"{name}: the page, or one of its {figures} figures, is missing")
        if f"./{name.as_posix()}" not in pages[site / "index.html"].links:
            found.append(f"{name}: not in the sidebar")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(problems(Path(sys.argv[1]).resolve())) or 0)
