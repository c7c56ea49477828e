// Draws columns and lines with Vega-Lite. Text only ever travels as data, and site.css colours it.
"use strict";

const PIXELS_A_LABEL = 84;

// Dates lie at their own numbers, so that absent ones leave gaps. Other values lie side by side.
function placed({ points, dimension }, width) {
  const keys = [...new Set(points.map((point) => point.key))];
  const moments = keys.map((key) => momentOf(key, dimension));
  const isTime = moments.some(Boolean) && keys.every((key, n) => moments[n] || isMissing(key));
  const places = new Map(keys.map((key, n) => [key, isTime ? moments[n]?.number : n]).filter(([, at]) => at !== undefined));
  const [first, last] = [Math.min(...places.values()), Math.max(...places.values())];
  const period = isTime ? moments.find(Boolean).period : { strides: [1], tick: (at) => spellLabel(keys[at], dimension) };
  const longest = isTime ? 0 : Math.max(...points.map((point) => point.label.length));
  const needed = ((last - first + 1) * Math.min(Math.max(PIXELS_A_LABEL * isTime, longest * 7 + 12), 160)) / width;
  return { places, first, last, ticks: Object.fromEntries(ticksOf(period, first, last, needed)) };
}

// A line stops where its series has no value.
function withRuns(marks) {
  const latest = new Map();
  return marks.toSorted((a, b) => a.x - b.x).map((mark) => {
    const before = latest.get(mark.color);
    const run = { ...mark, run: before?.x === mark.x - 1 ? before.run : `${mark.color} ${mark.x}` };
    latest.set(mark.color, run);
    return run;
  });
}

function specification(view, points, { places, first, last, ticks }, width) {
  const { chart, measure, columns, colors, isStacked } = view;
  const isLine = chart.kind === "line";
  const lanes = colors && !isStacked && !isLine ? [...colors.keys()] : [];
  const marks = points.map((point, index) => {
    const [x, lane] = [places.get(point.key), 0.8 / (lanes.length || 1)];
    const left = x - 0.4 + lane * Math.max(lanes.indexOf(point.series), 0);
    const { from, to, low, high } = point;
    return {
      index, left, right: left + lane, x: isLine ? x : left + lane / 2, from, to, low, high,
      color: colors?.get(point.series) ?? SERIES_COLORS[0],
      opacity: point.faded || point.caution || view.isDimmed(point) ? 0.4 : 1,
      size: view.isPicked(point) ? 130 : places.size > 60 ? 14 : 50,
      tooltip: Object.fromEntries(factsOf(point, columns).map(([label, text]) => [`${label} `, text])),
      description: describe(point, columns, ", "),
    };
  });
  const spare = Math.max(0.5, isLine ? 0 : (6 - (last - first)) / 2);
  const x = (field) => ({
    field, type: "quantitative", scale: { domain: [first - spare, last + spare], nice: false, zero: false },
    axis: { title: null, grid: false, values: Object.keys(ticks).map(Number), labelExpr: "ticks[datum.value]",
      labelLimit: 150, labelFlush: false, labelBound: false, labelOverlap: true, tickSize: 4 },
  });
  const format = measure.unit === "%" ? ".1~%" : marks.some((mark) => mark.to >= 1e4) ? "~s" : ",~f";
  const y = (field) => ({
    field, type: "quantitative", scale: { zero: !isLine }, stack: null,
    axis: { title: spellMeasure(measure), titleAngle: 0, titleAlign: "left", titleX: 0, titleY: -10, titleFontWeight: "normal",
      format, tickCount: 5, domain: false, ticks: false, labelExpr: "datum.value ? replace(datum.label, 'G', 'B') : '0'" },
  });
  const given = (field, type) => ({ field, type, scale: null });
  const color = given("color", "nominal");
  const each = { color, opacity: given("opacity", "quantitative"), tooltip: { field: "tooltip" }, description: { field: "description" } };
  const cursor = view.onPick ? "pointer" : "default";
  const layer = isLine ? [
    { mark: { type: "line", strokeWidth: 1.8, strokeJoin: "round", aria: false }, encoding: { x: x("x"), y: y("to"), color, detail: { field: "run" } } },
    { name: "points", mark: { type: "circle", cursor }, encoding: { ...each, x: x("x"), y: y("to"), size: given("size", "quantitative") } },
  ] : [
    { name: "points", mark: { type: "rect", cursor }, encoding: { ...each, x: x("left"), x2: { field: "right" }, y: y("to"), y2: { field: "from" } } },
  ];
  if (measure.interval) {
    layer.push({ mark: { type: "rule", strokeWidth: 1.5, aria: false }, encoding: { x: x("x"), y: y("low"), y2: { field: "high" } } });
  }
  return {
    data: { values: isLine ? withRuns(marks) : marks }, params: [{ name: "ticks", value: ticks }], layer,
    width, height: 240, padding: 2, background: null, autosize: { type: "fit-x", contains: "padding" },
    config: { font: "system-ui, sans-serif", view: { stroke: null },
      axis: { aria: false, labelFontSize: 12, titleFontSize: 12, labelPadding: 5 } },
  };
}

// Vega's marks take no focus. One is in the tab order, and the arrow keys move to the others.
function makeFocusable(holder, points, { id, onPick, title }) {
  const marks = [...holder.querySelectorAll(".points_marks > path")];
  const pointOf = (mark) => points[mark.__data__.datum.index];
  const readout = element("p", { className: "note readout" });
  holder.append(readout);
  Object.assign(holder, { role: "group", ariaLabel: title });
  marks.forEach((mark, n) => {
    mark.id = pickId(id, pointOf(mark));
    mark.setAttribute("tabindex", n ? -1 : 0);
    mark.setAttribute("role", onPick ? "button" : "img");
    mark.removeAttribute("aria-roledescription");
    mark.addEventListener("click", () => onPick?.(pointOf(mark).key));
    mark.addEventListener("focus", () => (readout.textContent = mark.getAttribute("aria-label")));
    mark.addEventListener("blur", () => (readout.textContent = ""));
    mark.addEventListener("keydown", (event) => {
      const next = marks[{ ArrowLeft: n - 1, ArrowRight: n + 1, Home: 0, End: marks.length - 1 }[event.key]];
      if (next) next.focus();
      else if (onPick && ["Enter", " "].includes(event.key)) onPick(pointOf(mark).key);
      else return;
      event.preventDefault();
    });
  });
}

// Gives the node, the points that have no place on the axis, and a function that frees the rest.
async function plotOf(view, width) {
  const axis = placed(view, width - 50);
  const onAxis = (point) => axis.places.has(point.key);
  const points = stacked(view.points.filter(onAxis), view.isStacked);
  const node = element("div", {});
  // With `ast`, Vega interprets its expressions, so the page can forbid eval.
  const options = { actions: false, renderer: "svg", ast: true, defaultStyle: false };
  const { finalize } = await vegaEmbed(node, specification(view, points, axis, width), options);
  makeFocusable(node, points, view);
  return { node, finalize, offAxis: view.points.filter((point) => !onAxis(point)) };
}
