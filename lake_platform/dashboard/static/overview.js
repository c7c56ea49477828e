// Puts the first cards of each domain's page on the overview.
"use strict";

for (const [name, { section, datasets }] of Object.entries(JSON.parse(document.getElementById("content").textContent))) {
  const filters = new Filters(section, unpackAll(datasets));
  filters.read();
  refill(document.getElementById(`headlines-${name}`), figureCards(filters),
    filters.caveats().map((text) => element("p", { className: "caution wide" }, text)));
}
