// Draws a listing as a table, or as bars, which are a table too: long names wrap, and keys reach all.
"use strict";

const SERIES_COLORS = ["#3b7dc4", "#e39a2d", "#3f9c7c", "#c4577a", "#8a73cf", "#8793a0", "#45b3cf",
  "#a8713f", "#8fae3a", "#d9674a", "#c583d1", "#5c6bc0"];

// A value keeps its colour whichever others are filtered out.
function colorsOf(dimension, rows) {
  const own = (value) => Object.hasOwn(dimension.colors, value) && dimension.colors[value];
  return new Map(rows.values(dimension.column).sort(inOrder).map((value, n) =>
    [value, own(value) || (SERIES_COLORS[n] ?? `hsl(${(n * 137.5) % 360} 45% 55%)`)]));
}

function legendOf({ chart, points, colors }) {
  const drawn = new Set(points.map((point) => point.series));
  const swatch = (fill) => shape("svg", { width: 11, height: 11, "aria-hidden": true }, shape("rect", { width: 11, height: 11, rx: 2, fill }));
  return element("ul", { className: "legend" }, [...colors].filter(([value]) => drawn.has(value))
    .map(([value, color]) => element("li", {}, swatch(color), spellLabel(value, chart.series))));
}

function headOf(columns, { id, sort, onSort }) {
  return element("thead", {}, element("tr", {}, columns.map((column, n) => {
    const heading = element("th", { scope: "col", className: column.isNumber ? "number" : "" });
    const direction = sort?.column.id === column.id ? (sort.descending ? "descending" : "ascending") : null;
    const descending = direction ? !sort.descending : Boolean(column.isNumber);
    sortButton(heading, column.label, direction, () => onSort(column, descending)).firstChild.id = `${id}-sort-${n}`;
    return heading;
  })));
}

// It stays the same when the chart is drawn again, so that the focus does.
const pickId = (id, { key, series }) => `${id}-pick-${toToken(key)}-${series}`;

function nameCell(point, { id, onPick, isPicked }) {
  const button = onPick && element("button", {
    type: "button", className: "pick", id: pickId(id, point),
    ariaPressed: String(isPicked(point)),
  }, point.label);
  return element("th", { scope: "row" }, button || point.label);
}

function rowOf(point, view, ...cells) {
  const marks = [view.isPicked(point) && "picked", view.isDimmed(point) && "dimmed", view.onPick && "clickable",
    view.beyond?.key === point.key && "beyond"];
  const onclick = view.onPick && (() => view.onPick(point.key));
  return element("tr", { className: present(marks).join(" "), onclick }, nameCell(point, view), cells);
}

function tableOf(view) {
  const columns = view.columns.filter((column) => view.points.some(column.text));
  const body = view.points.map((point) => rowOf(point, view, columns.slice(1).map((column) => {
    const cell = element("td", { className: column.isNumber ? "number" : "" }, column.text(point));
    cell.dataset.label = column.label;
    return cell;
  })));
  const table = element("table", { className: columns.length > 3 ? "stacking" : "" }, headOf(columns, view), element("tbody", {}, body));
  return element("div", { className: "scroll", tabIndex: 0, role: "group", ariaLabel: view.title }, table);
}

// Where each point's bar begins and ends. Stacked ones follow each other, away from zero.
function stacked(points, isStacked) {
  const ends = new Map();
  return points.filter((point) => point.value !== null).map((point) => {
    const pile = JSON.stringify([point.key, point.value < 0]);
    const from = (isStacked && ends.get(pile)) || 0;
    ends.set(pile, from + point.value);
    return { ...point, from, to: from + point.value };
  });
}

function barsOf(view) {
  const { points, columns, measure, colors, isStacked } = view;
  const bars = stacked(points, isStacked);
  const reach = [0, ...bars.flatMap((bar) => [bar.to, bar.low ?? 0, bar.high ?? 0])];
  const [least, most] = [Math.min(...reach), Math.max(...reach)];
  const at = (value) => ((value - least) / (most - least || 1)) * 100;
  const drawBar = (bar) => [
    shape("rect", {
      x: `${at(Math.min(bar.from, bar.to))}%`, width: `${Math.abs(at(bar.to) - at(bar.from))}%`, height: "100%",
      class: bar.caution || bar.faded ? "pale" : "", ...(colors && { fill: colors.get(bar.series) }),
    }, shape("title", {}, describe(bar, columns, "\n"))),
    bar.low !== null && shape("line", { x1: `${at(bar.low)}%`, x2: `${at(bar.high)}%`, y1: "50%", y2: "50%" }),
  ];
  const barsByKey = Map.groupBy(bars, (bar) => bar.key);
  const body = [...Map.groupBy(points, (point) => point.key)].map(([key, own]) => {
    const drawn = barsByKey.get(key) ?? [];
    const lines = isStacked ? [[{ value: own[0].size }, drawn]]
      : own.map((point) => [point, drawn.filter((bar) => bar.series === point.series)]);
    return rowOf(own[0], view, element("td", {}, lines.map(([result, parts]) => element("div", { className: "bar" },
      parts.length ? shape("svg", { role: "img", "aria-label": parts.map((bar) => describe(bar, columns, ", ")).join("; ") }, parts.map(drawBar))
        : element("span", { className: "note" }, result.caution),
      element("span", { className: "number" }, spellValue(result, measure), result.value !== null && result.caution && "*")))));
  });
  const drawn = columns.find((column) => column.isDrawn);
  const table = element("table", { className: "bars" }, headOf([columns[0], drawn], view), element("tbody", {}, body));
  const widest = Math.max(...points.map((point) => spellValue(isStacked ? { value: point.size } : point, measure).length));
  table.style.setProperty("--digits", `${widest + 1}ch`);
  return table;
}
