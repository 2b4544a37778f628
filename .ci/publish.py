"""Run by Quarto after rendering. It offers each page's notebook, mends the sidebar, and rewrites the search index."""

import html
import json
import os
import re
from collections import Counter
from pathlib import Path

import reference
from notebooks import NBS, code_cells, every_notebook, portable, write

# Quarto links two scripts on a CDN from any page with a table, and no page uses them.
UNUSED = re.compile(r"<script [^>]*npm/(?:requirejs|jquery)@[^>]*></script>|<script [^>]*>define\('jquery'.*?</script>")
# A section of the sidebar is opened by its label and by an arrow, and Quarto lets neither take the focus.
LABEL = re.compile(r'(<a class="sidebar-item-text[^>]*data-bs-toggle="collapse"[^>]*?)role="navigation"')
ARROW = re.compile(r'(<a class="sidebar-item-toggle[^>]*?)role="navigation"')
MOST_OWNERS = 3  # search records for an argument or attribute that many entries share


def finish(page: Path, notebook: Path) -> None:
    copy = portable(notebook)
    write(copy, page.with_suffix(".ipynb"))
    text = page.read_text(encoding="utf-8")
    if 'class="notebook"' in text:
        return
    name = notebook.relative_to(NBS).as_posix()
    home = "../" * name.count("/")
    offer = f'<a href="{notebook.name}" download="{name.replace("/", "_")}">Download this notebook</a>'
    offer += f', and <a href="{home}index.html#run-a-notebook">run it</a>' if code_cells(copy) else ""
    offer = f'<p class="notebook">{offer}. In the repository it is <code>nbs/{name}</code>.</p>'
    text = re.sub(r'(<header id="title-block-header".*?)(</header>)', rf"\1{offer}\2", text, count=1, flags=re.DOTALL)
    text = re.sub(r"(<body[^>]*>)", r'\1<a class="skip" href="#quarto-document-content">Skip to the text</a>', text)
    text = text.replace("</head>", f'<script src="{home}site.js" defer></script></head>', 1)
    text = LABEL.sub(r'\1role="button" tabindex="0"', text)
    text = ARROW.sub(r'\1aria-hidden="true"', text)
    page.write_text(UNUSED.sub("", text), encoding="utf-8")


def search_records(records: list[dict]) -> list[dict]:
    "Quarto's records less the internals, and one for each name in place of the reference's pages."
    kept = [
        record
        for record in records
        if not record["href"].startswith(("reference/", "guide/reference.html#"))
        and "Internals" not in record.get("crumbs", [])
    ]
    counts: Counter = Counter()
    for name in reference.names():
        counts[name.name, name.kind] += 1
        if name.kind in ("name", "method") or counts[name.name, name.kind] <= MOST_OWNERS:
            href = f"reference/{name.page}.html#{name.anchor}"
            text = html.escape(name.text.replace("`", ""), quote=False)
            section = f"{name.name}: {name.context}"  # under another hit on its page, a record shows no title
            record = {"objectID": href, "href": href, "title": name.name, "section": section, "text": text}
            kept.append(record | {"crumbs": ["Reference"], "kind": name.kind, "owners": name.owners})
    return kept


if __name__ == "__main__":
    site = Path(os.environ["QUARTO_PROJECT_OUTPUT_DIR"])
    for path in every_notebook():
        page = site / path.relative_to(NBS).with_suffix(".html")
        if page.exists():
            finish(page, path)
    index = site / "search.json"
    if index.exists():
        index.write_text(json.dumps(search_records(json.loads(index.read_text(encoding="utf-8")))), encoding="utf-8")
