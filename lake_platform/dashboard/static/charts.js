// Turns a chart's points into a Vega-Lite specification. Text only ever travels as data.
"use strict";

const COLORS = ["#2563a8", "#e8a33d", "#3f9c7c", "#b5546f", "#7a68b8", "#7f8c99", "#62b4d9"];
const LABELS_SHARE = 0.42;
const CONFIG = {
  font: "system-ui, sans-serif",
  view: { stroke: null },
  mark: { color: COLORS[0] },
  axis: { labelColor: "#44515e", titleColor: "#5a6876", titleFontWeight: "normal", labelFontSize: 12,
    titleFontSize: 12, gridColor: "#e9edf1", domainColor: "#b9c3cd", ticks: false, labelPadding: 6 },
  legend: { orient: "top", title: null, labelFontSize: 12, symbolType: "square", offset: 8 },
};

function specification({ chart, dimension, measure, points, series, width, clickable }) {
  const [bars, line] = [chart.kind === "bars", chart.kind === "line"];
  const [across, along] = bars ? ["y", "x"] : ["x", "y"];
  const labels = [...new Set(points.map((point) => point.label))];
  const years = line && labels.every((label) => /^\d{4}$/.test(label));
  const sideBySide = chart.series && !line && (!chart.stacked || measure.per);
  const format = measure.unit === "%" ? ".1~%" : points.some((p) => p.value >= 1e4) ? "~s" : ",~f";
  // Bars that carry their values need no grid, but room for the longest value.
  const labelled = bars && !measure.interval && (!chart.series || sideBySide);
  const sizes = [0, ...points.map((point) => point.value ?? 0)];
  const pixels = (texts) => 8 + 7 * Math.max(...texts.map((text) => text.length));
  const plot = width - Math.min(pixels(labels), width * LABELS_SHARE + 8);
  const room = plot / Math.max(plot - pixels(points.map((point) => point.text)), plot / 3);
  const scale = labelled
    ? { domain: [Math.min(...sizes), Math.max(...sizes) * room || 1], nice: false }
    : { zero: !line };
  const amount = (field) => ({
    field, type: "quantitative", title: spellMeasure(measure), scale,
    stack: field === "value" && chart.series && !line && !sideBySide ? "zero" : null,
    axis: { format, tickCount: width < 600 ? 4 : 6, domain: false, grid: !labelled, labels: !labelled,
      labelExpr: "datum.value ? replace(datum.label, 'G', 'B') : '0'" },
  });
  const spare = Math.max(0.1, (6 - labels.length) / 2);
  const encoding = {
    [across]: years
      ? { field: "label", type: "quantitative", title: dimension.label, scale: { zero: false, nice: false },
        axis: { format: "d", grid: false, tickMinStep: 1, tickCount: width / 90 } }
      : { field: "label", type: "ordinal", sort: null, title: bars ? null : dimension.label,
        scale: { domain: labels, ...(!line && { paddingInner: 0.2, paddingOuter: bars ? 0.1 : spare }) },
        axis: bars ? { labelLimit: width * LABELS_SHARE }
          : { labelAngle: 0, labelOverlap: "greedy", labelSeparation: 14, labelBound: 2, labelFlush: false } },
  };
  if (sideBySide) encoding[`${across}Offset`] = { field: "series", scale: { domain: series.domain } };
  const color = chart.series && {
    color: { field: "series", type: "nominal", scale: series,
      legend: { columns: Math.floor(width / 110) } },
  };
  const opacity = { field: "opacity", type: "quantitative", scale: null };
  const marks = { tooltip: { field: "tooltip" }, [along]: amount("value"), ...color };
  const cursor = clickable ? "pointer" : "default";
  const layer = line
    ? [{ mark: { type: "line", strokeWidth: 1.8, strokeJoin: "round" }, encoding: { [along]: amount("value"), ...color } },
      { mark: { type: "circle", size: labels.length > 60 ? 16 : 50, cursor }, encoding: { ...marks, opacity } }]
    : [{ mark: { type: "bar", cursor, ...(measure.interval && { color: "#86b1de" }) }, encoding: { ...marks, opacity } }];
  if (measure.interval) {
    const ends = { [along]: amount("low"), [`${along}2`]: { field: "high" } };
    layer.push({ mark: { type: "rule", color: "#10202f", strokeWidth: 1.5 }, encoding: ends });
  }
  if (labelled) {
    const text = { [along]: amount("end"), text: { field: "text" } };
    layer.push({ mark: { type: "text", align: "left", dx: 4, fontSize: 11, color: "#44515e" }, encoding: text });
  }
  const values = points.map((point) => ({
    ...point, label: years ? Number(point.label) : point.label,
    end: point.value === null ? null : Math.max(point.value, 0),
  }));
  return {
    data: { values }, encoding, layer, width, config: CONFIG, padding: 2,
    height: bars ? labels.length * (sideBySide ? 22 * series.domain.length : labels.length > 10 ? 22 : 32) : 230,
    autosize: { type: "fit-x", contains: "padding" },
  };
}

// A value keeps its colour whichever others are filtered out.
function seriesScale(dimension, texts) {
  const values = [...new Set(texts)].filter((text) => text !== TOTAL).sort(inOrder);
  return {
    domain: values.map((text) => spellLabel(text, dimension)),
    range: values.map((text, n) => dimension.colors[text] ?? COLORS[n % COLORS.length]),
  };
}

async function drawPlot(holder, drawing, onClick) {
  // With `ast`, Vega interprets its expressions, so the page can forbid eval.
  const options = { actions: false, renderer: "svg", ast: true, defaultStyle: false };
  const { view } = await vegaEmbed(holder, specification(drawing), options);
  view.addEventListener("click", (_, item) => {
    if (drawing.clickable && item?.datum?.key !== undefined) onClick(item.datum.key);
  });
  return view;
}
