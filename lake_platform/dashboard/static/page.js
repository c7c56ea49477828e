// Lays out a domain's page.
"use strict";

const content = JSON.parse(document.getElementById("content").textContent);
const datasets = Object.fromEntries(
  Object.entries(content.datasets).map(([name, packed]) => [name, unpack(packed)]),
);

// Children are nodes or text, never markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter(Boolean));
  return made;
}

const isDimension = (part) => part && "ordered" in part;
const note = (text) => text && element("p", { className: "note" }, text);

function table(headings, rows, textColumns) {
  const cells = (tag, texts) =>
    element("tr", {}, texts.map((text, n) => element(tag, { className: n < textColumns ? "" : "number" }, text)));
  const body = element("tbody", {}, rows.map((row) => cells("td", row)));
  const head = element("thead", {}, cells("th", headings));
  return element("div", { className: rows.length > 12 ? "scroll long" : "scroll", tabIndex: 0 }, element("table", {}, head, body));
}

function figureCard({ data, measure }, filters) {
  const dataset = datasets[data.name];
  const result = evaluate(dataset, rowsOf(dataset, data.totals, filters.chosen, []), measure);
  return element("div", { className: "card figure" },
    element("div", { className: "note" }, filters.fill(spellMeasure(measure))),
    element("div", { className: "value" }, spellNumber(result.value, measure)),
    note(measure.interval && `95% interval: ${spellInterval(result, measure)}`),
    note(filters.ignoredBy(dataset)));
}

// One point for each bar or dot, in the order in which they are drawn.
function pointsOf(chart, dimension, measure, filters) {
  const dataset = datasets[chart.data.name];
  // A chart shows every value of its own dimension, and picks out the chosen one.
  const { [dimension.column]: picked, ...chosen } = filters.chosen;
  const described = chart.details.filter(isDimension);
  const grouped = [dimension, chart.series].filter(Boolean).map((part) => part.column);
  const parent = filters.of(dimension.column)?.within?.column;
  const rows = rowsOf(dataset, chart.data.totals, chosen, [...grouped, parent]);
  const measures = [...chart.measures, ...chart.details.filter((detail) => !isDimension(detail))];
  const points = groupsOf(dataset, rows, grouped).map((group) => {
    const own = matching(dataset, group, measure.where);
    const label = (part) => spellLabel(dataset.labels[part.column][own[0] ?? group[0]], part);
    const key = dataset.labels[dimension.column][group[0]];
    const faded = chart.faded && group.some((row) => dataset.labels[chart.faded.column][row] === "true");
    const result = evaluate(dataset, group, measure);
    const cells = () => [
      ...[dimension, chart.series, ...described].filter(Boolean).map((part) => [part.label, label(part)]),
      ...(chart.faded ? [[chart.faded.label, faded ? "yes" : "no"]] : []),
      ...measures.flatMap((shown) => {
        if (shown.interval && shown !== measure) return [];
        const found = evaluate(dataset, chart.measures.includes(shown) ? group : own, shown);
        const interval = shown.interval ? [["95% interval", spellInterval(found, shown)]] : [];
        return [[spellMeasure(shown), spellNumber(found.value, shown)], ...interval];
      }),
    ];
    // A choice of one is always made, so fading all the others would fade the chart.
    const singled = picked !== undefined && filters.of(dimension.column).start === null;
    const dimmed = faded || (singled && picked !== key);
    return { ...result, key, cells, label: label(dimension), series: chart.series && label(chart.series),
      text: spellNumber(result.value, measure), opacity: dimmed ? 0.35 : 1 };
  });
  const sizes = new Map();
  for (const { key, value } of points) sizes.set(key, (sizes.get(key) ?? 0) + (value ?? -Infinity));
  const bySize = [...sizes.keys()].sort((a, b) => sizes.get(b) - sizes.get(a) || inOrder(a, b));
  if (chart.ascending) bySize.reverse();
  const kept = bySize.slice(0, chart.top ?? Infinity);
  const place = new Map((dimension.ordered ? kept.sort(inOrder) : kept).map((key, n) => [key, n]));
  return points.filter((point) => place.has(point.key))
    .sort((a, b) => place.get(a.key) - place.get(b.key))
    .map(({ cells, ...point }) => ({ ...point, tooltip: Object.fromEntries(cells()) }));
}

class ChartCard {
  constructor(chart, filters) {
    Object.assign(this, { chart, filters, measure: chart.measures[0] });
    this.card = element("div", { className: `card chart${chart.wide ? " wide" : ""}` });
  }

