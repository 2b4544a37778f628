"""Fail if a reader of the built site would meet a fault: python .ci/check_site.py _docs."""

import builtins
import json
import re
import symtable
import sys
from collections.abc import Iterator
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

import reference
from notebooks import NBS, code_cells, directives, every_notebook, portable, read, source

CORE = ["modal/risk", "modal/half_quadratic", "modal/stepwise", "longitudinal/grid", "longitudinal/soft_svd"]
RELATIVE_PATH = re.compile(r"""["']\.\./(?:\.\./)*(?:benchmarks|tests)/""")


class Page(HTMLParser):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self.ids: set[str] = set()
        self.links: list[str] = []
        self.main_links: list[str] = []
        self.downloads: list[str] = []
        self.fetched: list[str] = []
        self.alts: list[str] = []
        self.toggles: list[dict[str, str]] = []
        self.code: list[str] = []  # of the cells, or on a page of the reference the examples
        self.in_main = False
        self.in_code = False
        self.block = "cell-code" if path.parent.name != "reference" else "python"
        self.text = path.read_text(encoding="utf-8")
        self.feed(self.text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        found = {name: value or "" for name, value in attrs}
        classes = found.get("class", "").split()
        self.in_main |= tag == "main"
        self.ids.add(found.get("id", ""))
        targets = [found[name] for name in ("href", "src") if found.get(name)]
        self.links += targets
        self.main_links += targets if self.in_main else []
        self.downloads += targets if "download" in found else []
        self.fetched += [found[name] for name in ("href", "src", "data") if name in found and tag != "a"]
        if tag == "img":
            self.alts.append(found.get("alt", ""))
        if "sidebar-item-text" in classes and found.get("data-bs-toggle") == "collapse":
            self.toggles.append(found)
        if tag != "code" and self.block in classes and "signature" not in classes and not self.in_code:
            self.in_code = True
            self.code.append("")

    def handle_endtag(self, tag: str) -> None:
        self.in_code &= tag != "pre"
        self.in_main &= tag != "main"

    def handle_data(self, data: str) -> None:
        if self.in_code:
            self.code[-1] += data


def undefined(code: str) -> set[str]:
    "The global names that it uses and never binds."
    top = symtable.symtable(code, "page", "exec")
    bound = {own.get_name() for own in top.get_symbols() if own.is_assigned() or own.is_imported()}
    used = set()
    tables = [top]
    while tables:
        table = tables.pop()
        used |= {own.get_name() for own in table.get_symbols() if own.is_referenced() and own.is_global()}
        tables += table.get_children()
    return used - bound - set(dir(builtins))


def leads_nowhere(link: str, path: Path, site: Path, pages: dict[Path, Page]) -> bool:
    parts = urlsplit(link)
    if parts.scheme or parts.netloc:
        return False
    folder = site if parts.path.startswith("/") else path.parent
    target = (folder / unquote(parts.path).lstrip("/")).resolve() if parts.path else path
    return not target.exists() or (target in pages and unquote(parts.fragment) not in pages[target].ids)


def page_problems(path: Path, site: Path, pages: dict[Path, Page]) -> Iterator[str]:
    page = pages[path]
    yield from (f"broken link {link}" for link in page.links if leads_nowhere(link, path, site, pages))
    yield from (f"fetches {link}" for link in page.fetched if urlsplit(link).netloc)
    if "Apache-2.0" not in page.text:
        yield "no footer, so _quarto.yml was not read"
    if 'class="math' in page.text:
        yield "a formula was not converted to MathML"
    if not all(page.alts):
        yield "a figure has no alt text"
    if not page.toggles or any(own.get("tabindex") != "0" or own.get("role") != "button" for own in page.toggles):
        yield "the sidebar's sections cannot be reached by keyboard"
    if not any(link.endswith("site.js") for link in page.fetched):
        yield "site.js is not loaded"
    for code in page.code if path.parent.name == "reference" else ["\n".join(page.code)]:
        if undefined(code):
            yield f"its visible code does not define {', '.join(sorted(undefined(code)))}"
        if RELATIVE_PATH.search(code):
            yield "its visible code reads a file of the repository"


def notebook_problems(path: Path, site: Path, pages: dict[Path, Page]) -> Iterator[str]:
    name = path.relative_to(NBS).with_suffix(".html")
    if site / name not in pages:
        yield "its page is missing"
        return
    page = pages[site / name]
    cells = [cell for cell in code_cells(read(path)) if "hide" not in directives(cell)]
    figures = sum("image/png" in output.get("data", {}) for cell in cells for output in cell["outputs"])
    if len(page.alts) < figures:
        yield f"one of its {figures} figures is missing"
    if len(page.code) < sum(not {"default_exp", "export", "echo"} & directives(cell) for cell in cells):
        yield "some of its code is missing"
    if f"./{name.as_posix()}" not in pages[site / "index.html"].links:
        yield "it is not in the sidebar"
    offered = site / path.relative_to(NBS)
    if page.downloads != [path.name] or not offered.exists() or read(offered) != portable(path):
        yield "its page does not offer it"
    elif any(RELATIVE_PATH.search(source(cell)) for cell in code_cells(read(offered))):
        yield "the copy on offer reads a file of the repository"
    if name.parts[0] == "tutorials" or name.stem == "glossary":
        entries = {link for link in page.main_links if re.search(r"reference/\w+\.html#", link)}
        yield from ["it links to fewer than three entries of the reference"] if len(entries) < 3 else []


def search_problems(site: Path, pages: dict[Path, Page]) -> Iterator[str]:
    records = json.loads((site / "search.json").read_text(encoding="utf-8"))
    named = {record["title"] for record in records if "kind" in record}
    yield from (f"no record of {name}" for name in sorted({name.name for name in reference.names()} - named))
    for link in (record["href"] for record in records):
        if link.startswith(("models/", "report/", "storage/", "tables/")):
            yield f"{link} is internal"
        if leads_nowhere(link, site / "index.html", site, pages):
            yield f"broken link {link}"
    script = (site / "site_libs/quarto-search/quarto-search.js").read_text(encoding="utf-8")
    if "function fuseSearch(query, fuse, fuseOptions)" not in script:
        yield "this Quarto has no fuseSearch, which site.js wraps to rank the results"


def problems(site: Path) -> Iterator[str]:
    pages = {path: Page(path) for path in site.rglob("*.html")}
    for path in pages:
        yield from (f"{path.relative_to(site)}: {problem}" for problem in page_problems(path, site, pages))
    for path in every_notebook():
        yield from (f"{path.relative_to(NBS)}: {problem}" for problem in notebook_problems(path, site, pages))
    yield from (f"search.json: {problem}" for problem in search_problems(site, pages))
    for path in site.rglob("*.css"):
        if re.search(r"(?:url\(|@import)\s*[\"']?(?:https?:)?//", path.read_text(encoding="utf-8")):
            yield f"{path}: fetches from another host"
    home = [link.removeprefix("./") for link in pages[site / "index.html"].main_links]
    yield from (f"index.html: its text does not link to {name}" for name in CORE if f"{name}.html" not in home)


if __name__ == "__main__":
    sys.exit("\n".join(problems(Path(sys.argv[1]).resolve())) or 0)
