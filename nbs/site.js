// What Quarto's pages lack: a sidebar for the keyboard, an order for the search, and tables that fit a phone.

document.addEventListener("keydown", (event) => {
  if (["Enter", " "].includes(event.key) && event.target.matches('#quarto-sidebar [role="button"]')) {
    event.preventDefault();
    event.target.click();
  }
});

// The search. An entry of that very name comes first, then headings that match, then the manual's text and the
// derivations'. A name may be typed as it is used: ml.mmrm, JointModel.fit, contrast() or cluster=.
const KINDS = ["name", "method", "attribute", "argument"];
const MOST_HITS = 30;

function ranked(query, index, options) {
  const path = query.trim().match(/^([A-Za-z_][\w.]*\w)\s*(\(.*|=.*)?$/);
  const [name, owner] = path ? path[1].split(".").reverse() : [query.trim()];
  const wanted = name.toLowerCase();
  const rank = ({ item }) => {
    if (item.kind && item.title.toLowerCase() === wanted) {
      const kind = query.includes("=") && item.kind === "argument" ? -1 : KINDS.indexOf(item.kind);
      return kind + (item.title === name ? 0 : 4) - (item.owners.includes(owner) ? 10 : 0);
    }
    const heading = (item.kind ? item.title : item.section || item.title).replace(/[_-]/g, " ");
    const minor = item.crumbs?.includes("Derivations") || item.kind === "argument";
    return (heading.toLowerCase().includes(wanted.replace(/[_-]/g, " ")) ? 10 : 20) + (minor ? 1 : 0);
  };
  const detail = (item) => ["attribute", "argument"].includes(item.kind) && !item.title.toLowerCase().includes(wanted);
  const hits = index.search(name, { ...options, limit: -1 }).filter(({ item }) => !detail(item));
  return hits.sort((a, b) => rank(a) - rank(b) || (rank(a) < 10 ? a.refIndex - b.refIndex : 0)).slice(0, MOST_HITS);
}

const quartoSearch = window.fuseSearch;
// With a limit of zero, Quarto keeps no smaller index of its own, which would skip the ranking.
window.fuseSearch = (query, index, options) =>
  quartoSearch(query, { search: () => ranked(query, index, options) }, { ...options, limit: 0 });

// A table that is wider than a phone becomes a card for each row, so that no interval is out of sight.
const MOST_CARDS = 60;

function gridOf(rows) {
  const grid = rows.map(() => []);
  rows.forEach((row, i) => {
    for (const cell of row.cells) {
      let j = 0;
      while (grid[i][j]) j += 1;
      for (const line of grid.slice(i, i + cell.rowSpan)) {
        for (let k = 0; k < cell.colSpan; k += 1) line[j + k] = cell;
      }
    }
  });
  return grid;
}

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function cardsOf(table) {
  const head = gridOf([...table.tHead.rows]);
  const body = gridOf([...table.tBodies[0].rows]);
  const joined = (cells) => cells.map((cell) => cell?.textContent.trim()).filter(Boolean).join(", ");
  const label = (j) => joined(head.map((line) => line[j]));
  const depth = body[0].filter((cell) => cell.matches('th, [data-quarto-table-cell-role="th"]')).length || 1;
  const caption = joined(head.flatMap((line) => line.slice(0, depth)));
  const cards = body.map((line) => {
    const values = line.slice(depth).map((cell, j) =>
      element("div", "", element("dt", "", label(depth + j)), element("dd", "", ...cell.cloneNode(true).childNodes)));
    return element("div", "row-card", element("strong", "", joined(line.slice(0, depth))), element("dl", "", ...values));
  });
  return element("div", "row-cards", element("p", "", caption), ...cards);
}

function fitTables() {
  if (!window.matchMedia("(max-width: 767px)").matches) return;
  for (const table of document.querySelectorAll("main table:not(.has-cards)")) {
    const rows = table.tBodies[0]?.rows.length;
    if (table.tHead && rows && rows <= MOST_CARDS && table.scrollWidth > table.parentElement.clientWidth + 1) {
      table.after(cardsOf(table));
      table.classList.add("has-cards");
    }
  }
}

window.addEventListener("load", fitTables);
window.addEventListener("resize", fitTables);
