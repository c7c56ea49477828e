// Numbers, names and measures as readers see them.
"use strict";

const numberFormats = new Map();
const SMALL_WORDS = /^(d[aeo]s?|del|e|na|of|and|or|the)$/;
const PERCENT = { unit: "%", digits: 1 };

function spellNumber(value, { unit, digits }) {
  if (value === null) return "–";
  const style = unit === "%" ? "percent" : "decimal";
  if (!numberFormats.has(style + digits)) {
    const options = { style, minimumFractionDigits: digits, maximumFractionDigits: digits };
    numberFormats.set(style + digits, new Intl.NumberFormat("en", { ...options, signDisplay: "negative" }));
  }
  return numberFormats.get(style + digits).format(value);
}

const spellCount = (count) => spellNumber(count, { digits: 0 });
const unitOf = ({ unit }) => (unit === "%" ? "" : unit);
const spellMeasure = (measure) => (unitOf(measure) ? `${measure.label} (${measure.unit})` : measure.label);

function spellValue({ value, caution }, measure) {
  return value === null && caution ? "Withheld" : spellNumber(value, measure);
}

// A currency stands before its amount, and the rest of a unit after it.
function splitUnit(measure) {
  const [, before, after] = unitOf(measure).match(/^(\p{Lu}*\p{Sc})?\s*(.*)$/u);
  return { before: before ? `${before}\u00a0` : "", after };
}

// Beside a figure that has said its unit, only a symbol is repeated.
function spellAmount(value, measure) {
  const { before, after } = splitUnit(measure);
  return before + spellNumber(value, measure) + (/^°\w$/.test(after) ? `\u00a0${after}` : "");
}

// The brackets keep a missing value apart from a real one of the same wording.
function spellLabel(value, dimension) {
  if (isMissing(value)) return `(${dimension.missing || (value === null ? "missing" : "blank")})`;
  const named = (text) => (Object.hasOwn(dimension.names, text) ? dimension.names[text] : undefined);
  const moment = momentOf(value, dimension);
  const whole = named(value) ?? moment?.period.text(moment.number);
  if (whole !== undefined || !dimension.capitalize) return whole ?? value;
  const capital = (word, at) =>
    named(word) ?? (at && SMALL_WORDS.test(word) ? word : word[0].toUpperCase() + word.slice(1));
  // A code in brackets stays as it is.
  return value.replaceAll("_", " ").replace(/\([A-Z\d]{2,4}\)|\p{L}[\p{L}']*/gu,
    (word, at) => (word[0] === "(" ? word : capital(word.toLowerCase(), at)));
}

// Puts words in the place of each `{name}`.
const fill = (text, wordsFor) => text.replace(/\{(\w+)\}/g, (_, name) => wordsFor(name));

function fillFrom(rows, text) {
  return fill(text, (column) => {
    const values = rows.values(column).filter(Boolean);
    return spanText(values, { ordered: true }) || values.sort(inOrder).join(", ");
  });
}

// "sao paulo" finds São Paulo.
const forSearch = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().trim();