  async draw() {
    const { chart, filters, measure } = this;
    const dataset = datasets[chart.data.name];
    // A level with one value to choose from is passed over.
    const open = ({ column }) => !(column in filters.chosen) && filters.options[column]?.length !== 1;
    const dimension = chart.by.find(open) ?? chart.by.at(-1);
    const before = chart.by[chart.by.indexOf(dimension) - 1];
    const above = before?.column in filters.chosen ? before : undefined;
    const points = pointsOf(chart, dimension, measure, filters);
    const headings = Object.keys(points[0]?.tooltip ?? {});
    const textColumns = [dimension, chart.series, chart.faded, ...chart.details].filter(isDimension);
    const numbers = () => table(headings, points.map((point) => Object.values(point.tooltip)), textColumns.length);
    const plotted = chart.kind !== "table" && points.some((point) => point.value !== null);
    const deeper = chart.by[chart.by.indexOf(dimension) + 1];

    const plot = element("div", { className: "plot" });
    if (!plotted) plot.append(chart.kind === "table" && points.length ? numbers() : note("There is no data for this choice."));
    const details = element("details", {}, element("summary", {}, "Show the numbers"));
    details.addEventListener("toggle", () => details.append(numbers()), { once: true });
    const place = above && ` in ${spellLabel(filters.chosen[above.column], above)}`;
    const title = filters.fill(chart.title, { measure: measure.label, by: dimension.label.toLowerCase() + (place ?? "") });
    this.card.style.minHeight = `${this.card.offsetHeight}px`;
    this.card.replaceChildren(...[
      element("div", { className: "heading" }, element("h3", {}, title),
        above && element("button", { onclick: () => filters.choose({ [above.column]: null }) }, "← Back"),
        chart.measures.length > 1 && chart.kind !== "table" && this.measurePicker()),
      plot,
      note([deeper && plotted && `Click a bar to see it by ${deeper.label.toLowerCase()}.`, chart.note,
        plotted && points.length === chart.top && `Top ${chart.top} only.`,
        filters.ignoredBy(dataset)].filter(Boolean).join(" ")),
      element("div", { className: "extras" },
        element("a", { href: `${chart.data.name}.csv`, download: "" }, "Download CSV"), plotted ? details : "\u00a0"),
    ].filter(Boolean));

    this.view?.finalize();
    if (plotted) {
      const series = chart.series && seriesScale(chart.series, dataset.labels[chart.series.column]);
      const clickable = Boolean(filters.of(dimension.column));
      const drawing = { chart, dimension, measure, points, series, clickable, width: Math.max(plot.clientWidth, 200) };
      this.view = await drawPlot(plot, drawing, (key) =>
        filters.choose({ [dimension.column]: key === filters.chosen[dimension.column] ? null : key }));
    }
    this.card.style.minHeight = "";
  }

  measurePicker() {
    const { measures } = this.chart;
    const options = measures.map((m) => new Option(m.label, m.label, false, m === this.measure));
    const picker = element("select", { ariaLabel: "Measure" }, options);
    picker.onchange = async () => {
      this.measure = measures[picker.selectedIndex];
      await this.draw();
      this.card.querySelector("select").focus();
    };
    return picker;
  }
}

const holder = document.getElementById("sections");
const sections = content.sections.map((section, number) => {
  const filters = new Filters(section, number ? `${number}.` : "");
  const charts = section.charts.map((chart) => new ChartCard(chart, filters));
  const controls = element("div", { className: "filters" });
  const figures = element("div", { className: "figures" });
  holder.append(element("section", {}, element("h2", {}, section.title), note(section.note),
    section.filters.length && controls, section.figures.length && figures,
    element("div", { className: "cards" }, charts.map((chart) => chart.card))));
  let drawn;
  return () => {
    filters.read();
    const wanted = JSON.stringify([filters.chosen, holder.clientWidth]);
    if (wanted === drawn) return [];
    drawn = wanted;
    controls.replaceChildren(...filters.controls());
    figures.replaceChildren(...section.figures.map((figure) => figureCard(figure, filters)));
    return charts.map((chart) => chart.draw());
  };
});

async function drawPage() {
  const focused = document.activeElement.id;
  holder.ariaBusy = "true";
  const drawings = sections.flatMap((draw) => draw());
  document.getElementById(focused)?.focus();
  await Promise.all(drawings);
  holder.ariaBusy = "false";
}

addEventListener("popstate", drawPage);
addEventListener("resize", drawPage);
drawPage();
