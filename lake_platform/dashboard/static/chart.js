// A chart's card: its measure, view, search, order and length, all of them read from the address.
"use strict";

const ROWS_AT_FIRST = 15;
const CHART_OPTIONS = ["measure", "view", "search", "sort", "rows"];

class ChartCard {
  constructor(declared, filters) {
    const measures = declared.measures.filter((measure) => filters.rows(declared.data).hasAny(measure));
    const chart = measures.length ? { ...declared, measures } : declared;
    Object.assign(this, { chart, filters, drawings: 0 });
    const button = (onclick) => element("button", { type: "button", onclick });
    this.title = element("h3", { tabIndex: -1 });
    this.back = button(() => filters.choose(this.above.column, undefined));
    this.picker = element("select", { ariaLabel: "Measure" },
      chart.measures.map(({ label }) => new Option(label, label)));
    this.picker.onchange = () => this.set({ measure: this.picker.value, sort: null });
    this.search = element("input", { type: "search", placeholder: "Search", oninput: () => this.set({ search: this.search.value || null }) });
    this.more = button(() => this.set({ rows: this.option("rows") ? null : "all" }));
    this.toggle = button(() => this.set({ view: this.option("view") ? null : "table" }));
    this.save = button(() => download(`${this.title.textContent} ${this.scope.textContent}`, this.shown.points, this.shown.columns));
    this.save.append("Download CSV");
    this.scope = element("p", { className: "note" });
    this.plot = element("div", { className: "plot" });
    this.remarks = element("p", { className: "note remarks" });
    this.node = element("div", { className: `card chart${chart.wide ? " wide" : ""}` },
      element("div", { className: "heading" }, this.title,
        element("div", { className: "controls" }, this.back, this.search, this.picker), this.scope),
      this.plot, this.remarks, element("div", { className: "extras" }, this.more, this.toggle, this.save));
  }

  option(name) {
    return address.get(`${this.chart.key}.${name}`);
  }

  set(options) {
    this.filters.change(Object.entries(options).map(([name, value]) => [`${this.chart.key}.${name}`, value]));
  }

  get unknown() {
    const label = this.option("measure");
    return label === null || this.chart.measures.some((measure) => measure.label === label) ? [] : [`Measure “${label}”`];
  }

  // A level that is chosen, or has one value to choose from, is passed over.
  get dimension() {
    const { chosen, options } = this.filters;
    return this.chart.by.find(({ column }) => !chosen.has(column) && options.get(column)?.length !== 1) ?? this.chart.by.at(-1);
  }

  get above() {
    const level = this.chart.by[this.chart.by.indexOf(this.dimension) - 1];
    return level && this.filters.chosen.has(level.column) ? level : undefined;
  }

  // Without a second value to choose, it would only repeat the section's cards.
  get isRedundant() {
    const { filters, dimension: { column }, chart } = this;
    return Boolean(filters.of(column) && !chart.series && filters.section.figures.length) && filters.values(column).length < 2;
  }

  // All that the drawing needs. A chart shows every value of its own dimension, and marks the chosen.
  view() {
    const { chart, filters, dimension, above } = this;
    const measure = chart.measures.find(({ label }) => label === this.option("measure")) ?? chart.measures[0];
    const rows = filters.split(chart.data, dimension, present([chart.series?.column]));
    const [filter, picked] = [filters.of(dimension.column), filters.chosen.get(dimension.column)];
    const by = dimension.label.toLowerCase() + (above ? ` in ${filters.label(above.column)}` : "");
    const words = new Map([["measure", measure.label], ["by", by]]);
    const all = pointsOf(chart, dimension, measure, rows);
    const isPlot = ["columns", "line"].includes(chart.kind);
    const drawable = all.filter((point) => point.value !== null);
    const isTableOnly = chart.kind === "table" || (isPlot && new Set(drawable.map((point) => point.key)).size < 2);
    // A choice of one is always made, so a second click cannot undo it.
    const isOptional = filter?.start === null;
    return {
      id: chart.key, chart, dimension, measure, rows, all, isTableOnly,
      kind: isTableOnly || this.option("view") === "table" ? "table" : isPlot ? "plot" : "bars",
      title: fill(chart.title, (name) => words.get(name) ?? filters.label(name)),
      columns: columnsOf(chart, dimension, measure),
      colors: chart.series && colorsOf(chart.series, filters.rows(chart.data)),
      isStacked: Boolean(chart.series) && chart.stacked && !measure.per && !measure.interval && chart.kind !== "line",
      isPicked: (point) => point.key === picked,
      isDimmed: (point) => isOptional && picked !== undefined && point.key !== picked,
      onPick: filter && ((key) => filters.choose(dimension.column, key === picked && isOptional ? undefined : key)),
      onSort: (column, descending) => this.set({ sort: `${descending ? "-" : ""}${column.id}` }),
    };
  }

