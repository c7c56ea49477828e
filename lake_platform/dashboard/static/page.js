// Lays out a page's sections, and draws again those whose part of the address has changed.
"use strict";

const content = JSON.parse(document.getElementById("content").textContent);
const holder = document.getElementById("sections");
const datasets = unpackAll(content.datasets);
const warning = (...children) => element("p", { className: "notice stale" }, children);

class SectionView {
  constructor(section) {
    this.filters = new Filters(section, datasets);
    this.controls = new FilterControls(this.filters);
    this.charts = section.charts.map((chart) => new ChartCard(chart, this.filters));
    this.warnings = element("div", { role: "status" });
    this.figures = element("div", { className: "figures" });
    this.drawn = new Map();
    this.node = element("section", { id: `section-${section.key}` },
      element("h2", {}, section.title), note(section.note), this.controls.node, this.warnings, this.figures,
      element("div", { className: "cards" }, this.charts.map((chart) => chart.node)));
  }

  // The names in the address that it reads.
  get names() {
    const { filters, charts } = this;
    return [...filters.all.map(({ dimension }) => filters.nameOf(dimension.column)),
      ...charts.flatMap(({ chart }) => CHART_OPTIONS.map((name) => `${chart.key}.${name}`))];
  }

  hasChanged(part, state) {
    const [before, now] = [this.drawn.get(part), JSON.stringify(state)];
    this.drawn.set(part, now);
    return before !== now;
  }

  draw() {
    const { filters } = this;
    if (!this.hasChanged(this, [this.names.map((name) => address.get(name)), holder.clientWidth])) return [];
    filters.read();
    this.controls.draw();
    const unknown = [...filters.unknown, ...this.charts.flatMap((chart) => chart.unknown)];
    refill(this.warnings, unknown.length && warning(`The address asks for what the data does not have: ${unknown.join(", ")}.`),
      filters.caveats().map((text) => warning(text)));
    const choice = [...filters.chosen];
    if (this.hasChanged(this.figures, choice)) refill(this.figures, figureCards(filters));
    const stateOf = (chart) => [choice, [...filters.options.values()].map(({ length }) => length),
      CHART_OPTIONS.map((name) => chart.option(name)), holder.clientWidth];
    return this.charts.filter((chart) => this.hasChanged(chart, stateOf(chart))).map((chart) => chart.draw());
  }
}

const sections = content.sections.map((section) => new SectionView(section));
const strays = element("div", { role: "status" });
const links = content.sections.map(({ key, title }) => element("a", {
  href: `#section=${key}`,
  onclick: (event) => {
    event.preventDefault();
    address.change([["section", key]]);
    showSection();
  },
}, title));
holder.append(...present([links.length > 1 && element("div", { className: "contents" }, links), strays, sections.map(({ node }) => node)]));

let drawings = Promise.resolve();

function drawPage() {
  const known = new Set(["section", ...sections.flatMap((section) => section.names)]);
  const ignored = [...address.read().keys()].filter((name) => !known.has(name));
  refill(strays, ignored.length && warning(`This page has no choice called ${ignored.join(" or ")}, so it is not narrowed by that.`));
  holder.ariaBusy = "true";
  const these = (drawings = Promise.all([drawings, ...sections.flatMap((section) => section.draw())]));
  these.then(() => (holder.ariaBusy = String(these !== drawings)));
}

// The first is in sight anyway, together with the page's warnings.
async function showSection() {
  await drawings;
  const section = document.getElementById(`section-${address.get("section")}`);
  if (section && section !== sections[0].node) section.scrollIntoView();
}

address.watch(drawPage);
addEventListener("resize", drawPage);
addEventListener("hashchange", showSection);
showSection();
