// On Health and the catalog: the search, the order of each table, and the entry that is open.
"use strict";

const search = document.getElementById("search");
const entries = [...document.querySelectorAll("details.entry")];
const tables = [...document.querySelectorAll("table[id]")];
const searched = new Map();
let lastWanted = "";

function matches(node, wanted) {
  if (!searched.has(node)) searched.set(node, forSearch(node.textContent));
  return searched.get(node).includes(wanted);
}

function markMatches(node, text) {
  const walker = document.createTreeWalker(node, NodeFilter.SHOW_TEXT);
  const found = [];
  while (walker.nextNode()) found.push(walker.currentNode);
  for (const words of found.filter((each) => !each.parentElement.closest("time, svg"))) {
    const at = words.data.toLowerCase().indexOf(text.toLowerCase());
    if (at < 0) continue;
    const range = new Range();
    range.setStart(words, at);
    range.setEnd(words, Math.min(at + text.length, words.length));
    range.surroundContents(element("mark", {}));
  }
}

// An entry shows just its rows that match, or all of them if only its heading does.
function showMatches(text) {
  const wanted = forSearch(text);
  for (const mark of document.querySelectorAll("mark")) {
    const parent = mark.parentNode;
    mark.replaceWith(...mark.childNodes);
    parent.normalize();
  }
  let count = 0;
  for (const part of document.querySelectorAll("[data-searched]")) {
    const rows = [...part.querySelectorAll("tbody tr")];
    const own = rows.filter((row) => matches(row, wanted));
    const heading = part.querySelector(":scope > summary");
    part.hidden = !own.length && !(heading ? matches(heading, wanted) : !wanted);
    for (const row of rows) row.hidden = own.length > 0 && !own.includes(row);
    if (heading) part.open = Boolean(wanted && own.length);
    if (wanted && !part.hidden) [heading ?? [], own].flat().forEach((node) => markMatches(node, text.trim()));
    count += !part.hidden;
  }
  for (const section of document.querySelectorAll("section:has([data-searched])")) {
    section.hidden = !section.querySelector("[data-searched]:not([hidden])");
  }
  document.getElementById("found").textContent = !wanted ? ""
    : count ? `${count} ${count > 1 ? "entries match" : "entry matches"}.` : `Nothing matches “${text.trim()}”.`;
}

function sortTable(table) {
  const order = address.get(`${table.id}.sort`) ?? "";
  if (order === table.dataset.order) return;
  table.dataset.order = order;
  const [place, descending] = [Math.abs(order) - 1, order < 0];
  const [body, headings] = [table.tBodies[0], [...table.tHead.rows[0].cells]];
  const hadFocus = table.tHead.contains(document.activeElement);
  table.written ??= [...body.rows];
  headings.forEach((heading, n) => {
    const direction = n === place ? (descending ? "descending" : "ascending") : null;
    const turn = (direction ? !descending : heading.matches(".number")) ? -1 : 1;
    sortButton(heading, heading.textContent, direction, () => address.change([[`${table.id}.sort`, String(turn * (n + 1))]]));
  });
  const valueOf = ({ cells }) => cells[place].dataset.value ?? cells[place].textContent.trim();
  body.append(...(headings[place] ? table.written.toSorted((a, b) => inOrder(valueOf(a), valueOf(b)) * (descending ? -1 : 1)) : table.written));
  if (hadFocus) headings[place]?.firstChild.focus();
}

// Other pages link to an entry or a domain by its id alone.
function showLinked() {
  const linked = document.getElementById(address.get("open") ?? location.hash.slice(1));
  if (linked?.matches("details")) linked.open = true;
  linked?.scrollIntoView();
}

address.watch(() => {
  const text = address.get("search") ?? "";
  if (search.value !== text) search.value = text;
  if (text !== lastWanted) showMatches((lastWanted = text));
  tables.forEach(sortTable);
});
search.oninput = () => address.change([["search", search.value || null], ["open", null]]);
for (const entry of entries) {
  entry.firstElementChild.onclick = ({ target }) => target.closest("a") || address.change([["open", entry.open ? null : entry.id]]);
}
addEventListener("hashchange", showLinked);
showLinked();
