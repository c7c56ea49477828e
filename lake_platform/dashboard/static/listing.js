// A chart's points as rows and columns. The table, the tooltips and the download all show these.
"use strict";

const isDimension = (part) => "ordered" in part;

// One for each bar or dot, in the order in which they are drawn until the reader sorts them.
function pointsOf(chart, dimension, measure, rows) {
  const measured = rows.groups(dimension.column).filter(([, group]) => group.of(measure).rows.length);
  const groups = measured.sort(([a], [b]) => inOrder(a, b)).map(([key, group]) => {
    const parts = chart.series ? group.groups(chart.series.column).sort(([a], [b]) => inOrder(a, b)) : [[null, group]];
    const points = parts.map(([series, own]) => ({
      key, series, rows: own, label: spellLabel(key, dimension), ...own.evaluate(measure),
      faded: Boolean(chart.faded) && own.values(chart.faded.column).includes("true"),
    }));
    const size = chart.series ? group.evaluate(measure).value : points[0].value;
    return points.map((point) => ({ ...point, size }));
  });
  return (dimension.ordered ? groups : ranked(groups, chart.ascending, ([{ size }]) => size)).flat();
}

// Each has a `value` to sort by, a `text` for the screen, and what is `saved` in a file.
function columnsOf(chart, dimension, measure) {
  const words = (id, label, text) => ({ id, label, text, value: text, saved: text });
  const labels = (part, valueOf) => {
    const text = (point) => spellLabel(valueOf(point), part);
    const saved = (point) => (momentOf(valueOf(point), part) ? valueOf(point) : text(point));
    return { id: part.column, label: part.label, text, saved, value: part.ordered ? valueOf : text };
  };
  const numbers = (label, format, value) => ({
    id: label, label, value, isNumber: true, savedLabel: format.unit === "%" ? `${label} (%)` : label,
    text: (point) => spellNumber(value(point), format),
    // Sums of doubles gather noise in their last digits.
    saved: (point) => value(point) && Number((value(point) * (format.unit === "%" ? 100 : 1)).toPrecision(13)),
  });
  const drawn = numbers(spellMeasure(measure), measure, (point) => point.value);
  // Another measure's weak values would stand there without their flags.
  const others = chart.measures.filter((other) => other !== measure && !other.interval && !other.caution);
  const detail = (part) => (isDimension(part)
    ? labels(part, (point) => point.rows.of(measure).values(part.column)[0] ?? null)
    : numbers(spellMeasure(part), part, (point) => point.rows.of(measure).evaluate(part).value));
  return present([
    labels(dimension, (point) => point.key),
    chart.series && labels(chart.series, (point) => point.series),
    { ...drawn, isDrawn: true, text: (point) => spellValue(point, measure) },
    measure.interval && [numbers("95% from", measure, (p) => p.low), numbers("95% to", measure, (p) => p.high)],
    measure.grade && words("grade", "Grade", (point) => point.grade),
    measure.respondents && numbers("Respondents", { digits: 0 }, (point) => point.respondents),
    others.map((other) => numbers(spellMeasure(other), other, (point) => point.rows.evaluate(other).value)),
    chart.details.map(detail),
    chart.faded && words("faded", chart.faded.label, (point) => (point.faded ? "yes" : "no")),
    measure.caution && words("caution", "Caution", (point) => point.caution),
  ]);
}

const factsOf = (point, columns) => columns.map((column) => [column.label, column.text(point)]).filter(([, text]) => text);
const describe = (point, columns, separator) => factsOf(point, columns).map((fact) => fact.join(": ")).join(separator);

function sortedBy(points, { value, isNumber }, descending) {
  const entries = points.map((point) => [value(point), point]);
  const compare = isNumber ? (a, b) => a - b : inOrder;
  entries.sort(([a], [b]) => isMissing(a) - isMissing(b) || compare(a, b) * (descending ? -1 : 1));
  return entries.map(([, point]) => point);
}

function download(name, points, columns) {
  const cell = (value) => {
    if (typeof value !== "string") return value ?? "";
    // A spreadsheet would run it as a formula.
    const text = /^(\s*[=+\-@]|[\t\r])/.test(value) ? `'${value}` : value;
    return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  const rows = [columns.map((column) => column.savedLabel ?? column.label),
    ...points.map((point) => columns.map((column) => column.saved(point)))];
  const text = rows.map((row) => `${row.map(cell).join(",")}\r\n`).join("");
  // Without the mark, Excel garbles all but ASCII.
  const file = new Blob([/[^\0-\x7f]/.test(text) ? "\ufeff" : "", text], { type: "text/csv" });
  const href = URL.createObjectURL(file);
  element("a", { href, download: `${forSearch(name).match(/[\p{L}\d]+/gu)?.join("-").slice(0, 120) ?? "data"}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60e3);
}