  // The points that are on the screen, after the search, the order and the cut.
  listed({ all, columns, kind, isPicked }) {
    const ofList = (name) => (kind !== "plot" && this.option(name)) || "";
    const [wanted, order] = [forSearch(ofList("search")), ofList("sort")];
    const texts = columns.filter((column) => !column.isNumber).slice(0, kind === "bars" ? 1 : undefined);
    let points = wanted ? all.filter((point) => texts.some((column) => forSearch(column.text(point)).includes(wanted))) : all;
    const column = columns.find(({ id }) => id === order.replace(/^-/, ""));
    const sort = column && { column, descending: order.startsWith("-") };
    const bySize = kind === "bars" && column?.isDrawn && { ...column, value: (point) => point.size };
    if (sort) points = sortedBy(points, bySize || column, sort.descending);
    const keys = [...new Set(points.map((point) => point.key))];
    const most = this.chart.top ?? (kind === "plot" ? Infinity : ROWS_AT_FIRST);
    const kept = new Set(keys.slice(0, this.option("rows") === "all" ? undefined : most));
    const beyond = points.find((point) => isPicked(point) && !kept.has(point.key));
    return {
      points: points.filter((point) => kept.has(point.key) || isPicked(point)), count: keys.length, most, sort,
      // In an order of the reader's own, a place would pass for a rank.
      beyond: beyond && { ...beyond, place: !sort && !wanted && keys.indexOf(beyond.key) + 1 },
    };
  }

  async draw() {
    const drawing = ++this.drawings;
    if ((this.node.hidden = this.isRedundant)) return;
    const whole = this.view();
    const view = { ...whole, ...this.listed(whole) };
    const hasData = view.points.some((point) => point.value !== null || point.caution || this.chart.kind === "table");
    const plotted = hasData && view.kind === "plot" && (await plotOf(view, Math.max(this.plot.clientWidth, 240)));
    if (drawing !== this.drawings) return plotted?.finalize?.();

    const [focused, hadFocus] = [document.activeElement, this.node.contains(document.activeElement)];
    this.finalize?.();
    Object.assign(this, { shown: view, finalize: plotted?.finalize });
    const nothing = view.all.length && !view.points.length ? "Nothing matches the search." : "There is no data for this choice.";
    if (!hasData) refill(this.plot, note(nothing));
    else if (view.kind === "table") refill(this.plot, tableOf(view));
    else refill(this.plot, view.colors && legendOf(view), plotted ? plotted.node : barsOf(view));
    this.drawControls(view, hasData);
    this.remarks.textContent = present(this.remarksOn(view, hasData, plotted?.offAxis ?? [])).join(" ");
    if (hadFocus && (!focused.isConnected || focused.hidden)) {
      (document.getElementById(focused.id) ?? this.title).focus({ preventScroll: true });
    }
  }

  drawControls({ title, rows, dimension, measure, kind, all, count, most, isTableOnly }, hasData) {
    const [search, isWhole] = [this.option("search") ?? "", this.option("rows") === "all"];
    const show = (button, text) => Object.assign(button, { hidden: !text, textContent: text || "" });
    this.title.textContent = title;
    this.scope.textContent = this.filters.scope(rows, dimension);
    // A table that has every measure leaves nothing to pick.
    const { measures, kind: declared } = this.chart;
    const hasAll = isTableOnly && !this.option("measure") && !measures.some((each) => each.interval || each.caution);
    Object.assign(this.picker, { value: measure.label, hidden: measures.length < 2 || declared === "table" || hasAll });
    Object.assign(this.search, { ariaLabel: `Search ${title}`, hidden: kind === "plot" || (count <= 8 && !search) });
    if (this.search.value !== search) this.search.value = search;
    show(this.back, this.above && "← Back");
    show(this.more, count > most && (isWhole ? `Show the first ${most}` : `Show all ${spellCount(count)}`));
    show(this.toggle, !isTableOnly && all.length && (kind === "table" ? "Show the chart" : "Show the table"));
    this.save.hidden = !hasData;
  }

  remarksOn({ chart, dimension, measure, rows, points, kind, beyond, count }, hasData, offAxis) {
    const deeper = chart.by[chart.by.indexOf(dimension) + 1];
    const isFlagged = kind !== "table" && points.some((point) => point.caution && point.value !== null);
    const counts = kind === "table" ? [] : points.filter((point) => point.value !== null && point.respondents).map((point) => point.respondents);
    const ends = new Set([Math.min(...counts), Math.max(...counts)].map(spellCount));
    const aside = offAxis.length && offAxis[0].size !== null && spellAmount(offAxis[0].size, measure);
    return [
      beyond?.place && `${beyond.label} is number ${beyond.place} of ${count}.`,
      hasData && deeper && `Choose a ${dimension.label.toLowerCase()} to see it by ${deeper.label.toLowerCase()}.`,
      kind !== "table" && points.some((point) => point.low !== null) && "Whiskers show the 95% interval.",
      isFlagged && `${kind === "bars" ? "* " : ""}A pale value is imprecise; the table says why.`,
      kind !== "table" && points.some((point) => point.faded) && `Pale: ${chart.faded.label.toLowerCase()}.`,
      hasData && fillFrom(rows.of(measure), measure.note),
      counts.length && `Respondents for each value: ${[...ends].join(" to ")}.`,
      chart.note,
      aside && `Not on the axis: ${aside} ${offAxis[0].label}.`,
      this.filters.ignoredBy(rows),
    ];
  }
}
