// Filters, groups and sums a page's datasets, and spells the results.
"use strict";

const TOTAL = "all";
const collator = new Intl.Collator("en", { numeric: true });

// Collation alone would ignore a minus sign.
const inOrder = (a, b) => parseFloat(a) - parseFloat(b) || collator.compare(a, b);

function unpack({ length, labels, numbers }) {
  const texts = ({ texts, codes, ends }) => {
    if (!ends) return codes.map((code) => texts[code]);
    const column = new Array(length);
    codes.forEach((code, run) => column.fill(texts[code], ends[run - 1] ?? 0, ends[run]));
    return column;
  };
  const columns = Object.entries(labels).map(([name, packed]) => [name, texts(packed)]);
  return { length, numbers, labels: Object.fromEntries(columns) };
}

// The rows that have the chosen values. Of ready-made totals, only the fitting level is taken.
function rowsOf(dataset, totals, chosen, grouped) {
  let rows = Array.from({ length: dataset.length }, (_, row) => row);
  for (const [name, column] of Object.entries(dataset.labels)) {
    if (Object.hasOwn(chosen, name)) rows = rows.filter((row) => column[row] === chosen[name]);
    else if (totals.includes(name)) {
      const wantsTotal = !grouped.includes(name);
      rows = rows.filter((row) => (column[row] === TOTAL) === wantsTotal);
    }
  }
  return rows;
}

function groupsOf(dataset, rows, columns) {
  const groups = new Map();
  for (const row of rows) {
    const key = columns.map((name) => dataset.labels[name][row]).join("\0");
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(row);
  }
  return [...groups.values()];
}

function matching(dataset, rows, where) {
  const wanted = Object.entries(where);
  return rows.filter((row) => wanted.every(([name, text]) => dataset.labels[name][row] === text));
}

// A sum of nothing is missing, not zero.
function evaluate(dataset, rows, measure) {
  const own = matching(dataset, rows, measure.where);
  const sum = (name) => {
    const values = own.map((row) => dataset.numbers[name][row]).filter((value) => value !== null);
    return values.length ? values.reduce((a, b) => a + b) : null;
  };
  const [total, divisor] = [sum(measure.column), measure.per ? sum(measure.per) : 1];
  const [low, high] = measure.interval?.map(sum) ?? [null, null];
  return { value: total !== null && divisor ? total / divisor : null, low, high };
}

const numberFormats = new Map();

function spellNumber(value, { unit, digits }) {
  if (value === null) return "–";
  const style = unit === "%" ? "percent" : "decimal";
  if (!numberFormats.has(style + digits)) {
    const options = { style, minimumFractionDigits: digits, maximumFractionDigits: digits };
    numberFormats.set(style + digits, new Intl.NumberFormat("en", options));
  }
  return numberFormats.get(style + digits).format(value);
}

function spellInterval({ low, high }, measure) {
  return low === null ? "–" : `${spellNumber(low, measure)} to ${spellNumber(high, measure)}`;
}

function spellMeasure({ label, unit }) {
  return unit && unit !== "%" ? `${label} (${unit})` : label;
}

function spellLabel(text, dimension) {
  if (!text) return "Not stated";
  if (!dimension.capitalize) return text;
  const capital = (word, at) =>
    at && /^(d[aeo]s?|e|na|of|and|or)$/.test(word) ? word : word[0].toUpperCase() + word.slice(1);
  return text.toLowerCase().replaceAll("_", " ").replace(/\p{L}+/gu, capital);
}
