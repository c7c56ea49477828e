// A card: one finding, what it is compared with, and what it is of.
"use strict";

// A measure that the data has nowhere gets no card.
function figureCards(filters) {
  return filters.section.figures.filter(({ data, measure }) => filters.rows(data).hasAny(measure))
    .map((figure) => figureCard(figure, filters));
}

function figureCard(figure, filters) {
  const { data, measure, leader } = figure;
  const rows = leader ? filters.split(data, leader) : filters.rows(data).select(filters.chosen);
  const entries = leader ? standings(figure, leader, filters) : [];
  const [first, second] = entries.filter(isSound);
  const result = first ?? (leader ? { value: null } : rows.evaluate(measure));
  const { before, after } = splitUnit(measure);
  const unit = (text) => result.value !== null && text && element("span", { className: "unit" }, text);
  const counted = after || (leader && !measure.unit && measure.label.toLowerCase());
  const amount = [unit(before), spellValue(result, measure), unit(counted && ` ${counted}`)];
  const comparisons = leader ? [second && `Next: ${spellStanding(second, measure)}`, first && amongSound(entries)]
    : compared(figure, result, filters);
  const precision = [
    measure.interval && result.low !== null && result.value !== null
      && `95% interval: ${spellNumber(result.low, measure)} to ${spellNumber(result.high, measure)}`,
    result.grade && `grade ${result.grade}`,
    result.respondents && `${spellCount(result.respondents)} respondents`,
  ];
  const scope = [filters.scope(rows, leader), precision.filter(Boolean).join(" · "),
    rows.of(measure).rows.length && fillFrom(rows.of(measure), measure.note), filters.ignoredBy(rows)];
  return element("div", { className: `card figure${result.caution ? " weak" : ""}` },
    element("h3", {}, fill(figure.title || measure.label, (column) => filters.label(column))),
    element("p", { className: `value${first ? " name" : ""}` }, first ? first.label : amount),
    first && element("p", { className: "amount" }, amount),
    result.caution && element("p", { className: "caution" }, result.caution),
    result.value === null && !result.caution && element("p", { className: "comparison" }, "There is no data for this choice."),
    present(comparisons).map((text) => element("p", { className: "comparison" }, text)),
    element("div", { className: "scope" }, present(scope).map(note)));
}

// A weak value wins or loses by chance.
const isSound = ({ value, caution }) => value !== null && !caution;

function amongSound(entries) {
  const count = entries.filter(isSound).length;
  return count < entries.length && `Among the ${count} of ${entries.length} that are precise enough`;
}

function standings({ data, measure, ascending }, dimension, filters) {
  const entries = filters.split(data, dimension).groups(dimension.column)
    .filter(([value]) => !isMissing(value))
    .map(([value, rows]) => ({ label: spellLabel(value, dimension), ...rows.evaluate(measure) }));
  return ranked(entries.filter(({ value, caution }) => value !== null || caution), ascending, (entry) => entry.value);
}

const spellStanding = ({ label, value }, measure) => `${label}, ${spellAmount(value, measure)}`;

function compared(figure, result, filters) {
  const { compare, measure } = figure;
  if (result.value === null || !compare.length) return [];
  const isChosen = (column) => filters.chosen.has(column);
  const finest = compare.filter(({ column }) => isChosen(column) && !filters.below(column).some(isChosen));
  const lines = present(finest.map((dimension) =>
    (momentOf(filters.chosen.get(dimension.column), dimension) ? againstPrevious : againstWhole)(figure, dimension, result, filters)));
  if (lines.length) return lines;
  const open = compare.filter(({ column }) => !isChosen(column));
  const entries = open.map((dimension) => standings(figure, dimension, filters))
    .find((found) => found.filter(isSound).length > 1);
  if (!entries) return [];
  const sound = entries.filter(isSound);
  const [top, bottom] = [sound[0], sound.at(-1)].map(({ label, value }) => {
    const ties = sound.filter((entry) => entry.value === value).length - 1;
    return { label: ties ? `${label} and ${ties} more` : label, value, each: ties ? " each" : "" };
  });
  if (top.value === bottom.value) return [];
  // Parts below zero have no shares.
  if (measure.adds_up && bottom.value >= 0) {
    return [`Largest share: ${top.label} (${spellNumber(top.value / result.value, PERCENT)}${top.each})`, amongSound(entries)];
  }
  if (entries.length === 2) return sound.map(({ label, value }) => `${label}: ${spellAmount(value, measure)}`);
  return [`Highest: ${spellStanding(top, measure)}`, `Lowest: ${spellStanding(bottom, measure)}`, amongSound(entries)];
}

function againstPrevious({ data, measure }, dimension, { value }, filters) {
  const { number, period } = momentOf(filters.chosen.get(dimension.column), dimension);
  const periods = filters.split(data, dimension);
  const [now, earlier] = [number, number - 1].map((wanted) =>
    periods.keep(dimension.column, (label) => momentOf(label, dimension)?.number === wanted));
  const before = earlier.evaluate(measure);
  // A period that has other groups, or a total that is incomplete, would pass for a change.
  const isAlike = filters.all.every((filter) => filters.soleGroup(now, filter.dimension) === filters.soleGroup(earlier, filter.dimension));
  if (!isSound(before) || !isAlike || (measure.adds_up && [now, earlier].some((rows) => rows.texts(data.caveat)))) return "";
  const [then, when] = [spellAmount(before.value, measure), period.text(number - 1)];
  if (!measure.adds_up || before.value <= 0) return `${when}: ${then}`;
  const change = value / before.value - 1;
  return `${change < 0 ? "Down" : "Up"} ${spellNumber(Math.abs(change), PERCENT)} from ${when} (${then})`;
}

// A choice of one has no whole: its values need not add up.
function againstWhole({ data, measure }, dimension, { value }, filters) {
  const { start, within } = filters.of(dimension.column);
  if (start !== null) return "";
  const whole = filters.rows(data).select(filters.without(dimension.column)).evaluate(measure);
  if (!whole.value || whole.caution) return "";
  const name = within && filters.chosen.has(within.column) ? filters.label(within.column) : dimension.whole;
  const total = spellAmount(whole.value, measure);
  const kind = dimension.label.toLowerCase();
  if (!measure.adds_up || value < 0 || value > whole.value) return `${name || `Any ${kind}`}: ${total}`;
  return `${spellNumber(value / whole.value, PERCENT)} of the total for ${name.replace(/^All /, "all ") || `any ${kind}`} (${total})`;
}
